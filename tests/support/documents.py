"""Short ways to write OpenAPI documents."""

import re

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def document(operations, version="3.0.3", mcp=None, schemas=None, schemes=None, **root):
    """`operations` maps routes such as "GET /pets/{id}" to what `operation` gives."""
    paths = {}
    for route, declared in operations.items():
        method, path = route.split(" ", 1)
        parameters = list(declared.get("parameters", []))
        named = {each.get("name") for each in parameters}
        for name in re.findall(r"\{(\w+)\}", path):
            if name not in named:
                parameters.append(parameter(name, "path", required=True))
        own = {**declared, "parameters": parameters} if parameters else declared
        paths.setdefault(path, {})[method.lower()] = own
    return {
        "openapi": version,
        "info": {"title": "Acme API", "version": "1.0"},
        **({"x-mcp": mcp} if mcp else {}),
        "paths": paths,
        "components": {"schemas": schemas or {}, "securitySchemes": schemes or {}},
        **root,
    }


def operation(name, *parameters, body=None, reply=None, more=None, **mcp):
    """An exposed operation; keywords go into its x-mcp block, and `exposed=None` leaves it out."""
    content = {"content": {"application/json": {"schema": reply}}} if reply else {}
    declared = {"operationId": name, "responses": {"200": {"description": "ok", **content}}}
    if block := {k: v for k, v in {"exposed": True, **mcp}.items() if v is not None}:
        declared["x-mcp"] = block
    if parameters:
        declared["parameters"] = list(parameters)
    if body:
        declared["requestBody"] = body if "content" in body else request_body(body)
    return {**declared, **(more or {})}


def parameter(name, location="query", schema=TEXT, **rest):
    return {"name": name, "in": location, "schema": schema, **rest}


def request_body(schema, media_type="application/json", required=True):
    return {"required": required, "content": {media_type: {"schema": schema}}}


def record(*required, **properties):
    schema = {"type": "object", "properties": properties}
    return {**schema, "required": list(required)} if required else schema


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def overlay(*actions):
    return {"overlay": "1.1.0", "info": {"title": "t", "version": "1"}, "actions": list(actions)}
