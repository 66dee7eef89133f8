# The document that the tutorial starts from. Like most vendors' documents, it has no x-mcp.
openapi: 3.1.0
info: {title: Bookshop API, version: "1.0"}
servers: [{url: "https://api.bookshop.example/v1"}]
security: [{token: []}]
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      tags: [Orders]
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [open, shipped, cancelled]}}
      responses: &json {"200": {description: Done., content: {application/json: {}}}}
  /orders/{id}/cancel:
    post:
      operationId: cancelOrder
      summary: Cancel an order
      tags: [Orders]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses: *json
  /oauth/token:
    post:
      operationId: createToken
      summary: Get an access token
      tags: [OAuth]
      responses: *json
