# Each case becomes one operation at /<id><route>, which test_wire.py calls once.
#   send     values by "<where>:<name in the document>"; the key "body" is the whole body,
#            and "extra:<name>" is an argument as the caller names it
#   reply    what the API answers (default: 200 with a JSON object)
#   request  what the API must receive: target (compared decoded), raw_target, headers, type,
#            json, form, parts ([name, is a file, content]) or body
#   refused  nothing may be sent, and the error must contain these words
#   result   error, text (first block, exact), contains, lacks, block, valid (against the output schema)

# Parameters
- id: path-reserved-characters
  route: GET /{id}
  operation: {parameters: [{name: id, in: path, schema: {type: string}}]}
  send: {"path:id": "a/b c?d#e%f"}
  request: {raw_target: "/a%2Fb%20c%3Fd%23e%25f"}
- id: path-dot-dot
  route: DELETE /orders/{id}
  operation: {parameters: [{name: id, in: path, schema: {type: string}}]}
  send: {"path:id": ".."}
  refused: id
- id: path-empty
  route: DELETE /orders/{id}
  operation: {parameters: [{name: id, in: path, schema: {type: string}}]}
  send: {"path:id": ""}
  refused: id
- id: path-two-in-one-segment
  route: GET /{base}...{head}.json
  operation:
    parameters:
      - {name: base, in: path, schema: {type: string}}
      - {name: head, in: path, schema: {type: string}}
  send: {"path:base": v1.0, "path:head": main}
  request: {target: /v1.0...main.json}
- id: path-with-fragment
  route: POST /files/{id}#lock
  operation:
    parameters:
      - {name: id, in: path, schema: {type: string}}
      - {name: fields, in: query, schema: {type: string}}
  send: {"path:id": "7", "query:fields": name}
  request: {target: "/files/7?fields=name"}
- id: path-item-parameter-overridden
  route: GET /x
  path_item: {parameters: [{name: limit, in: query, schema: {type: integer, maximum: 10}}]}
  operation: {parameters: [{name: limit, in: query, schema: {type: integer, maximum: 100}}]}
  send: {"query:limit": 50}
  request: {target: "/x?limit=50"}
- id: query-falsy-values
  route: GET /x
  operation:
    parameters:
      - {name: archived, in: query, schema: {type: boolean}}
      - {name: offset, in: query, schema: {type: integer}}
  send: {"query:archived": false, "query:offset": 0}
  request: {target: "/x?archived=false&offset=0"}
- id: query-plus-and-unicode
  route: GET /x
  operation: {parameters: [{name: q, in: query, schema: {type: string}}]}
  send: {"query:q": "+81 東京 & café=1"}
  request: {target: "/x?q=%2B81%20%E6%9D%B1%E4%BA%AC%20%26%20caf%C3%A9%3D1"}
- id: query-default-not-sent
  route: GET /x
  operation: {parameters: [{name: limit, in: query, schema: {type: integer, default: 20}}]}
  request: {raw_target: /x}
- id: query-bracket-names
  route: GET /x
  operation: {parameters: [{name: "page[size]", in: query, schema: {type: integer}}]}
  send: {"query:page[size]": 5}
  request: {target: "/x?page[size]=5"}
- id: query-names-differ-by-symbol
  route: GET /x
  operation:
    parameters:
      - {name: "Sent<", in: query, schema: {type: string}}
      - {name: "Sent>", in: query, schema: {type: string}}
      - {name: Sent, in: query, schema: {type: string}}
  send: {"query:Sent<": b, "query:Sent>": a}
  request: {target: "/x?Sent%3C=b&Sent%3E=a"}
- id: query-python-keywords
  route: GET /x
  operation:
    parameters:
      - {name: from, in: query, schema: {type: string}}
      - {name: self, in: query, schema: {type: string}}
      - {name: $filter, in: query, schema: {type: string}}
  send: {"query:from": a, "query:self": b, "query:$filter": c}
  request: {target: "/x?from=a&self=b&$filter=c"}
- id: query-json-content
  route: GET /x
  operation: {parameters: [{name: ids, in: query, content: {application/json: {schema: {type: array, items: {type: integer}}}}}]}
  send: {"query:ids": [1]}
  request: {target: "/x?ids=[1]"}
- id: query-deep-object-nested
  route: GET /x
  operation: {parameters: [{name: filter, in: query, style: deepObject, explode: true, schema: {type: object}}]}
  send: {"query:filter": {price: {gte: 5}}}
  request: {target: "/x?filter[price][gte]=5"}
- id: header-and-cookie
  route: GET /x
  operation:
    parameters:
      - {name: X-Tags, in: header, schema: {type: array, items: {type: string}}}
      - {name: locale, in: cookie, schema: {type: string}}
  send: {"header:X-Tags": [a, b], "cookie:locale": de}
  request: {headers: {X-Tags: "a,b", Cookie: locale=de}}
- id: header-line-break
  route: GET /x
  operation: {parameters: [{name: Note, in: header, schema: {type: string}}]}
  send: {"header:Note": "one\r\nX-Other: two"}
  refused: Note
- id: header-required-constant
  route: GET /x
  operation: {parameters: [{name: Api-Version, in: header, required: true, schema: {type: string, enum: ["2026-01-01"]}}]}
  request: {headers: {Api-Version: "2026-01-01"}}

- id: header-default-sent
  route: GET /x
  operation: {parameters: [{name: Vendor-Version, in: header, schema: {type: string, default: "2026-03-01"}}]}
  request: {headers: {Vendor-Version: "2026-03-01"}}
- id: query-deep-object-array
  route: GET /x
  operation: {parameters: [{name: expand, in: query, style: deepObject, explode: true, schema: {type: array, items: {type: string}}}]}
  send: {"query:expand": [a, b]}
  request: {target: "/x?expand[0]=a&expand[1]=b"}
- id: query-number-keeps-its-digits
  route: GET /x
  operation: {parameters: [{name: ts, in: query, schema: {type: number}}]}
  send: {"query:ts": "1512085950.216100"}
  request: {target: "/x?ts=1512085950.216100"}

# Credentials (the token is "probe-token")
- id: credential-prefers-header
  route: GET /x
  schemes:
    Bearer: {type: http, scheme: bearer}
    InQuery: {type: apiKey, in: query, name: api_key}
    InHeader: {type: apiKey, in: header, name: X-Key}
  operation: {security: [{InQuery: []}, {InHeader: []}]}
  request: {raw_target: /x, headers: {X-Key: probe-token, Authorization: null}}
- id: credential-not-echoed
  route: GET /x
  operation: {security: [{InQuery: []}]}
  reply: {headers: {Link: '</x?page=2&api_key=probe-token>; rel="next"'}}
  request: {target: "/x?api_key=probe-token"}
  result: {contains: [page=2], lacks: [probe-token]}
- id: credential-when-none-declared
  route: GET /x
  operation: {security: []}
  request: {headers: {Authorization: Bearer probe-token}}
