"""The stand-in for a model refuses a step that uses what nothing has shown."""

import pytest

from ..support.clients import LEGACY
from ..support.projects import generate
from .models import Newcomer

HOME = {"type": "object", "properties": {"beds": {"type": "integer"}}}
OPERATION = {
    "operationId": "get_home",
    "x-mcp": {"exposed": True},
    "parameters": [{"name": "city", "in": "query", "schema": {"type": "string"}}],
    "responses": {"200": {"description": "", "content": {"application/json": {"schema": HOME}}}},
}
SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Homes", "version": "1"},
    "x-mcp": {"tool_mode": "code"},
    "paths": {"/home": {"get": OPERATION}},
}


def test_a_step_must_follow_what_shows_it(tmp_path):
    with generate(tmp_path, SPEC).stdio(None, LEGACY) as client:
        model = Newcomer(client)
        steps = [
            lambda: model.call("get_home", city="Oslo"),
            lambda: model.call("run_script", code="await api.get_home(city='Oslo')"),
            lambda: model.call("run_script", code="dict(beds=2)['beds']"),
        ]
        for step in steps:
            with pytest.raises(AssertionError, match="nothing showed"):
                step()
        model.learn("get_home")
        for step in steps:
            step()
    assert list(model.characters) == ["list", "index", "descriptions", "work"]
