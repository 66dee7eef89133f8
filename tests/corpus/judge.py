"""Has openapi-core hold a request to the operation in the original document."""

import json
import logging
import re
import warnings
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, unquote

from jsonschema_path import SchemaPath
from jsonschema_path.handlers import default_handlers
from openapi_core import V30RequestValidator, V31RequestValidator, V32RequestValidator
from openapi_core.templating.datatypes import TemplateResult
from openapi_core.testing import MockRequest

VALIDATORS = {"3.0": V30RequestValidator, "3.1": V31RequestValidator, "3.2": V32RequestValidator}
JSON_TYPES = ("application/json-patch+json", "application/merge-patch+json")
AGREES = "agrees"
read_file = default_handlers["file"]
logging.getLogger("openapi_core").setLevel(logging.ERROR)


class Judge:
    def __init__(self, path):
        self._path, self._spec = path, _load(path)

    def verdict(self, method, route, request):
        """Whether it could judge, and what it found or why it could not."""
        version = (self._spec / "openapi").read_str(default="")[:3]
        if version not in VALIDATORS:
            return False, "Swagger 2.0"
        variables = _variables(route, request.path)
        if request.method != method or variables is None:
            return True, "another operation's method or path"
        try:
            errors = self._errors(version, method, route, _as_mock(request, variables))
        except Exception:
            # A crash leaves its resolver broken.
            self._spec = _load(self._path)
            return False, "the validator crashes"
        return max(map(_kind_of, errors), default=(True, AGREES))

    def _errors(self, version, method, route, request):
        item = self._spec / "paths" / route

        class ThisOperation:
            """Its own search can't tell `/a` from `/a#b`, and would want the real host."""

            def __init__(self, *_, **__):
                pass

            def find(self, *_):
                return item, item / method.lower(), None, TemplateResult(route, {}), None

        validator = VALIDATORS[version](
            self._spec,
            path_finder_cls=ThisOperation,
            spec_validator_cls=None,
            extra_media_type_deserializers=dict.fromkeys(JSON_TYPES, json.loads),
        )
        with warnings.catch_warnings(action="ignore"):
            return list(validator.iter_errors(request))


def _load(path):
    is_json = path.suffix == ".json"
    document = json.loads(path.read_bytes()) if is_json else read_file(path.as_uri())
    for scheme in document.get("components", {}).get("securitySchemes", {}).values():
        # HTTP takes `Bearer` in any case, and the validator only in lower case.
        scheme.update({"scheme": scheme["scheme"].lower()} if "scheme" in scheme else {})
    return SchemaPath.from_dict(document, base_uri=path.as_uri(), handlers={"file": read_file})


def _kind_of(error):
    cause = error
    while cause.__cause__:
        cause = cause.__cause__
    if type(cause) is ValueError:
        return False, "it can't decode the style (nested deepObject)"
    first = next(iter(getattr(cause, "schema_errors", ())), None)
    if first is None:
        return True, type(cause).__name__
    if isinstance(first.instance, bytes):
        return False, "it holds a file's bytes to `type: string`"
    if first.validator == "anyOf" and hasattr(error, "location"):
        return False, "it can't decode a parameter that is a union"
    return True, f"`{first.validator}`"


def _variables(route, path):
    """The path's values by name; None if it is not this route's."""
    pieces = re.split(r"\{([^}]*)\}", re.split("[#?]", route)[0])
    pattern = "".join("(.+)" if at % 2 else re.escape(each) for at, each in enumerate(pieces))
    match = re.fullmatch(pattern, path)
    return match and dict(zip(pieces[1::2], map(unquote, match.groups()), strict=True))


def _as_mock(request, variables):
    return MockRequest(
        "http://127.0.0.1",
        request.method,
        request.path,
        args=parse_qsl(request.target.partition("?")[2], keep_blank_values=True),
        view_args=variables,
        headers=request.headers.items(),
        cookies={k: v.value for k, v in SimpleCookie(request.headers.get("cookie", "")).items()},
        data=request.body,
        content_type=request.headers.get("content-type", ""),
    )