- id: credential-declared-as-parameter
  route: GET /x
  operation: {security: [{Bearer: []}], parameters: [{name: token, in: header, required: true, schema: {type: string}}]}
  request: {headers: {Authorization: Bearer probe-token}}

# Bodies
- id: body-name-clash
  route: PUT /users/{id}
  operation:
    parameters: [{name: id, in: path, schema: {type: string}}]
    requestBody: {content: {application/json: {schema: {type: object, properties: {id: {type: string}}}}}}
  send: {"path:id": old, "body:id": new}
  request: {target: /users/old, json: {id: new}}
- id: body-array
  route: POST /x
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: array, items: {type: integer}}}}}}
  send: {body: [1, 2]}
  request: {json: [1, 2], type: application/json}
- id: body-property-named-body
  route: POST /comments
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {body: {type: string}}}}}}}
  send: {"body:body": hello}
  request: {json: {body: hello}}
- id: body-required-but-empty
  route: POST /x
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {note: {type: string}}}}}}}
  request: {json: {}}
- id: body-null-clears-field
  route: PATCH /x
  operation:
    requestBody:
      content:
        application/merge-patch+json:
          schema: {type: object, properties: {note: {type: string, nullable: true}, size: {type: integer, default: 1}}}
  send: {"body:note": null}
  request: {json: {note: null}, type: application/merge-patch+json}
- id: body-read-only-not-required
  route: POST /x
  operation:
    requestBody:
      content:
        application/json:
          schema: {type: object, required: [id, name], properties: {id: {type: string, readOnly: true}, name: {type: string}}}
  send: {"body:name": a}
  request: {json: {name: a}}
- id: body-all-of
  route: POST /x
  schemas: {Named: {type: object, required: [name], properties: {name: {type: string}}}}
  operation:
    requestBody:
      content:
        application/json:
          schema: {allOf: [{$ref: "#/components/schemas/Named"}, {type: object, properties: {age: {type: integer}}}]}
  send: {"body:name": a, "body:age": 3}
  request: {json: {name: a, age: 3}}
- id: body-overlapping-one-of
  route: POST /x
  operation:
    requestBody:
      content:
        application/json:
          schema: {oneOf: [{type: object, properties: {card: {type: string}}}, {type: object, properties: {iban: {type: string}}}]}
  send: {body: {iban: DE1}}
  request: {json: {iban: DE1}}
- id: body-recursive
  route: POST /x
  schemas:
    Filter: {type: object, properties: {field: {type: string}, any: {type: array, items: {$ref: "#/components/schemas/Filter"}}}}
  operation: {requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Filter"}}}}}
  send: {"body:any": [{any: [{any: [{any: [{field: a}]}]}]}]}
  request: {json: {any: [{any: [{any: [{any: [{field: a}]}]}]}]}}
- id: body-free-form-map
  route: PUT /labels
  operation: {requestBody: {content: {application/json: {schema: {type: object, additionalProperties: {type: string}}}}}}
  send: {body: {team: core}}
  request: {json: {team: core}}
- id: body-on-delete
  route: DELETE /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {ids: {type: array, items: {type: integer}}}}}}}}
  send: {"body:ids": [1]}
  request: {json: {ids: [1]}}
- id: body-big-integer
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {id: {type: integer, format: int64}}}}}}}
  send: {"body:id": 9007199254740993}
  request: {json: {id: 9007199254740993}}
- id: body-form-nested
  route: POST /x
  operation:
    requestBody:
      content:
        application/x-www-form-urlencoded:
          schema: {type: object, properties: {paid: {type: boolean}, metadata: {type: object}}}
          encoding: {metadata: {style: deepObject, explode: true}}
  send: {"body:paid": true, "body:metadata": {order: "7"}}
  request: {type: application/x-www-form-urlencoded, form: [[paid, "true"], ["metadata[order]", "7"]]}
- id: body-multipart-file
  route: POST /x
  operation:
    requestBody:
      content:
        multipart/form-data:
          schema: {type: object, properties: {title: {type: string}, file: {type: string, format: binary}}}
  send: {"body:title": t, "body:file": {base64: AAEC/w==, filename: a.bin}}
  request: {parts: [[title, false, t], [file, true, "\x00\x01\x02\xff"]]}
- id: body-plain-text
  route: POST /x
  operation: {requestBody: {content: {text/plain: {schema: {type: string}}}}}
  send: {body: "line \"one\"\n"}
  request: {type: text/plain, body: "line \"one\"\n"}
- id: body-prefers-json
  route: POST /x
  operation:
    requestBody:
      content:
        application/xml: {schema: {type: object, properties: {a: {type: string}}}}
        application/json: {schema: {type: object, properties: {a: {type: string}}}}
  send: {"body:a": b}
  request: {type: application/json, json: {a: b}}

# Arguments as clients really send them
- id: argument-misspelt
  route: GET /x
  operation: {parameters: [{name: status, in: query, schema: {type: string}}]}
  send: {"query:statuss": open}
  refused: statuss status
- id: argument-outside-enum
  route: GET /x
  operation: {parameters: [{name: status, in: query, schema: {type: string, enum: [open, paid]}}]}
  send: {"query:status": late}
  refused: paid
- id: argument-missing
  route: POST /x
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, required: [guest], properties: {guest: {type: string}}}}}}}
  refused: guest
- id: argument-exclusive-minimum
  route: GET /x
  operation: {parameters: [{name: amount, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}]}
  send: {"query:amount": 0}
  refused: amount
- id: argument-object-as-text
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {address: {type: object}, nights: {type: integer}, zip: {type: string}}}}}}}
  send: {"body:address": '{"city": "Oslo"}', "body:nights": "3", "body:zip": "150"}
  request: {json: {address: {city: Oslo}, nights: 3, zip: "150"}}
- id: argument-null-means-unset
  route: POST /x
  operation:
    parameters: [{name: limit, in: query, schema: {type: integer}}]
    requestBody: {content: {application/json: {schema: {type: object, properties: {name: {type: string}, note: {type: string}}}}}}
  send: {"query:limit": null, "body:name": a, "body:note": null}
  request: {raw_target: /x, json: {name: a}}

# Results
- id: result-verbatim
  route: GET /x
  reply: {body: '{"price": 10.10, "id": 12345678901234567890, "name": "Café"}'}
  result: {text: '{"price": 10.10, "id": 12345678901234567890, "name": "Café"}'}
- id: result-drifts-from-document
  route: POST /x
  operation:
    x-mcp: {exposed: true, output_schema: true}
    responses: {"200": {description: ok, content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}}}
  reply: {body: '{"name": null}'}
  result: {contains: ["null"], valid: true}
- id: result-error-body
  route: POST /x
  reply: {status: 422, body: '{"error": "dates overlap"}'}
  result: {error: true, contains: ["422", dates overlap]}
