openapi: 3.1.0
info: {title: Ferry API, version: "1.0"}
servers: [{url: "https://ferry.example"}]
paths:
  /sailings:
    get:
      operationId: sailingsIndex
      parameters:
        - {name: port, in: query, schema: {type: string}}
        - {name: debug, in: query, schema: {type: boolean}}
      responses: {"200": {description: The sailings.}}
    delete:
      operationId: sailingsPurge
      responses: {"204": {description: Done.}}
  /fares:
    get:
      operationId: fares
      responses:
        "200":
          description: Cents, by kind of ticket.
          content: {application/json: {schema: {additionalProperties: {type: integer}}}}
