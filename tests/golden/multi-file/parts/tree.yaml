description: A fruit tree.
allOf:
  - $ref: "common.json#/Stored"
  - required: [fruit]
    properties:
      fruit: {type: string, enum: [apple, pear]}
      grafted_from: {description: Null for a seedling., nullable: true, allOf: [{$ref: tree.yaml}]}