- id: result-write-not-retried
  route: POST /x
  reply: {status: 503, headers: {Retry-After: 17}, body: "{}"}
  result: {error: true, contains: ["503", "17"]}
- id: result-error-in-success-status
  route: GET /x
  operation: {x-mcp: {exposed: true, success: {field: error_code, values: [0, 200]}}}
  reply: {body: '{"error_code": 404, "error_msg": "No such stay"}'}
  result: {error: true, contains: [No such stay]}
- id: result-no-content
  route: DELETE /x
  reply: {status: 204, body: ""}
  result: {contains: ["204"]}
- id: result-next-page-link
  route: GET /x
  reply: {body: "[]", headers: {Link: '</x?page=2>; rel="next"'}}
  result: {text: "[]", contains: [page=2]}
- id: result-image
  route: GET /x
  reply: {headers: {Content-Type: image/png}, body: !!binary iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==}
  result: {block: image}
- id: result-declared-charset
  route: GET /x
  reply: {headers: {Content-Type: "text/csv; charset=iso-8859-1"}, body: !!binary Q2Fm6Q==}
  result: {text: Café}

# Other versions
- id: swagger-collection-formats
  version: "2.0"
  route: GET /x
  operation:
    parameters:
      - {name: a, in: query, type: array, items: {type: string}}
      - {name: b, in: query, type: array, items: {type: string}, collectionFormat: multi}
  send: {"query:a": [p, q], "query:b": [r, s]}
  request: {target: "/x?a=p,q&b=r&b=s"}
- id: swagger-body
  version: "2.0"
  route: POST /x
  schemas: {Pet: {type: object, properties: {name: {type: string}}}}
  operation: {parameters: [{name: pet, in: body, schema: {$ref: "#/definitions/Pet"}}]}
  send: {"body:name": Rex}
  request: {json: {name: Rex}}
- id: swagger-form-data
  version: "2.0"
  route: POST /x
  operation: {consumes: [application/x-www-form-urlencoded], parameters: [{name: text, in: formData, type: string}]}
  send: {"formData:text": "a b"}
  request: {form: [[text, "a b"]]}
- id: nullable-type-list
  version: 3.1.0
  route: PATCH /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {due: {type: [string, "null"]}}}}}}}
  send: {"body:due": null}
  request: {json: {due: null}}
- id: nullable-query-array
  version: 3.1.0
  route: GET /x
  operation: {parameters: [{name: tag, in: query, schema: {anyOf: [{type: array, items: {type: string}}, {type: "null"}]}}]}
  send: {"query:tag": [a, b]}
  request: {target: "/x?tag=a&tag=b"}

# Every defined cell of the style table in OpenAPI 3.1.2, "Style Examples"
- id: style-matrix-string
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: matrix, explode: false, schema: {type: string}}]}
  send: {"path:color": blue}
  request: {raw_target: "/;color=blue"}
- id: style-matrix-array
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: matrix, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"path:color": [blue, black, brown]}
  request: {raw_target: "/;color=blue,black,brown"}
- id: style-matrix-object
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: matrix, explode: false, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"path:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/;color=R,100,G,200,B,150"}
- id: style-matrix-exploded-string
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: matrix, explode: true, schema: {type: string}}]}
  send: {"path:color": blue}
  request: {raw_target: "/;color=blue"}
- id: style-matrix-exploded-array
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: matrix, explode: true, schema: {type: array, items: {type: string}}}]}
  send: {"path:color": [blue, black, brown]}
  request: {raw_target: "/;color=blue;color=black;color=brown"}
- id: style-matrix-exploded-object
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: matrix, explode: true, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"path:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/;R=100;G=200;B=150"}
- id: style-label-string
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: label, explode: false, schema: {type: string}}]}
  send: {"path:color": blue}
  request: {raw_target: "/.blue"}
- id: style-label-array
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: label, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"path:color": [blue, black, brown]}
  request: {raw_target: "/.blue,black,brown"}
- id: style-label-object
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: label, explode: false, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"path:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/.R,100,G,200,B,150"}
- id: style-label-exploded-string
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: label, explode: true, schema: {type: string}}]}
  send: {"path:color": blue}
  request: {raw_target: "/.blue"}
- id: style-label-exploded-array
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: label, explode: true, schema: {type: array, items: {type: string}}}]}
  send: {"path:color": [blue, black, brown]}
  request: {raw_target: "/.blue.black.brown"}
- id: style-label-exploded-object
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: label, explode: true, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"path:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/.R=100.G=200.B=150"}
- id: style-simple-string
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: simple, explode: false, schema: {type: string}}]}
  send: {"path:color": blue}
  request: {raw_target: "/blue"}
- id: style-simple-array
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: simple, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"path:color": [blue, black, brown]}
  request: {raw_target: "/blue,black,brown"}
- id: style-simple-object
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: simple, explode: false, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"path:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/R,100,G,200,B,150"}
- id: style-simple-exploded-string
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: simple, explode: true, schema: {type: string}}]}
  send: {"path:color": blue}
  request: {raw_target: "/blue"}
- id: style-simple-exploded-array
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: simple, explode: true, schema: {type: array, items: {type: string}}}]}
  send: {"path:color": [blue, black, brown]}
  request: {raw_target: "/blue,black,brown"}
- id: style-simple-exploded-object
  route: GET /{color}
  operation: {parameters: [{name: color, in: path, style: simple, explode: true, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"path:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/R=100,G=200,B=150"}
- id: style-form-string
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: form, explode: false, schema: {type: string}}]}
  send: {"query:color": blue}
  request: {raw_target: "/x?color=blue"}
- id: style-form-array
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: form, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"query:color": [blue, black, brown]}
  request: {raw_target: "/x?color=blue,black,brown"}
- id: style-form-object
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: form, explode: false, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"query:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/x?color=R,100,G,200,B,150"}
- id: style-form-exploded-string
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: form, explode: true, schema: {type: string}}]}
  send: {"query:color": blue}
  request: {raw_target: "/x?color=blue"}
- id: style-form-exploded-array
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: form, explode: true, schema: {type: array, items: {type: string}}}]}
  send: {"query:color": [blue, black, brown]}
  request: {raw_target: "/x?color=blue&color=black&color=brown"}
- id: style-form-exploded-object
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: form, explode: true, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"query:color": {R: 100, G: 200, B: 150}}
  request: {raw_target: "/x?R=100&G=200&B=150"}
- id: style-space-array
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: spaceDelimited, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"query:color": [blue, black, brown]}
  request: {target: "/x?color=blue%20black%20brown"}
- id: style-space-object
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: spaceDelimited, explode: false, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"query:color": {R: 100, G: 200, B: 150}}
  request: {target: "/x?color=R%20100%20G%20200%20B%20150"}
- id: style-pipe-array
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: pipeDelimited, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"query:color": [blue, black, brown]}
  request: {target: "/x?color=blue%7Cblack%7Cbrown"}
