openapi: 3.1.0
info: {title: Sites API, version: "1.0"}
servers: [{url: "https://api.sites.example"}]
security: [{key: []}]
x-mcp: {exposed: true, category: Pages, context: [site_id]}
paths:
  /pages:
    parameters: &site
      - {name: site_id, in: query, description: Your key fills this in., schema: {type: string}}
    get:
      operationId: listPages
      summary: List the pages of the site
      x-mcp: {intent_examples: [List my pages]}
      responses: &done {"200": {description: Done.}}
  /pages/{slug}:
    parameters: *site
    get:
      operationId: getPage
      summary: Read a page
      x-mcp: {intent_examples: [Read me the contact page]}
      parameters: [&slug {name: slug, in: path, required: true, example: contact, schema: {type: string}}]
      responses: *done
    put:
      operationId: saveDraft
      summary: Save a draft of a page
      x-mcp: {intent_examples: [Save this as the welcome page]}
      parameters: [*slug]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [title]
              properties:
                title: {type: string, maxLength: 70}
                markdown: {type: string, description: The page's text.}
      responses: *done
    delete:
      operationId: deletePage
      summary: Delete a page
      x-mcp: {intent_examples: [Remove the old offers page]}
      parameters: [*slug]
      responses: *done
  /releases:
    parameters: *site
    post:
      operationId: publishSite
      summary: Publish all drafts
      x-mcp: {category: Publishing, requires_confirmation: true, intent_examples: [Publish my changes]}
      responses: *done
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Api-Key}
