openapi: 3.1.0
info: {title: Lending Library API, version: "2.0"}
servers: [{url: "https://library.example/v2"}]
security: [{card: []}]
x-mcp: {exposed: true}
paths:
  /books:
    get:
      operationId: searchBooks
      summary: Search books
      tags: [Books]
      x-mcp: {intent_examples: [Find a book about bees], resource: "library://books{?q}", select: true}
      parameters:
        - {name: q, in: query, description: Words of the title., schema: {type: string}}
        - {name: "page[size]", in: query, schema: {type: integer, maximum: 50, default: 10}}
      responses:
        "200":
          description: The books.
          content:
            application/json:
              schema: {type: array, items: {properties: {id: {type: integer}}}}
  /books/{id}/cover:
    put:
      operationId: setCover
      summary: Set a cover
      tags: [Books]
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {required: [image], properties: {image: {contentMediaType: image/png}}}
      responses: {"204": {description: Done.}}
  /shelves:
    post:
      operationId: addShelf
      summary: Add a shelf
      tags: [Shelves]
      x-mcp: {destructive: false, requires_confirmation: true, since_version: "2.0"}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Shelf"}}}
      responses: {"201": {description: Done.}}
components:
  securitySchemes:
    card: {type: apiKey, in: header, name: X-Card, description: The number on your card.}
  schemas:
    Shelf:
      type: object
      required: [id, label]
      properties:
        id: {type: integer, readOnly: true}
        label: {type: string, pattern: "^[A-Z]{2}-\\d+$"}
        note: {type: [string, "null"]}
        below: {$ref: "#/components/schemas/Shelf"}
