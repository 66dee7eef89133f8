# These read the project's [tool.xmcpgen]. For a project in a subfolder, set `args: [--project, DIR]`.
- id: xmcpgen-generate
  name: Regenerate the MCP server
  entry: xmcpgen generate
  language: python
  pass_filenames: false
  always_run: true

- id: xmcpgen-check
  name: Check that the MCP server is in step with its document
  entry: xmcpgen generate --check
  language: python
  pass_filenames: false
  always_run: true

- id: xmcpgen-docs
  name: Regenerate the MCP tools reference
  entry: xmcpgen docs
  language: python
  pass_filenames: false
  always_run: true

- id: xmcpgen-lint
  name: Lint the MCP tools
  entry: xmcpgen lint
  language: python
  pass_filenames: false
  always_run: true
