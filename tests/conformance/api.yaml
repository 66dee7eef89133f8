# The names that the official suite looks for, as the operations of an API.
openapi: 3.1.0
info: {title: Conformance API, version: "1"}
x-mcp:
  exposed: true
  prompts:
    - {name: test_simple_prompt, description: Takes nothing., text: This is a simple prompt for testing.}
    - name: test_prompt_with_arguments
      description: Takes two arguments.
      arguments: [{name: arg1, required: true}, {name: arg2, required: true}]
      text: "Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"
paths:
  /text:
    get: {operationId: test_simple_text, x-mcp: {resource: "test://static-text"}}
  /text/logged:
    get: {operationId: test_logging_tool}
  /image:
    get: {operationId: test_image_content, x-mcp: {resource: "test://static-binary"}}
  /audio:
    get: {operationId: test_audio_content}
  /document:
    get: {operationId: test_embedded_resource}
  /failure:
    get: {operationId: test_error_handling}
  /slow:
    get: {operationId: test_tool_with_progress}
  /text/{id}:
    get:
      operationId: read_data
      x-mcp: {resource: "test://template/{id}/data"}
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
  /text/a:
    delete: {operationId: test_input_required_result_elicitation}
  /text/b:
    delete: {operationId: test_input_required_result_request_state}
  /text/c:
    delete: {operationId: test_input_required_result_tampered_state}
  /text/d:
    delete: {operationId: test_streaming_elicitation}
