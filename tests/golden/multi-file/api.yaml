openapi: 3.0.3
info: {title: Orchard API, version: "1.0"}
servers: [{url: "https://orchard.example"}]
x-mcp: {exposed: true}
paths:
  /trees/{id}: {$ref: parts/trees.yaml}
