openapi: 3.1.0
info: {title: Assistant API, version: "3.0"}
servers: [{url: "https://api.assistant.example"}]
security: [{token: []}]
x-mcp:
  exposed: true
  token_check: {operation: getAccount, scopes_field: scopes}
  prompts:
    - name: morning_briefing
      description: What needs the host's attention today.
      text: Read assistant://today, then tell me who arrives, who leaves and what is unanswered.
    - name: draft_reply
      description: Draft an answer to a guest.
      arguments:
        - {name: stay_id, description: The stay that the guest wrote about., required: true}
        - {name: tone, description: Such as warm or brief.}
      text: Read assistant://stays/{stay_id} and draft a reply. Don't send it. Tone, if any - {tone}
    - name: review_prices
      description: Suggest price changes for a home.
      arguments: [{name: home_id, description: The home., required: true}]
      text: Use occupancy and revenue for home {home_id}, and suggest which nights to reprice.
paths:
  /today:
    get:
      operationId: getToday
      summary: Get today's arrivals and departures
      tags: [Stays]
      x-mcp: {resource: "assistant://today", intent_examples: ["Any arrivals today?"]}
      responses: &json {"200": {description: Done., content: {application/json: {}}}}
  /homes:
    get:
      operationId: listHomes
      summary: List homes
      tags: [Homes]
      x-mcp: {resource: "assistant://homes", aliases: [get_listings], intent_examples: [List my homes]}
      responses: *json
  /homes/{home_id}:
    get:
      operationId: getHome
      summary: Get the details of a home
      tags: [Homes]
      x-mcp:
        resource: "assistant://homes/{home_id}"
        aliases: [get_listing]
        arguments: {home_id: {aliases: [listing_id]}}
        intent_examples: [Give me the details of the loft]
      parameters: [&home {name: home_id, in: path, required: true, schema: {type: integer}}]
      responses: *json
  /homes/{home_id}/calendar/{month}:
    get:
      operationId: getCalendar
      summary: Get a month of a home's calendar
      tags: [Homes]
      x-mcp: {resource: "assistant://homes/{home_id}/calendar/{month}", intent_examples: [Show the calendar for June]}
      parameters:
        - *home
        - {name: month, in: path, required: true, example: 2027-06, schema: {type: string, pattern: '^\d{4}-\d\d$'}}
      responses: *json
  /stays/{stay_id}:
    get:
      operationId: getStay
      summary: Get a stay and its messages
      tags: [Stays]
      x-mcp: {resource: "assistant://stays/{stay_id}", intent_examples: [Open this stay]}
      parameters: [&stay {name: stay_id, in: path, required: true, schema: {type: string}}]
      responses: *json
  /stays/{stay_id}/messages:
    post:
      operationId: sendMessage
      summary: Send a message to the guest
      tags: [Stays]
      x-mcp:
        scopes: [messages]
        destructive: false
        requires_confirmation: true
        intent_examples: [Tell the guest the door code]
      parameters: [*stay]
      requestBody:
        required: true
        content: {application/json: {schema: {required: [text], properties: {text: {type: string}}}}}
      responses: *json
  /account:
    get:
      operationId: getAccount
      x-mcp: {internal: true}
      responses: *json
  /ledger:
    get:
      operationId: listLedger
      x-mcp: {internal: true}
      parameters: [{name: home_id, in: query, required: true, schema: {type: integer}}]
      responses: *json
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
