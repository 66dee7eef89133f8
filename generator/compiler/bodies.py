"""An operation's body: its media type, and the arguments that fill it."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from ..runtime.catalog.model import Body, BodyFormat, Json
from ..runtime.catalog.portable import shorten_prose
from ..runtime.catalog.schemas import ANNOTATIONS, CONDITIONS, map_children, members, validator_for
from ..runtime.values.jsontext import dumps
from ..spec.model import Encoding, Media, RequestBody
from ..spec.openapi3 import OpenApi3
from .exact import ExactSchema, ExactSchemas, levels_to_inline
from .inputs import Input, unsendable
from .outlines import outline

FILE: ExactSchema = {
    "type": "object",
    "properties": {
        "base64": {"type": "string", "description": "The content, base64-encoded."},
        "text": {"type": "string", "description": "The content as text, in place of base64."},
        "filename": {"type": "string"},
        "content_type": {"type": "string"},
    },
    "additionalProperties": False,
    "anyOf": [{"required": ["base64"]}, {"required": ["text"]}],
}
_PREFERENCE = (
    r"application/json$",
    r"application/merge-patch\+json$",
    r"(?!.*json-patch).*[/+]json$|(\*|application)/\*$",
    r".*\+json$",
    r"application/x-www-form-urlencoded$",
    r"multipart/form-data$",
    r"text/",
    r"",
)
_MEDIA_TYPE = re.compile(r"[\w.+*-]+/[\w.+*-]+(\s*;[ -~]*)?", re.ASCII)
_LINES = re.compile(r"application/(x-)?(ndjson|jsonl|jsonlines)$")
_TEXTUAL = re.compile(
    r"^text/|(xml|yaml|toml|csv|graphql|sql|sdp|jwt|jose|ndjson|jsonl|jsonlines|json-seq)$"
)
_BINARY = re.compile(r"^(image|audio|video)/|octet-stream|protobuf|msgpack|cbor|avro|zip|pdf|tar$")
_JSON_PATCH = "application/json-patch+json"
_BOUNDARY = "part-boundary"
_PART: list[ExactSchema] = [
    *({"type": kind} for kind in ("string", "number", "boolean")),
    FILE,
    {"type": "object", "not": {"anyOf": FILE["anyOf"]}},
]
_ANY_PART: ExactSchema = {"anyOf": [*_PART, {"type": "array", "items": {"anyOf": _PART}}]}
_FREE_FORM_HINT = "The form's parts by name. A file is {filename, base64} or {filename, text}."
_RULES = (*CONDITIONS, "anyOf", "allOf", "dependentRequired", "dependentSchemas")


@dataclass
class BodyPlan:
    """How a body is sent, and the inputs that fill it."""

    body: Body | None = None
    inputs: list[Input] = field(default_factory=list)
    rules: ExactSchema = field(default_factory=dict)
    """What the schema says about several fields together, by their keys."""
    examples: list[Json] = field(default_factory=list)


def plan_body(
    declared: RequestBody, method: str, reader: OpenApi3, exact: ExactSchemas
) -> BodyPlan:
    ranked = sorted(declared.content, key=_rank)
    usable = [each for each in ranked if _MEDIA_TYPE.fullmatch(_first(each))]
    if not usable:
        raise unsendable(declared.place, f"{_first(ranked[0])!r} is not a media type")
    offered = {_bare(media_type): media_type for media_type in usable}
    fallbacks: list[_Planner] = []

    def planner_for(media_type: str) -> _Planner:
        return _Planner(declared, method, reader.media(declared, media_type), exact)

    for planner in map(planner_for, usable):
        # Frameworks list JSON for every operation, but read a patch only under its own type,
        # and a file only as multipart.
        may_be_patch = _JSON_PATCH in offered and planner.kinds <= {"array", None}
        if may_be_patch and (patch := planner_for(offered[_JSON_PATCH])).is_json_patch():
            return patch.plan()
        if planner.holds_files_in_json() and "multipart/form-data" in offered:
            continue
        if not planner.is_hand_written:
            return planner.plan()
        fallbacks.append(planner)
    return fallbacks[0].plan()


def _first(media_types: str) -> str:
    """Some documents list several media types under one key."""
    return media_types.split(",")[0].strip()


def _bare(media_type: str) -> str:
    return _first(media_type).split(";")[0].strip().lower()


def _rank(media_type: str) -> int:
    return next(at for at, each in enumerate(_PREFERENCE) if re.match(each, _bare(media_type)))


class _Planner:
    """Plans a body under one media type."""

    def __init__(
        self, declared: RequestBody, method: str, media: Media, exact: ExactSchemas
    ) -> None:
        self._declared, self._method, self._media, self._exact = declared, method, media, exact
        self._schema = exact.without_null(exact.exact(media.schema))
        self._shape = exact.resolved(self._schema)
        self._examples: list[Json] = self._shape.get("examples", [])
        self.kinds = {shape.get("type") for shape in exact.branches(self._schema)}
        self._is_structured = bool(self.kinds & {"object", "array"})
        self._format, self._media_type = self._choose_format()

    @property
    def is_hand_written(self) -> bool:
        """The schema has a structure that we can't write in this media type, so the caller must."""
        is_multipart = self._media_type.startswith("multipart/")
        return self._format in ("text", "binary") and (self._is_structured or is_multipart)

    def holds_files_in_json(self) -> bool:
        fields = members(self._schema, self._exact.definitions).values()
        return self._format == "json" and any(self._is_file(s) for each in fields for s in each)

    def is_json_patch(self) -> bool:
        fields = members(self._shape.get("items", {}), self._exact.definitions)
        return self.kinds == {"array"} and (not fields or "op" in map(str.lower, fields))

    def _choose_format(self) -> tuple[BodyFormat, str]:
        declared, bare = _first(self._media.media_type), _bare(self._media.media_type)
        binary = self._shape.get("format") == "binary"
        if bare == "*/*" and self.kinds == {"string"} and not binary:
            return "text", "*/*"
        if bare in ("*/*", "application/*", "application/*+json"):
            return ("binary", "*/*") if binary else ("json", "application/json")
        if _LINES.match(bare) and self.kinds == {"array"}:
            return "lines", declared
        if bare.endswith(("/json", "+json")):
            return ("binary" if binary else "json"), declared
        if bare in ("multipart/form-data", "multipart/*"):
            return "multipart", "multipart/form-data"
        if bare.startswith("multipart/"):
            return "text", f"{bare}; boundary={_BOUNDARY}"
        if bare == "application/x-www-form-urlencoded":
            return ("form" if self.kinds & {"object", None} else "text"), declared
        if self._is_structured and "yaml" in bare:
            # JSON is YAML too.
            return "json", declared
        is_text = _TEXTUAL.search(bare) or (self._has_fields() and not _BINARY.search(bare))
        if (is_text and not binary) or self._shape.get("format") in ("byte", "base64"):
            return "text", "text/plain" if "*" in bare else declared
        return "binary", declared

    def _has_fields(self) -> bool:
        is_free = ANNOTATIONS.issuperset(self._shape.keys() - {"type", "additionalProperties"})
        return self._is_structured and not is_free

    def plan(self) -> BodyPlan:
        is_flat = self._format in ("json", "form", "multipart") and self._is_flat()
        return self._by_field() if is_flat else self._whole()

    def _body(self, **settings: Any) -> Body:
        return Body(media_type=self._media_type, format=self._format, **settings)

    def _by_field(self) -> BodyPlan:
        shape = self._shape
        inputs = [
            self._field(key, [schema], required=key in shape.get("required", ()))
            for key, schema in shape.get("properties", {}).items()
            if not schema.get("readOnly")
        ]
        body = self._body(required=self._declared.required or self._defaults_to_empty())
        if not inputs and not (body.required and self._format == "json"):
            return BodyPlan()
        rules = {key: shape[key] for key in _RULES if key in shape}
        return BodyPlan(body, inputs, rules, self._examples)

    def _defaults_to_empty(self) -> bool:
        """Many servers answer 415 to a call without a body, though the body is optional."""
        if self._format != "json" or self._declared.required or "json-patch" in self._media_type:
            return False
        if self._method in ("GET", "HEAD", "DELETE") or not self.kinds & {"object", None}:
            return False
        if self._shape.keys().isdisjoint((*_RULES, "required", "minProperties", "enum")):
            return True
        return validator_for(self._schema, self._exact.definitions).is_valid({})

    def _is_flat(self) -> bool:
        shape = self._shape
        if shape.get("type") != "object" or "patternProperties" in shape:
            return False
        if shape.get("maxProperties") == 0 or shape.get("additionalProperties") is False:
            return "anyOf" not in shape
        if "additionalProperties" in shape:
            return False
        # An object whose every field is read-only is flat too, and takes nothing.
        own = shape.get("properties", {}).keys()
        declared = own or self._exact.merger.shallow(self._media.schema).get("properties")
        in_conditions = {"anyOf": [shape, *(shape.get(key, {}) for key in ("then", "else"))]}
        writable = {
            key
            for key, schemas in members(in_conditions, self._exact.definitions).items()
            if not all(schema.get("readOnly") for schema in schemas)
        }
        return bool(declared) and writable <= own and own >= set(shape.get("required", ()))

    def _whole(self) -> BodyPlan:
        body, schema, description = self._body(), self._schema, self._declared.description
        if self._format == "binary":
            schema = _file(self._shape)
        elif self._format == "text" and (self.is_hand_written or None in self.kinds):
            schema, description = self._text_schema(), ""
        elif self._format in ("form", "multipart"):
            body, schema = self._whole_form()
        if description:
            schema = {"description": description, **schema}
        whole = Input("body", "body", schema, self._declared.required or self._format == "binary")
        whole.default = {} if self._defaults_to_empty() else None
        return BodyPlan(body, [whole], {}, self._examples)

    def _whole_form(self) -> tuple[Body, ExactSchema]:
        schema, definitions = self._schema, self._exact.definitions
        fields = members(schema, definitions)
        written = tuple(self._field(key, schemas).argument() for key, schemas in fields.items())
        if any(argument.file for argument in written):
            schema = self._with_files(schema, levels_to_inline(schema, definitions, 4))
        schema = {**self._exact.resolved(schema), "type": "object"}
        if not self.kinds & {"object", None}:
            schema = {k: v for k, v in schema.items() if k in ("type", "description")}
        others = schema.get("additionalProperties", not fields)
        is_open = others in (True, {})
        others_are_files = isinstance(others, dict) and self._is_file(others)
        takes_any_file = self._format == "multipart" and (is_open or others_are_files)
        if takes_any_file:
            schema["additionalProperties"] = _ANY_PART if is_open else self._as_file(others)
            description = schema.get("description", self._declared.description)
            schema["description"] = f"{description} {_FREE_FORM_HINT}".lstrip()
        return self._body(fields=written, takes_any_file=takes_any_file), schema

    def _text_schema(self) -> ExactSchema:
        bare = _bare(self._media_type)
        sentences = [self._shape.get("description", self._declared.description)]
        sentences.append(f"Write it as {bare} text.")
        if bare.startswith("multipart/"):
            sentences.append(f'Use the boundary "{_BOUNDARY}", and end lines with CRLF.')
        if self._has_fields():
            shape = outline(self._media.schema, self._exact.merger, as_xml=bare.endswith("xml"))
            sentences.append(f"Its shape: {shape}")
        examples = self._examples
        if examples and not isinstance(examples[0], str):
            sentences.append(f"Example data, as JSON: {shorten_prose(dumps(examples[0]), 600)}")
        schema: ExactSchema = {"type": "string", "description": " ".join(filter(None, sentences))}
        texts = [example for example in examples if isinstance(example, str)]
        return {**schema, "examples": texts[:1]} if texts else schema

    def _field(self, key: str, schemas: list[ExactSchema], required: bool = False) -> Input:
        if self._format == "json":
            return Input("field", key, schemas[0], required)
        encoding = self._media.encodings.get(key, Encoding(style="plain"))
        schema = self._exact.without_null(schemas[0])
        member = Input("field", key, schema, required, **asdict(encoding))
        if self._format == "multipart" and any(map(self._is_file, schemas)):
            member.file, member.style, member.schema = True, "plain", self._as_file(schema)
        elif not re.fullmatch(r"[\w.+-]+/[\w.+-]+", encoding.media_type or "", re.ASCII):
            member.media_type = None
        return member

    def _is_file(self, schema: ExactSchema) -> bool:
        shapes = (*self._exact.branches(schema), *self._exact.items(schema))
        return any(each.get("format") == "binary" for each in shapes)

    def _as_file(self, schema: ExactSchema) -> ExactSchema:
        if not self._is_file(schema):
            return schema
        whole = self._exact.resolved(schema)
        if whole.get("format") == "binary":
            return _file(whole)
        return map_children(whole, self._as_file)

    def _with_files(self, schema: ExactSchema, levels: int) -> ExactSchema:
        whole = dict(self._exact.resolved(schema))
        if "properties" in whole:
            whole["properties"] = {k: self._as_file(v) for k, v in whole["properties"].items()}
        for key in ("anyOf", "allOf"):
            if key in whole and levels:
                whole[key] = [self._with_files(branch, levels - 1) for branch in whole[key]]
        return whole


def _file(replaced: ExactSchema) -> ExactSchema:
    hint = "A file: give its content as base64 or text."
    return {**FILE, "description": f"{replaced.get('description', '')} {hint}".lstrip()}
