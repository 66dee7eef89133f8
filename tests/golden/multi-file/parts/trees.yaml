parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
get:
  operationId: getTree
  responses:
    "200":
      description: The tree.
      content: {application/json: {schema: {$ref: tree.yaml}}}
