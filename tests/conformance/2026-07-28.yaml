# What a generated server doesn't pass, and why. Any other failure fails `make conformance`.
# Unscored, and not offered either: tasks, `x-mcp-header`, and schemas that keep `$defs`.
server:
  # No completions: a document gives none, and the capability is not declared.
  - completion-complete
  # A reply has one body, so a result has one kind of content.
  - tools-call-mixed-content
  # Prompts are text.
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # The one question that we ask is the confirmation. These want a form with a name in it,
  # several questions, or a question from a prompt.
  - input-required-result-basic-elicitation
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-non-tool-request
  # It answers with no requestState. Taking that would let a write skip its confirmation.
  - input-required-result-ignore-extra-params
  # Each needs a tool that asks the client for sampling or roots, which no REST call does.
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