- id: style-pipe-object
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: pipeDelimited, explode: false, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"query:color": {R: 100, G: 200, B: 150}}
  request: {target: "/x?color=R%7C100%7CG%7C200%7CB%7C150"}
- id: style-deepobject-exploded-object
  route: GET /x
  operation: {parameters: [{name: color, in: query, style: deepObject, explode: true, schema: {type: object, properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}}}]}
  send: {"query:color": {R: 100, G: 200, B: 150}}
  request: {target: "/x?color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"}

# Paths as documents really write them
- id: path-dots-between-slashes
  route: DELETE /files/{name}
  operation: {parameters: [{name: name, in: path, schema: {type: string}}]}
  send: {"path:name": a/../../admin}
  refused: name
- id: path-many-segments
  route: GET /refs/{ref}
  operation: {parameters: [{name: ref, in: path, x-multi-segment: true, schema: {type: string}}]}
  send: {"path:ref": heads/a b}
  request: {raw_target: /refs/heads/a%20b}
- id: path-greedy-template
  route: GET /{key+}
  operation: {parameters: [{name: key, in: path, schema: {type: string}}]}
  send: {"path:key": a/b}
  request: {raw_target: /a/b}
- id: path-parameter-undeclared
  route: GET /{id}
  send: {"path:id": "7"}
  request: {raw_target: /7}
- id: path-with-fixed-query
  route: POST /x?beta=true
  operation: {parameters: [{name: a, in: query, schema: {type: string}}]}
  send: {"query:a": b}
  request: {raw_target: "/x?beta=true&a=b"}
- id: path-with-colon-parameter
  route: GET /users/:id
  operation: {parameters: [{name: id, in: path, schema: {type: string}}]}
  send: {"path:id": "7"}
  request: {raw_target: /users/7}

# More parameters
- id: query-empty-list-on-read
  route: GET /x
  operation: {parameters: [{name: ids, in: query, schema: {type: array, items: {type: integer}}}]}
  send: {"query:ids": []}
  request: {raw_target: /x}
- id: query-empty-list-on-write
  route: DELETE /x
  operation: {parameters: [{name: ids, in: query, schema: {type: array, items: {type: integer}}}]}
  send: {"query:ids": []}
  request: {raw_target: "/x?ids="}
- id: query-comma-inside-item
  route: GET /x
  operation: {parameters: [{name: a, in: query, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"query:a": ["1,2", "3"]}
  request: {raw_target: "/x?a=1%2C2,3"}
- id: query-pipe-inside-item
  route: GET /x
  operation: {parameters: [{name: tags, in: query, style: pipeDelimited, explode: false, schema: {type: array, items: {type: string}}}]}
  send: {"query:tags": ["a|b"]}
  refused: tags
- id: query-allow-reserved
  route: GET /x
  operation: {parameters: [{name: q, in: query, allowReserved: true, schema: {type: string}}]}
  send: {"query:q": "a/b:c&d#e"}
  request: {raw_target: "/x?q=a/b:c%26d%23e"}
- id: query-object-cannot-smuggle-a-parameter
  route: GET /x
  operation:
    parameters:
      - {name: filter, in: query, schema: {type: object}}
      - {name: owner, in: query, schema: {type: string, enum: [me]}}
  send: {"query:filter": {owner: them}}
  refused: filter owner
- id: query-whole-and-tiny-numbers
  route: GET /x
  operation: {parameters: [{name: a, in: query, schema: {type: number}}, {name: b, in: query, schema: {type: number}}]}
  send: {"query:a": 5.0, "query:b": 0.0000001}
  request: {raw_target: "/x?a=5&b=0.0000001"}
- id: query-required-default
  route: GET /x
  operation: {parameters: [{name: format, in: query, required: true, schema: {type: string, default: json}}]}
  request: {raw_target: "/x?format=json"}
- id: query-int-or-string
  route: GET /x
  operation: {parameters: [{name: port, in: query, schema: {type: string, format: int-or-string}}]}
  send: {"query:port": 80}
  request: {raw_target: "/x?port=80"}
- id: query-enum-of-another-type
  route: GET /x
  operation: {parameters: [{name: level, in: query, schema: {type: string, enum: [1, 2]}}]}
  send: {"query:level": "2"}
  request: {raw_target: "/x?level=2"}
- id: query-string-whole
  version: 3.2.0
  route: GET /x
  operation: {parameters: [{name: all, in: querystring, content: {application/x-www-form-urlencoded: {schema: {type: object}}}}]}
  send: {"querystring:all": {a: b c}}
  request: {raw_target: "/x?a=b%20c"}
- id: query-method-with-body
  version: 3.2.0
  route: QUERY /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {q: {type: string}}}}}}}
  send: {"body:q": a}
  request: {json: {q: a}}
- id: cookie-cannot-add-another
  route: GET /x
  operation: {parameters: [{name: a, in: cookie, schema: {type: string}}]}
  send: {"cookie:a": "1; admin=true"}
  request: {headers: {Cookie: a=1%3B%20admin%3Dtrue}}

# More bodies
- id: body-optional-left-out
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, required: [a], properties: {a: {type: string}, b: {type: string}}}}}}}
  request: {body: "", headers: {Content-Type: null}}
- id: body-optional-once-begun
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, required: [guest], properties: {guest: {type: string}, b: {type: string}}}}}}}
  send: {"body:b": x}
  refused: guest
- id: body-one-field-or-another
  route: POST /x
  operation:
    requestBody:
      required: true
      content:
        application/json:
          schema: {type: object, properties: {card: {type: string}, iban: {type: string}}, oneOf: [{required: [card]}, {required: [iban]}]}
  refused: card iban
- id: body-closed-parts-of-all-of
  route: POST /x
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              pet:
                allOf:
                  - {type: object, additionalProperties: false, properties: {a: {type: string}}}
                  - {type: object, additionalProperties: false, properties: {b: {type: string}}}
  send: {"body:pet": {a: x, b: z}}
  request: {json: {pet: {a: x, b: z}}}
