"""Finds the tools and hooks that `custom.py` declares."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, PydanticUserError, ValidationError, create_model

from ..catalog.model import CONFIRMATION_TOKEN, TOOL_NAME, Json, Tool
from ..catalog.portable import publish
from ..catalog.schemas import Definitions, resolve
from ..errors import InvalidArgumentsError, SettingsError
from ..extend import (
    ROLE,
    AdmitHook,
    AfterHook,
    AuditHook,
    BaseApi,
    BeforeHook,
    CredentialHook,
    Markers,
)
from ..values import jsontext


@dataclass(frozen=True)
class CustomTool:
    """A tool written in Python, with the model that converts its arguments."""

    tool: Tool
    definitions: Definitions
    function: Callable[..., Awaitable[Any]]
    model: type[BaseModel]
    takes_api: bool

    async def run(self, api: BaseApi, arguments: dict[str, Json]) -> Any:
        try:
            typed = self.model.model_validate_json(jsontext.dumps(arguments))
        except ValidationError as error:
            problems = (f"\n- {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise InvalidArgumentsError(
                f"Invalid arguments for {self.tool.name}:{''.join(problems)}"
            ) from None
        return await self.function(**dict(typed), **({"api": api} if self.takes_api else {}))


@dataclass
class Extensions:
    """The tools and hooks of `custom.py`, and the class of the `api` that tools receive."""

    api: type[BaseApi] = BaseApi
    tools: list[CustomTool] = field(default_factory=list)
    before: list[BeforeHook] = field(default_factory=list)
    after: list[AfterHook] = field(default_factory=list)
    credential: CredentialHook | None = None
    admit: list[AdmitHook] = field(default_factory=list)
    audit: list[AuditHook] = field(default_factory=list)


def extensions_in(module: ModuleType) -> Extensions:
    found = Extensions()
    functions = (each for each in vars(module).values() if inspect.isfunction(each))
    for function in dict.fromkeys(functions):
        role = getattr(function, ROLE, None)
        if role is not None and not inspect.iscoroutinefunction(function):
            raise SettingsError(f"custom.py: {function.__name__} must be an `async def`.")
        if isinstance(role, Markers):
            found.tools.append(custom_tool(function, role))
        elif role == "credential":
            found.credential = function
        elif role in ("before", "after", "admit", "audit"):
            getattr(found, role).append(function)
    return found


def custom_tool(function: Callable[..., Awaitable[Any]], markers: Markers) -> CustomTool:
    name = function.__name__
    parameters = dict(inspect.signature(function).parameters)
    takes_api = parameters.pop("api", None) is not None
    if CONFIRMATION_TOKEN in parameters:
        raise SettingsError(f"custom.py: {name} can't take {CONFIRMATION_TOKEN}; it is reserved.")
    try:
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            key: (hints[key], ... if each.default is each.empty else each.default)
            for key, each in parameters.items()
        }
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema()
        definitions = schema.pop("$defs", {})
        schema = resolve(schema, definitions)
        published, _ = publish(schema, definitions)
        tool = markers.describe(
            name, inspect.getdoc(function), input_schema=published, exact_schema=schema
        )
    except KeyError as error:
        raise SettingsError(f"custom.py: {name}: the parameter {error} needs a type.") from None
    except (NameError, PydanticUserError, ValidationError) as error:
        raise SettingsError(f"custom.py: {name}: {error}") from None
    if not TOOL_NAME.fullmatch(tool.name):
        raise SettingsError(f"custom.py: {tool.name!r} must be 1 to 64 of A-Z, a-z, 0-9, _ and -.")
    return CustomTool(tool, definitions, function, model, takes_api)
