"""A merge over a record that holds its own kind."""

from tests.support.documents import TEXT, document, operation, record, ref
from tests.support.projects import generate


def test_a_type_that_recurs_through_a_union_compiles(tmp_path):
    parent = {"anyOf": [ref("Node"), {"type": "null"}], "description": "The one above."}
    children = {"anyOf": [{"type": "array", "items": parent}, ref("Node")]}
    node = record(id={**TEXT, "readOnly": True}, name=TEXT, parent=parent, children=children)
    operations = {
        "GET /node": operation("get_node", reply=ref("Node")),
        "PUT /node": operation("put_node", body=ref("Node"), merge=True),
    }
    tools = generate(tmp_path, document(operations, schemas={"Node": node})).tools
    assert {"parent.id", "children.id"} <= set(tools["put_node"]["merge"]["unwritable"])


def test_a_field_that_recurs_and_is_declared_twice_compiles(tmp_path):
    base = record(id={**TEXT, "readOnly": True}, next=ref("Node"))
    node = {"oneOf": [{"allOf": [ref("Base"), record(next=ref("Node"))]}, ref("Base")]}
    operations = {
        "GET /node": operation("get_node", reply=ref("Node")),
        "PUT /node": operation("put_node", body=record(name=TEXT, next=ref("Node")), merge=True),
    }
    tools = generate(tmp_path, document(operations, schemas={"Base": base, "Node": node})).tools
    assert "next.id" in tools["put_node"]["merge"]["unwritable"]