- id: body-subtype-by-discriminator
  route: POST /x
  schemas:
    Animal: {type: object, required: [kind], properties: {kind: {type: string}}, discriminator: {propertyName: kind}}
    Cat: {allOf: [{$ref: "#/components/schemas/Animal"}, {properties: {lives: {type: integer}}}]}
  operation: {requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Animal"}}}}}
  send: {body: {kind: Cat, lives: 9}}
  request: {json: {kind: Cat, lives: 9}}
- id: body-parent-lists-its-subtypes
  route: POST /x
  schemas:
    Shape:
      properties: {kind: {type: string}}
      oneOf: [{$ref: "#/components/schemas/Circle"}, {$ref: "#/components/schemas/Square"}]
      discriminator: {propertyName: kind, mapping: {circle: Circle, square: Square}}
    Circle: {allOf: [{$ref: "#/components/schemas/Shape"}, {required: [radius], properties: {radius: {type: number}}}]}
    Square: {allOf: [{$ref: "#/components/schemas/Shape"}, {required: [side], properties: {side: {type: number}}}]}
  operation: {requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Shape"}}}}}
  send: {body: {kind: square, radius: 1}}
  refused: side
- id: body-extends-itself
  route: POST /x
  schemas:
    Part: {type: object, properties: {child: {allOf: [{$ref: "#/components/schemas/Part"}, {properties: {depth: {type: integer}}}]}}}
  operation: {requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Part"}}}}}
  send: {"body:child": {child: {depth: deep}}}
  refused: depth integer
- id: body-union-contains-itself
  route: POST /x
  schemas: {Loop: {anyOf: [{$ref: "#/components/schemas/Loop"}, {type: integer}]}}
  operation: {requestBody: {content: {application/json: {schema: {properties: {a: {$ref: "#/components/schemas/Loop"}}}}}}}
  send: {"body:a": 1}
  request: {json: {a: 1}}
- id: body-nullable-reference
  route: PATCH /x
  schemas: {Colour: {type: string, enum: [red]}}
  operation: {requestBody: {content: {application/json: {schema: {properties: {a: {nullable: true, allOf: [{$ref: "#/components/schemas/Colour"}]}}}}}}}
  send: {"body:a": null}
  request: {json: {a: null}}
- id: body-what-the-document-gets-wrong
  route: POST /x
  operation:
    requestBody:
      required: true
      content:
        application/json:
          schema: {required: [ghost], properties: {a: {type: string, pattern: "(", format: email}, b: {type: string, pattern: "/^x$/"}}}
  send: {"body:a": anything, "body:b": x}
  request: {json: {a: anything, b: x}}
- id: body-unicode-class-checked-on-the-server
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {properties: {word: {type: string, pattern: '^\p{L}+$'}}}}}}}
  send: {"body:word": "12"}
  refused: word
- id: body-form-list-of-objects
  route: POST /x
  operation:
    requestBody:
      content:
        application/x-www-form-urlencoded:
          schema: {type: object, properties: {items: {type: array, items: {type: object}}, extra: {type: object}}}
          encoding: {items: {style: deepObject, explode: true}}
  send: {"body:items": [{price: p}], "body:extra": {a: 1}}
  request: {form: [["items[0][price]", p], [extra, '{"a":1}']]}
- id: body-multipart-many-files-and-json
  route: POST /x
  operation:
    requestBody:
      content:
        multipart/form-data:
          schema: {properties: {files: {type: array, items: {type: string, format: binary}}, meta: {type: object}}}
  send: {"body:files": [{text: a, filename: "x\"\r\n.txt"}, {text: b}], "body:meta": {k: 1}}
  request: {parts: [[meta, false, '{"k":1}'], [files, true, a], [files, true, b]]}
- id: body-file-beats-json
  route: POST /x
  operation:
    requestBody:
      content:
        application/json: {schema: {properties: {file: {type: string, format: binary}}}}
        multipart/form-data: {schema: {properties: {file: {type: string, format: binary}}}}
  send: {"body:file": {text: a}}
  request: {parts: [[file, true, a]]}
- id: body-binary
  route: PUT /x
  operation: {requestBody: {content: {"image/*": {schema: {type: string, format: binary}}}}}
  send: {body: {base64: AAEC/w, filename: a.png}}
  request: {type: image/png, body: !!binary AAEC/w==}
- id: body-file-is-never-a-path
  route: PUT /x
  operation: {requestBody: {content: {application/octet-stream: {}}}}
  send: {body: config.json}
  refused: body object
- id: body-bad-base64
  route: PUT /x
  operation: {requestBody: {content: {application/octet-stream: {}}}}
  send: {body: {base64: "not base64!"}}
  refused: base64
- id: body-wildcard-is-json
  route: POST /x
  operation: {requestBody: {content: {"*/*": {schema: {properties: {a: {type: integer}}}}}}}
  send: {"body:a": 1}
  request: {type: application/json, json: {a: 1}}
- id: body-json-lines
  version: 3.2.0
  route: POST /x
  operation: {requestBody: {content: {application/jsonl: {itemSchema: {type: object}}}}}
  send: {body: [{a: 1}, {a: 2}]}
  request: {body: "{\"a\":1}\n{\"a\":2}\n"}
- id: swagger-file-upload
  version: "2.0"
  route: POST /x
  operation: {parameters: [{name: file, in: formData, type: file}, {name: tags, in: formData, type: array, items: {type: string}}]}
  send: {"formData:file": {text: a}, "formData:tags": [p, q]}
  request: {parts: [[tags, false, "p,q"], [file, true, a]]}

# More repairs
- id: argument-nested-text-and-empty
  route: POST /x
  operation:
    requestBody:
      content:
        application/json:
          schema: {properties: {stay: {properties: {nights: {type: integer}, pets: {type: boolean}, note: {type: string}}}}}
  send: {"body:stay": '{"nights": "2", "pets": "", "note": ""}'}
  request: {json: {stay: {nights: 2, note: ""}}}
  result: {contains: [stay.pets]}
- id: argument-text-that-may-be-text
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {properties: {a: {type: string}, b: {anyOf: [{type: string}, {type: object}]}}}}}}}
  send: {"body:a": "null", "body:b": "{}"}
  request: {json: {a: "null", b: "{}"}}
- id: argument-required-null
  route: POST /x
  operation: {requestBody: {required: true, content: {application/json: {schema: {required: [guest], properties: {guest: {type: string}}}}}}}
  send: {"body:guest": null}
  refused: guest

# The x-mcp keys
- id: key-arguments
  route: POST /x
  operation:
    x-mcp: {arguments: {q: {name: text, aliases: [old]}, size: {value: 50}, Debug: {hidden: true}}}
    parameters:
      - {name: q, in: query, schema: {type: string}}
      - {name: size, in: query, schema: {type: integer}}
      - {name: Debug, in: header, schema: {type: string, default: "no"}}
  send: {"as:old": a}
  request: {raw_target: "/x?q=a&size=50", headers: {Debug: "no"}}
- id: key-fixed-value-cannot-be-given
  route: POST /x
  operation:
    x-mcp: {arguments: {dry_run: {value: true}}}
    parameters: [{name: dry_run, in: query, schema: {type: boolean}}]
  send: {"as:dry_run": false}
  refused: dry_run
- id: result-rule-field-missing
  route: GET /x
  operation: {x-mcp: {success: {field: meta.ok, values: [true]}}}
  reply: {body: '{"meta": {}}'}
  result: {error: true, contains: [meta.ok]}
- id: result-rule-one-is-not-true
  route: GET /x
  operation: {x-mcp: {success: {field: ok, values: [true]}}}
  reply: {body: '{"ok": 1}'}
  result: {error: true}
- id: result-rule-reads-mislabelled-json
  route: GET /x
  operation: {x-mcp: {success: {field: ok, values: [true]}}}
  reply: {body: '{"ok": false}', headers: {Content-Type: text/plain}}
  result: {error: true}
