openapi: 3.1.0
info: {title: Console API, version: "1.0"}
servers: [{url: "https://api.console.example"}]
security: [{token: []}]
x-mcp:
  exposed: true
  category: Tasks
  context: [organisation_id, scope_id]
  request_id: X-Request-Id
  instructions: Repeat the organisation and scope ids of this server's URL in every call.
paths:
  /organisations/{organisation_id}/scopes/{scope_id}:
    parameters: &where
      - {name: organisation_id, in: path, required: true, description: As in this server's URL., schema: {type: string}}
      - {name: scope_id, in: path, required: true, description: As in this server's URL., schema: {type: string}}
    get:
      operationId: getOverview
      summary: Get the overview
      description: Shows the sites in a scope, and what is open at each.
      x-mcp: {category: Overview, intent_examples: ["What is open at my sites?"]}
      responses: {"200": {description: The overview.}}
  /organisations/{organisation_id}/scopes/{scope_id}/tasks:
    parameters: *where
    get:
      operationId: listTasks
      summary: List tasks
      description: Finds recent tasks and their ids.
      x-mcp: {intent_examples: [Show recent tasks]}
      parameters:
        - {name: state, in: query, description: Only these., schema: {enum: [running, done, cancelled]}}
      responses: {"200": {description: The tasks.}}
    post:
      operationId: startTask
      summary: Start a task
      description: Starts work in the background. Poll get_task for its result.
      x-mcp:
        destructive: false
        requires_confirmation: false
        idempotency_key: idempotency_key
        arguments: {Idempotency-Key: {name: idempotency_key}}
        intent_examples: [Start the weekly report]
      parameters:
        - name: Idempotency-Key
          in: header
          required: true
          description: Any unique text. A repeat with the same key starts nothing new.
          schema: {type: string, minLength: 8}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [instruction]
              properties:
                instruction: {type: string, description: What to do.}
                options:
                  type: object
                  additionalProperties: false
                  properties:
                    notify: {type: boolean, description: Tell the team when it ends.}
      responses: {"202": {description: The task.}}
  /organisations/{organisation_id}/scopes/{scope_id}/tasks/{task_id}:
    parameters: *where
    get:
      operationId: getTask
      summary: Get a task
      description: Shows whether a task has finished, and its result.
      x-mcp: {intent_examples: ["Has it finished?"]}
      parameters: [&task {name: task_id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The task.}}
    delete:
      operationId: cancelTask
      summary: Cancel a task
      description: Stops a running task. What it has done stays done.
      x-mcp: {intent_examples: [Stop that task]}
      parameters: [*task]
      responses: {"200": {description: The task.}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
