"""`diff` notices a change to every field of a tool and every `x-mcp` key, or ignores it on purpose.

A new field or key fails here until it is listed in one of these tables.
"""

import pytest
from xmcpgen.review.diff import compare
from xmcpgen.runtime.catalog.model import (
    Argument,
    Body,
    Catalog,
    Endpoint,
    Merge,
    Pagination,
    Preview,
    Success,
    Tool,
    UncheckedCalls,
    Wait,
)
from xmcpgen.spec import extension

from tests.review.test_diff_and_lint import diff
from tests.support.documents import document, operation, parameter

ARGUMENT = Argument(name="q", location="query", key="q", aliases=("old",))
BODY = Body(media_type="application/json", format="json")
ENDPOINT = Endpoint(method="POST", path="/a", arguments=(ARGUMENT,), body=BODY)
SCHEMA = {"properties": {"q": {"type": "string"}}}
TEXTS = dict.fromkeys(("name", "title", "description", "category"), "a")
TOOL = Tool(
    **TEXTS,
    read_only=False,
    aliases=("old",),
    endpoint=ENDPOINT,
    reply={"type": "string"},
    input_schema=SCHEMA,
    exact_schema=SCHEMA,
)


def each(value, names):
    return dict.fromkeys(names.split(), value)


CHANGED_FIELDS = {
    Tool: {
        **each("b", "name title description category resource"),
        **each(True, "read_only destructive idempotent requires_confirmation deprecated"),
        **each(True, "internal listed select brief loose unmasked issues_credential"),
        **each(("b",), "intent_examples aliases scopes mask written_back base64_fields"),
        "confirm_when": {"q": ("b",)},
        "pagination": Pagination(style="page"),
        "merge": Merge(tool="b", body={}),
        "preview": Preview(tool="b", fields=("b",)),
        "wait": Wait(tool="b", field="b", done=("b",)),
        **each({"type": "object"}, "exact_schema output_schema"),
        "reply": {"type": "integer"},
        "chosen_timeout": 1,
        "endpoint": None,
    },
    Endpoint: {
        **each("b", "method path query server accept idempotency_key"),
        **each(("b",), "oauth_scopes user_scopes reply_headers closed_query_keys"),
        "arguments": (),
        "body": None,
        "unchecked": UncheckedCalls(),
        "security": (("KEY",),),
        "anonymous": True,
        "success": Success(field="ok", values=(True,)),
        "redirect_outcomes": (303,),
    },
    Argument: {
        **each("b", "key media_type default"),
        **each(True, "reserved quoted file fixed"),
        "location": "header",
        "style": "json",
        "explode": False,
        "aliases": (),
    },
    Body: {
        **each(True, "required takes_any_file"),
        "media_type": "text/plain",
        "format": "text",
        "fields": (ARGUMENT,),
    },
}
IGNORED_FIELDS = {
    (Tool, "since_version"): "only shown in TOOLS.md",
    (Tool, "unchecked"): "set only while a call runs",
    (Tool, "id_sources"): "only ranks search results",
    (Tool, "argument_rule"): "only words a change of the rules in exact_schema",
    (Tool, "input_schema"): "made from exact_schema",
    (Endpoint, "broader_scopes"): "only spares a scope that another one includes",
    (Argument, "name"): "compared as a property of exact_schema",
}


@pytest.mark.parametrize(
    ("model", "field"),
    [
        (model, field)
        for model in CHANGED_FIELDS
        for field in model.model_fields
        if (model, field) not in IGNORED_FIELDS
    ],
)
def test_a_changed_field_is_noticed(model, field):
    def catalog(**change):
        def copy(part, **parts):
            return part.model_copy(update=parts | (change if type(part) is model else {}))

        endpoint = copy(ENDPOINT, arguments=(copy(ARGUMENT),), body=copy(BODY))
        tools = (copy(TOOL, endpoint=endpoint),)
        return Catalog(format=1, name="a", title="a", version="1", tools=tools)

    assert not compare(catalog(), catalog())
    assert compare(catalog(), catalog(**{field: CHANGED_FIELDS[model][field]}))


# Losing a key is the change, so each value differs from the default.
OPERATION_KEYS = {
    **each("b", "category tool_name title description intent_examples aliases scopes mask"),
    "confirm_when": {"q": "b"},
    "pagination": {"style": "page", "argument": "q"},
    "preview": {"operation": "a", "fields": "b"},
    "wait": {"operation": "a", "field": "b", "done": "b"},
    **each(True, "listed select brief output_schema internal requires_confirmation destructive"),
    **each(False, "exposed read_only"),
    "success": {"field": "ok", "values": [True]},
    "timeout": 1,
    "validation": "loose",
    "arguments": {"q": {"hidden": True}},
    "idempotency_key": "q",
    "content_type": "text/csv",
    "resource": "acme://a",
}
ARGUMENT_KEYS = {
    **each("b", "name aliases value"),
    **each(True, "hidden required"),
    "explode": False,
    "schema": {"type": "integer"},
}
ADDING = {"arguments": {"new": {"in": "query"}}}
ROOT_KEYS = {
    "context": "q",
    "unchecked_calls": True,
    "tool_mode": "search",
    "prompts": [{"name": "hi", "text": "Hi"}],
    "public_url": "https://mcp.acme.example",
    "registry_name": "example.acme/acme",
}
IGNORED_KEYS = {
    extension.OperationKeys: {"since_version"},
    extension.ArgumentKeys: {"description"},
    extension.RootKeys: {"name", "instructions", "request_id", "token_check"},
    extension.TokenCheckKeys: {"operation", "scopes_field"},
}
COMPARED_WHOLE = {
    extension.SuccessKeys: {"field", "values"},
    extension.PaginationKeys: set(
        ["style", "argument", "items", "next", "next_header", "first", "more", "total"]
    ),
    extension.WaitKeys: {"operation", "arguments", "field", "done", "failed"},
    extension.PreviewKeys: {"operation", "arguments", "fields"},
    extension.PromptKeys: {"name", "title", "description", "arguments", "text"},
    extension.PromptArgumentKeys: {"name", "description", "required"},
}


def test_every_key_is_listed():
    inherited = extension.InheritedKeys.model_fields.keys()
    noticed = {
        extension.InheritedKeys: OPERATION_KEYS.keys() & inherited,
        extension.OperationKeys: {*OPERATION_KEYS, "merge"},  # It needs a PUT: see test_merging.py.
        extension.ArgumentKeys: {*ARGUMENT_KEYS, "in"},
        extension.RootKeys: {*ROOT_KEYS, *inherited},
        **COMPARED_WHOLE,
    }
    for model in (*extension.Keys.__subclasses__(), *extension.InheritedKeys.__subclasses__()):
        keys = {field.alias or name for name, field in model.model_fields.items()}
        assert {*noticed.get(model, ()), *IGNORED_KEYS.get(model, ())} == keys


@pytest.mark.parametrize(
    ("root", "own"),
    [
        *(({}, {key: value}) for key, value in OPERATION_KEYS.items()),
        *(({}, {"arguments": {"q": {key: value}}}) for key, value in ARGUMENT_KEYS.items()),
        ({}, ADDING),
        *(({key: value}, {}) for key, value in ROOT_KEYS.items()),
    ],
    ids=str,
)
def test_a_lost_key_is_noticed(tmp_path, root, own):
    def spec(root, own):
        declared = operation("a", parameter("q"), **{"exposed": None, **own})
        return document({"GET /a": declared}, mcp=root)

    result = diff(tmp_path, spec(root, own), spec({}, {}), "--all", "--format", "json")
    assert result.stdout.startswith("[\n"), result.output
