# What a generated server doesn't pass, and why. Any other failure fails `make conformance`.
# Unscored, and not offered either: schemas that keep `$defs`.
server:
  # No completions, logging or subscriptions, and none of these capabilities is declared.
  - completion-complete
  - logging-set-level
  - tools-call-with-logging
  - resources-subscribe
  - resources-unsubscribe
  # A reply has one body, so a result has one kind of content.
  - tools-call-mixed-content
  # Prompts are text.
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # HTTP is stateless, so in this revision the server can't send the client a request.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # It warns that there is no session.
  - server-sse-multiple-streams