- id: result-rule-and-maintenance-page
  route: POST /x
  operation: {x-mcp: {success: {field: ok, values: [true]}}}
  reply: {body: <h1>Back soon</h1>, headers: {Content-Type: text/html}}
  result: {error: true, contains: [Back soon]}
- id: result-list-is-wrapped
  route: GET /x
  operation:
    x-mcp: {output_schema: true}
    responses: {"200": {description: ok, content: {application/json: {schema: {type: array, items: {type: integer}}}}}}
  reply: {body: '["drifted"]'}
  result: {text: '["drifted"]', valid: true}
- id: result-other-binary
  route: GET /x
  reply: {headers: {Content-Type: application/pdf}, body: !!binary JVBERg==}
  result: {block: resource}
- id: result-created-location
  route: POST /x
  reply: {status: 201, body: "", headers: {Location: /x/7}}
  result: {contains: ["201", /x/7]}

# Faults that users of other products have reported
# A cursor that comes only in a declared header must reach the model.
- id: header-next-token
  route: GET /x
  operation: {responses: {"200": {description: ok, headers: {X-Next-Token: {schema: {type: string}}}}}}
  reply: {body: "[1, 2]", headers: {X-Next-Token: c9f2e1}}
  result: {contains: [c9f2e1]}
# A 202 whose only handle on the job is Operation-Location.
- id: header-operation-location
  route: POST /x
  operation: {responses: {"202": {description: started, headers: {Operation-Location: {schema: {type: string}}}}}}
  reply: {status: 202, body: "", headers: {Operation-Location: /jobs/j771}}
  result: {contains: [j771]}
# An empty 202 is accepted, not done; with a body the result already says so.
- id: accepted-empty-post
  route: POST /x
  reply: {status: 202, body: ""}
  result: {contains: ["202"], lacks: [succeeded]}
# grpc-gateway 2 moves the template into a pattern that demands a slash.
- id: path-slash-pattern
  version: "2.0"
  route: GET /v1/{parent}/books
  operation: {parameters: [{name: parent, in: path, type: string, pattern: "shelves/[^/]+"}]}
  send: {"path:parent": shelves/7}
  request: {raw_target: /v1/shelves/7/books}
# Azure's x-ms-skip-url-encoding keeps the slashes.
- id: path-slash-skip-encoding
  version: "2.0"
  route: GET /{scope}/providers/Acme.Locks/locks
  operation: {parameters: [{name: scope, in: path, type: string, x-ms-skip-url-encoding: true}]}
  send: {"path:scope": subscriptions/42/resourceGroups/blue}
  request: {raw_target: /subscriptions/42/resourceGroups/blue/providers/Acme.Locks/locks}
# Object in a query holding a list: repeat the key, as Spring reads it.
- id: query-object-list-sort
  route: GET /x
  schemas: {Paging: {type: object, properties: {page: {type: integer}, sort: {type: array, items: {type: string}}}}}
  operation: {parameters: [{name: paging, in: query, required: true, schema: {$ref: "#/components/schemas/Paging"}}]}
  send: {"query:paging": {page: 1, sort: ["title,asc", "year,desc"]}}
  request: {target: "/x?page=1&sort=title,asc&sort=year,desc"}
# A 303 that the document gives as the success of a write is no error.
- id: redirect-303-is-success
  route: POST /x
  operation: {responses: {"303": {description: Created; see the new search, headers: {Location: {schema: {type: string}}}}}}
  reply: {status: 303, body: "", headers: {Location: /searches/s5}}
  result: {error: false, contains: [s5], lacks: [outcome is unknown]}
# n8n adds its own keys to every call, which the model can't leave out.
- id: client-extra-n8n
  route: GET /x
  operation: {parameters: [{name: q, in: query, schema: {type: string}}]}
  send: {"query:q": a, "extra:toolCallId": call_1, "extra:sessionId": s1, "extra:chatInput": hello, "extra:action": sendMessage}
  request: {raw_target: "/x?q=a"}
# Gemini CLI adds wait_for_previous.
- id: client-extra-gemini
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {note: {type: string}}}}}}}
  send: {"body:note": a, "extra:wait_for_previous": true}
  request: {json: {note: a}}
# A client turns a digits-only id into a number; it is still that id.
- id: number-for-string-path
  route: GET /tabs/{id}
  operation: {parameters: [{name: id, in: path, schema: {type: string}}]}
  send: {"path:id": 40417}
  request: {raw_target: /tabs/40417}
# null clears a field that the document forgot to mark nullable.
- id: null-clears-patch
  route: PATCH /x
  operation: {x-mcp: {validation: loose}, requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {owner_id: {type: integer}, title: {type: string}}}}}}}
  send: {"body:owner_id": null}
  request: {json: {owner_id: null}}
# In a merge patch null always means remove (RFC 7396).
- id: null-clears-merge-patch
  route: PATCH /x
  operation: {requestBody: {required: true, content: {application/merge-patch+json: {schema: {type: object, properties: {labels: {type: object, additionalProperties: {type: string}}}}}}}}
  send: {"body:labels": {stale: null, tier: gold}}
  request: {json: {labels: {stale: null, tier: gold}}}
