swagger: "2.0"
info: {title: Bakery API, version: "1.0"}
host: bakery.example
basePath: /v1
schemes: [https]
produces: [application/json]
securityDefinitions: {staff: {type: basic}}
security: [{staff: []}]
x-mcp: {exposed: true}
paths:
  /loaves:
    get:
      operationId: listLoaves
      parameters:
        - {name: from, in: query, type: string, format: date, description: The first day.}
        - {name: grains, in: query, type: array, items: {type: string}, collectionFormat: pipes}
      responses:
        "200": {description: The loaves., schema: {type: array, items: {$ref: "#/definitions/Loaf"}}}
    post:
      operationId: addLoaf
      parameters: [{name: loaf, in: body, required: true, schema: {$ref: "#/definitions/Loaf"}}]
      responses: {"201": {description: The loaf., schema: {$ref: "#/definitions/Loaf"}}}
  /photos:
    post:
      operationId: addPhoto
      consumes: [multipart/form-data]
      parameters: [{name: photo, in: formData, type: file, required: true}]
      responses: {"204": {description: Done.}}
definitions:
  Loaf:
    type: object
    description: One kind of bread.
    required: [id, name]
    properties:
      id: {type: integer, readOnly: true}
      name: {type: string, description: As on the shelf.}
      best-before: {type: string, x-nullable: true, description: Null if it keeps.}
