"""An operation's body: its media type, and the arguments that fill it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Body, BodyFormat
from ..runtime.catalog.schemas import ANNOTATIONS, CONDITIONS, branches, map_children, members
from ..spec.model import Encoding, Media, RequestBody
from ..spec.openapi3 import OpenApi3
from .exact import ExactSchemas
from .inlining import levels_to_inline
from .inputs import Input, unsendable
from .stages import ExactSchema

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
_LINES = re.compile(r"application/(x-)?(ndjson|jsonl|jsonlines)$")
_RULES = (*CONDITIONS, "anyOf", "allOf", "dependentRequired", "dependentSchemas")


@dataclass
class BodyPlan:
    """How a body is sent, and the inputs that fill it."""

    body: Body | None = None
    inputs: list[Input] = field(default_factory=list)
    rules: ExactSchema = field(default_factory=dict)
    """What the schema says about several fields together, by their keys."""


def plan_body(declared: RequestBody, reader: OpenApi3, exact: ExactSchemas) -> BodyPlan:
    errors: list[DiagnosticError] = []
    ranked = sorted(declared.content, key=_rank)
    for media_type in ranked:
        try:
            planner = _Planner(declared, reader.media(declared, media_type), exact)
            # Frameworks list JSON for every operation, but a file can only go as multipart.
            if not (planner.holds_files_in_json() and "multipart/form-data" in map(_bare, ranked)):
                return planner.plan()
        except DiagnosticError as error:
            if error.diagnostic.code != "unsendable":
                raise
            errors.append(error)
    raise errors[0]


def _bare(media_type: str) -> str:
    return re.split("[;,]", media_type)[0].strip().lower()


def _rank(media_type: str) -> int:
    return next(at for at, each in enumerate(_PREFERENCE) if re.match(each, _bare(media_type)))


class _Planner:
    def __init__(self, declared: RequestBody, media: Media, exact: ExactSchemas) -> None:
        self._declared, self._media, self._exact = declared, media, exact
        self._schema = exact.without_null(exact.exact(media.schema))
        self._shape = exact.resolved(self._schema)
        self._format, self._media_type = self._choose_format()

    def holds_files_in_json(self) -> bool:
        fields = members(self._schema, self._exact.definitions).values()
        return self._format == "json" and any(self._is_file(s) for each in fields for s in each)

    def _choose_format(self) -> tuple[BodyFormat, str]:
        declared, bare = self._media.media_type.split(",")[0].strip(), _bare(self._media.media_type)
        kinds = {each.get("type") for each in branches(self._schema, self._exact.definitions)}
        binary, structured = self._shape.get("format") == "binary", kinds & {"object", "array"}
        free = ANNOTATIONS.issuperset(self._shape.keys() - {"type", "additionalProperties"})
        if not re.fullmatch(r"[\w.+*-]+/[\w.+*-]+(\s*;[ -~]*)?", declared, re.ASCII):
            raise unsendable(self._declared.place, f"{declared!r} is not a media type")
        if bare in ("*/*", "application/*", "application/*+json"):
            return ("binary", "*/*") if binary else ("json", "application/json")
        if _LINES.match(bare) and kinds == {"array"}:
            return "lines", declared
        if bare.endswith(("/json", "+json")):
            return ("binary" if binary else "json"), declared
        if bare in ("application/x-www-form-urlencoded", "multipart/form-data"):
            if "object" in kinds or None in kinds:
                return ("multipart", bare) if bare.startswith("multipart") else ("form", declared)
            if kinds == {"string"} and not bare.startswith("multipart"):
                return "text", declared
        elif structured and "yaml" in bare:
            # JSON is YAML too.
            return "json", declared
        elif not bare.startswith("multipart/") and (not structured or (free and "xml" not in bare)):
            textual = re.search(r"^text/|xml$|yaml$|graphql$|sql$|sdp$|jwt$", bare) and not binary
            if textual or self._shape.get("format") in ("byte", "base64"):
                self._schema = {"type": "string"} if structured or None in kinds else self._schema
                return "text", "text/plain" if "*" in bare else declared
            return "binary", declared
        reason = f"its body is {' or '.join(sorted(map(str, kinds)))} data, written as {bare}"
        remedy = "Offer JSON too, or make the schema a string that callers write themselves."
        raise unsendable(self._declared.place, reason, remedy)

    def plan(self) -> BodyPlan:
        required, shape = self._declared.required, self._shape
        body = Body(media_type=self._media_type, format=self._format, required=required)
        if self._format not in ("json", "form", "multipart") or not self._is_flat():
            return self._whole(body)
        inputs = [self._field(key, [schema]) for key, schema in shape.get("properties", {}).items()]
        for each in inputs:
            each.required = each.key in shape.get("required", ())
        if not inputs and not (required and self._format == "json"):
            return BodyPlan()
        return BodyPlan(body, inputs, {key: shape[key] for key in _RULES if key in shape})

    def _is_flat(self) -> bool:
        shape = self._shape
        if shape.get("type") != "object" or "patternProperties" in shape:
            return False
        if shape.get("maxProperties") == 0 or shape.get("additionalProperties") is False:
            return "anyOf" not in shape
        if "additionalProperties" in shape:
            return False
        # An object whose every field is read-only has `properties` left empty, and takes nothing.
        declared = shape.get("properties") or self._exact.merger.shallow(self._media.schema).get(
            "properties"
        )
        own = shape.get("properties", {}).keys()
        in_conditions = {"anyOf": [shape, *(shape.get(key, {}) for key in ("then", "else"))]}
        everywhere = members(in_conditions, self._exact.definitions).keys()
        return bool(declared) and everywhere <= own and own >= set(shape.get("required", ()))

    def _whole(self, body: Body) -> BodyPlan:
        schema = self._schema
        if self._format == "binary":
            schema = _file(self._shape)
        elif self._format in ("form", "multipart"):
            fields = members(schema, self._exact.definitions)
            written = tuple(self._field(key, each).argument() for key, each in fields.items())
            body = body.model_copy(update={"fields": written})
            if any(each.file for each in written):
                levels = levels_to_inline(schema, self._exact.definitions, 4)
                schema = self._with_files(schema, levels)
            schema = {**self._exact.resolved(schema), "type": "object"}
        if description := self._declared.description:
            schema = {"description": description, **schema}
        whole = Input("body", "body", schema, body.required or self._format == "binary")
        return BodyPlan(body.model_copy(update={"required": False}), [whole])

    def _field(self, key: str, schemas: list[ExactSchema]) -> Input:
        if self._format == "json":
            return Input("field", key, schemas[0])
        encoding = self._media.encodings.get(key, Encoding())
        schema = self._exact.without_null(schemas[0])
        member = Input("field", key, schema, style="plain", media_type=encoding.media_type)
        if encoding.style:
            member.style, member.explode = encoding.style, encoding.explode
            member.reserved = encoding.reserved
        elif "json" in (encoding.media_type or ""):
            member.style = "json"
        if self._format == "multipart" and any(map(self._is_file, schemas)):
            member.file, member.style, member.schema = True, "plain", self._as_file(schema)
        elif not re.fullmatch(r"[\w.+-]+/[\w.+-]+", encoding.media_type or "", re.ASCII):
            member.media_type = None
        return member

    def _is_file(self, schema: ExactSchema) -> bool:
        definitions = self._exact.definitions
        shapes = branches(schema, definitions)
        shapes += [item for each in shapes for item in branches(each.get("items", {}), definitions)]
        return any(each.get("format") == "binary" for each in shapes)

    def _as_file(self, schema: ExactSchema) -> ExactSchema:
        if not self._is_file(schema):
            return schema
        whole = self._exact.resolved(schema)
        return (
            _file(whole) if whole.get("format") == "binary" else map_children(whole, self._as_file)
        )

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