# A body that is not marked required still needs {} and a type, or ASP.NET answers 415.
- id: optional-body-empty
  route: POST /search
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {term: {type: string, nullable: true}}}}, text/json: {}, application/*+json: {}}}}
  request: {type: application/json, json: {}}
# A nested readOnly id is how an existing record is named; here the object is closed.
- id: readonly-nested-closed
  route: POST /x
  schemas: {Breed: {type: object, additionalProperties: false, properties: {id: {type: integer, readOnly: true}, name: {type: string}}}}
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {breed: {$ref: "#/components/schemas/Breed"}}}}}}}
  send: {"body:breed": {id: 3}}
  request: {json: {breed: {id: 3}}}
# A text file sent as octet-stream must be readable; as a blob the model gets nothing.
- id: text-as-octet-stream
  route: GET /x
  reply: {headers: {Content-Type: application/octet-stream, Content-Disposition: 'attachment; filename="build.log"'}, body: "step 1 passed\nstep 2 failed\n"}
  result: {contains: [step 2 failed]}
# Models take only PNG, JPEG, GIF and WebP as images; another type ends the session.
- id: image-tiff
  route: GET /x
  reply: {headers: {Content-Type: image/tiff}, body: !!binary SUkqAAgAAAAAAAAAAAA=}
  result: {block: resource}
# PNG bytes labelled as JPEG are refused by the model's API, so the label must follow the bytes.
- id: image-mislabelled
  route: GET /x
  reply: {headers: {Content-Type: image/jpeg}, body: !!binary iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==}
  result: {block: image, lacks: [image/jpeg]}
# XML names its encoding in its first line.
- id: charset-xml-declaration
  route: GET /x
  reply: {headers: {Content-Type: application/xml}, body: !!binary PD94bWwgdmVyc2lvbj0iMS4wIiBlbmNvZGluZz0id2luZG93cy0xMjUyIj8+PHQ+TfxuY2hlbjwvdD4=}
  result: {contains: [München]}
# A required Accept parameter that carries the API's version must be sent.
- id: accept-parameter-version
  route: GET /x
  operation:
    parameters: [{name: Accept, in: header, required: true, schema: {type: string, default: "application/vnd.acme+json;version=4"}}]
    responses: {"200": {description: ok, content: {application/json: {schema: {type: object}}}}}
  request: {headers: {Accept: "application/vnd.acme+json;version=4"}}
# ASP.NET lists every JSON type for a JSON Patch, but reads it only as json-patch+json.
- id: json-patch-among-json
  route: PATCH /x
  schemas: {Steps: {type: array, items: {type: object, properties: {op: {type: string}, path: {type: string}, value: {}}}}}
  operation: {requestBody: {content: {application/json-patch+json: {schema: {$ref: "#/components/schemas/Steps"}}, application/json: {schema: {$ref: "#/components/schemas/Steps"}}}}}
  send: {body: [{op: replace, path: /a, value: 1}]}
  request: {type: application/json-patch+json}
# An apostrophe inside an OData quoted key is doubled.
- id: odata-quote-key
  route: GET /Customers('{code}')
  operation: {parameters: [{name: code, in: path, schema: {type: string}}]}
  send: {"path:code": "D'ARCY"}
  request: {target: "/Customers('D''ARCY')"}
# NestJS types `string | null` as a bare object; the API wants the string.
- id: bare-object-is-text
  route: PATCH /x
  operation: {x-mcp: {validation: loose}, requestBody: {content: {application/json: {schema: {type: object, properties: {nickname: {type: object, nullable: true}}}}}}}
  send: {"body:nickname": Kit}
  request: {json: {nickname: Kit}}
# drf-spectacular types a file field as a uri, also in multipart.
- id: upload-labelled-uri
  route: POST /x
  operation: {x-mcp: {arguments: {poster: {schema: {type: string, format: binary}}}}, requestBody: {content: {multipart/form-data: {schema: {type: object, properties: {poster: {type: string, format: uri}}}}}}}
  send: {"body:poster": {text: hi, filename: a.txt}}
  request: {parts: [[poster, true, hi]]}
# One unfilled placeholder and one parameter without a place: the path alone says what to send.
- id: path-parameter-misnamed
  route: GET /rules/{rule_id}
  operation: {parameters: [{name: id, in: path, schema: {type: string}}]}
  send: {"path:rule_id": r4}
  request: {raw_target: /rules/r4}
# Without `validation: loose`, the same call is refused: sending {} would look like a success.
- id: null-in-patch-is-not-dropped
  route: PATCH /x
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {owner_id: {type: integer}, title: {type: string}}}}}}}
  send: {"body:owner_id": null, "body:title": a}
  refused: owner_id
# A paging header counts even where the document forgets it.
- id: header-undeclared-next-page
  route: GET /x
  reply: {body: "[1, 2]", headers: {Next-Page: "/x?_token=b7c1", Set-Cookie: sid=s77}}
  result: {contains: [b7c1], lacks: [s77]}

# Slashes and quotes in a path
- id: path-slash-in-class
  route: GET /{p}
  operation: {parameters: [{name: p, in: path, schema: {type: string, pattern: '^[a-z/]+$'}}]}
  send: {"path:p": "a/b"}
  request: {raw_target: /a/b}
- id: path-slash-dots
  route: GET /{p}
  operation: {parameters: [{name: p, in: path, schema: {type: string, pattern: '^[a-z./]+$'}}]}
  send: {"path:p": "a/../b"}
  refused: p
- id: path-slash-forbidden
  route: GET /{p}
  operation: {parameters: [{name: p, in: path, schema: {type: string, pattern: '^[^\/]+'}}]}
  send: {"path:p": "a/b"}
  request: {raw_target: /a%2Fb}
- id: path-slash-not-spelt
  route: GET /{p}
  operation: {parameters: [{name: p, in: path, schema: {type: string, pattern: '.*'}}]}
  send: {"path:p": "a/b"}
  request: {raw_target: /a%2Fb}
- id: path-slash-base64
  route: GET /{p}
  operation: {parameters: [{name: p, in: path, schema: {type: string, pattern: '^[A-Za-z0-9+/=]+$'}}]}
  send: {"path:p": "a/b"}
  request: {raw_target: /a%2Fb}
- id: path-slash-arn
  route: GET /{p}
  operation: {parameters: [{name: p, in: path, schema: {type: string, pattern: '^arn:role/.+'}}]}
  send: {"path:p": "arn:role/b"}
  request: {raw_target: /arn%3Arole%2Fb}
- id: path-greedy-declared
  route: GET /{proxy+}
  operation: {parameters: [{name: proxy+, in: path, schema: {type: string}}]}
  send: {"path:proxy+": a/b}
  request: {raw_target: /a/b}
- id: path-allow-reserved-swagger
  route: GET /{p}
  version: "2.0"
  operation: {parameters: [{name: p, in: path, type: string, allowReserved: true}]}
  send: {"path:p": a/b}
  request: {raw_target: /a/b}
- id: odata-two-keys
  route: GET /Rows(a='{a}',b={b},c='{c}')
  operation: {}
  send: {"path:a": "x'", "path:b": "y'", "path:c": "z'"}
  request: {target: "/Rows(a='x''',b=y',c='z''')"}
- id: path-two-misnamed
  route: GET /{org_id}/{n}
  operation: {parameters: [{name: orgId, in: path, schema: {type: array, items: {type: integer}}}, {name: id, in: path}]}
  send: {"path:org_id": [1, 2], "path:n": b}
  request: {raw_target: "/1,2/b"}

# Bodies that are optional, or that the caller writes
- id: optional-whole-body-empty
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object}}}}}
  request: {json: {}}
- id: optional-body-of-delete
  route: DELETE /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {a: {type: string}}}}}}}
  request: {body: ""}
- id: optional-body-with-required
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, required: [a], properties: {a: {type: string}}}}}}}
  request: {body: ""}
- id: optional-list-body
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: array, items: {}}}}}}
  request: {body: ""}
- id: list-is-no-json-patch
  route: POST /x
  operation: {requestBody: {content: {application/json-patch+json: {schema: &rows {type: array, items: {type: object, properties: {a: {type: string}}}}}, application/json: {schema: *rows}}}}
  send: {body: [{a: b}]}
  request: {type: application/json}
- id: readonly-own-id
  route: POST /x
  operation: {requestBody: {content: {application/json: {schema: {type: object, properties: {id: {type: integer, readOnly: true}, a: {type: string}}}}}}}
  send: {"body:id": 1}
  refused: id
- id: xml-as-text
  route: POST /x
  operation: {requestBody: {content: {application/xml: {schema: {type: object, properties: {a: {type: string}}}}}}}
  send: {body: "<r><a>b</a></r>"}
  request: {type: application/xml, body: "<r><a>b</a></r>"}
- id: ndjson-as-text
  route: POST /x
  operation: {requestBody: {content: {application/x-ndjson: {schema: {type: object, properties: {a: {type: string}}}}}}}
  send: {body: "{}\n{}\n"}
  request: {type: application/x-ndjson, body: "{}\n{}\n"}
- id: jwt-as-text
  route: POST /x
  operation: {requestBody: {content: {application/jwt: {schema: {type: object, properties: {a: {type: string}}}}}}}
  send: {body: a.b.c}
  request: {type: application/jwt, body: a.b.c}
- id: protobuf-as-file
  route: POST /x
  operation: {requestBody: {content: {application/x-protobuf: {schema: {type: object, properties: {a: {type: string}}}}}}}
  send: {body: {base64: CgFi}}
  request: {body: !!binary CgFi}
- id: multipart-no-object
  route: POST /x
  operation: {requestBody: {content: {multipart/form-data: {schema: {type: string, format: binary}}}}}
  send: {body: {note: a, file: {text: hi}}}
  request: {parts: [[note, false, a], [file, true, hi]]}
- id: multipart-map-of-files
  route: POST /x
  operation: {requestBody: {content: {multipart/form-data: {schema: {type: object, additionalProperties: {type: string, format: binary}}}}}}
  send: {body: {one: {text: hi}}}
  request: {parts: [[one, true, hi]]}
- id: multipart-free-bad-file
  route: POST /x
  operation: {requestBody: {content: {multipart/form-data: {schema: {type: object}}}}}
  send: {body: {one: {text: [1]}}}
  refused: one

# Corrections in x-mcp.arguments
- id: added-arguments
  route: POST /x
  operation: {x-mcp: {arguments: {q: {in: query}, X-Mode: {in: header, value: fast}, n: {in: body, schema: {type: integer}}}}}
  send: {"query:q": a, "body:n": 2}
  request: {raw_target: "/x?q=a", headers: {X-Mode: fast}, json: {n: 2}}
- id: added-filters
  route: GET /x
  operation: {x-mcp: {arguments: {filters: {in: query, schema: {type: object}}}}}
  send: {"query:filters": {min_age: 3, tag: a}}
  request: {target: "/x?min_age=3&tag=a"}
- id: replaced-by-callers-name
  route: GET /x
  operation: {x-mcp: {arguments: {f_ids: {schema: {type: array, items: {type: integer}}}}}, parameters: [{name: "f[ids]", in: query, required: true, schema: {type: array, items: {type: object}}}]}
  send: {"extra:f_ids": [1, 2]}
  request: {target: "/x?f[ids]=1&f[ids]=2"}
- id: replaced-whole-body
  route: POST /x
  operation: {x-mcp: {arguments: {body: {schema: {type: array}}}}, requestBody: {content: {application/json: {schema: {type: object, properties: {a: {type: string}}}}}}}
  send: {body: [1]}
  request: {json: [1]}
- id: replaced-field-named-body
  route: POST /x
  operation: {x-mcp: {arguments: {body: {schema: {type: integer}}}}, requestBody: {content: {application/json: {schema: {type: object, properties: {body: {type: string}}}}}}}
  send: {"body:body": 1}
  request: {json: {body: 1}}
- id: replaced-field-of-open-body
  route: POST /x
  operation: {x-mcp: {arguments: {f: {schema: {format: binary}}}}, requestBody: {content: {multipart/form-data: {schema: {type: object, additionalProperties: {type: string}, properties: {f: {type: string}}}}}}}
  send: {body: {f: {text: hi}}}
  request: {parts: [[f, true, hi]]}
- id: replaced-field-beside-union
  route: POST /x
  operation: {x-mcp: {arguments: {a: {schema: {type: integer}}}}, requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}}}}}
  refused: a

# Keys that are declared as ordinary parameters
- id: key-in-header
  route: GET /x
  operation: {parameters: [{name: Acme-Subscription-Key, in: header, required: true, schema: {type: string}}]}
  request: {headers: {Acme-Subscription-Key: probe-token}}
- id: key-in-query
  route: GET /x
  operation: {parameters: [{name: api_token, in: query, schema: {type: string}}]}
  request: {raw_target: "/x?api_token=probe-token"}
- id: key-to-delete
  route: DELETE /keys
  operation: {parameters: [{name: api_token, in: query, required: true, schema: {type: string}}]}
  send: {"query:api_token": k1}
  request: {raw_target: "/keys?api_token=k1"}
- id: key-as-path-id
  route: GET /{api_token}
  operation: {parameters: [{name: api_token, in: path}, {name: Idempotency-Key, in: header}]}
  send: {"path:api_token": k1, "header:Idempotency-Key": i1}
  request: {raw_target: /k1, headers: {Idempotency-Key: i1}}
- id: key-kept-by-arguments
  route: GET /x
  operation: {x-mcp: {arguments: {api_token: {value: k1}}}, parameters: [{name: api_token, in: query}]}
  request: {raw_target: "/x?api_token=k1"}
- id: accept-given
  route: GET /x
  operation: {parameters: [{name: accept, in: header, schema: {type: string}}]}
  send: {"header:accept": text/csv}
  request: {headers: {Accept: text/csv}}

# A 3xx as the outcome
- id: redirect-302-outcome
  route: POST /x
  reply: {status: 302, body: ""}
  operation: {responses: {"302": {description: "Redirects to the new report"}}}
  result: {error: false}
- id: redirect-304-outcome
  route: POST /x
  reply: {status: 304, body: ""}
  operation: {responses: {"304": {description: "Not modified"}}}
  result: {error: false}
- id: redirect-302-moved
  route: POST /x
  reply: {status: 302, body: ""}
  operation: {responses: {"302": {description: "Moved temporarily"}}}
  result: {error: true}
- id: redirect-302-sign-in
  route: POST /x
  reply: {status: 302, body: ""}
  operation: {responses: {"302": {description: "Redirect to the login page"}}}
  result: {error: true}
- id: redirect-303-failure
  route: POST /x
  reply: {status: 303, body: ""}
  operation: {responses: {"303": {description: "Validation failed"}}}
  result: {error: true}
- id: redirect-300-undecided
  route: PATCH /x
  reply: {status: 300, body: ""}
  operation: {responses: {"300": {description: "More than one record matches"}}}
  result: {error: true}
- id: redirect-303-not-created
  route: POST /x
  reply: {status: 303, body: ""}
  operation: {responses: {"303": {description: One of this name already exists}}}
  result: {error: true}
- id: redirect-307-write
  route: POST /x
  reply: {status: 307, body: ""}
  operation: {responses: {"307": {description: "See the other node"}}}
  result: {error: true}
