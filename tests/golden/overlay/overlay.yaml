overlay: 1.1.0
info: {title: Ferry tools, version: "1"}
actions:
  - target: $.paths['/sailings'].get
    update:
      summary: List the sailings from a port
      x-mcp: {exposed: true, tool_name: list-sailings, aliases: [sailings_index]}
  - target: $.paths['/sailings'].get.parameters[?@.name == 'debug']
    remove: true
  - target: $.paths['/fares'].get
    update: {x-mcp: {internal: true}}
