"""Makes one tool from one operation."""

from __future__ import annotations

import re

from ..diagnostics import Diagnostics
from ..runtime.catalog.listing import MAX_DESCRIPTION, framing
from ..runtime.catalog.model import (
    Body,
    Endpoint,
    Json,
    Location,
    Merge,
    Success,
    Tool,
    UncheckedCalls,
)
from ..runtime.catalog.portable import publish, shorten_prose
from ..runtime.catalog.schemas import ANNOTATIONS, NESTING, branches, map_children, members
from ..spec.document import Document
from ..spec.model import ANY_METHOD, Operation
from ..spec.passwords import PasswordFields
from .arguments import customise, find_input, join_inputs
from .base64_fields import Base64Fields, with_format_of_prose
from .bodies import BodyPlan, plan_body
from .built_tools import BuiltTool
from .conditions import add_conditions
from .effects import is_read, issues_credential
from .exact import ExactSchema, ExactSchemas
from .examples import example_arguments, with_example
from .inputs import Input, name_inputs, unsendable
from .overrides import Overrides
from .paging import compile_paging
from .parameters import DeclaredRequest, declared_request, parameter_inputs
from .partial_writes import PartialSchemas, cannot_merge, record_schema
from .replies import CORRECT_THE_REPLY, Replies
from .reply_outlines import output_schema
from .risk import judge_write
from .security import Security
from .shapes import Shape
from .words import name_words

_MIN_DESCRIPTION = 200


class ToolBuilder:
    """Builds the tools of one document, which share definitions and schemes."""

    def __init__(self, document: Document, diagnostics: Diagnostics) -> None:
        self._reader, self._diagnostics = document.reader, diagnostics
        self._unchecked_calls = document.block.keys.unchecked_calls
        self.exact = ExactSchemas(document.reader.schemas, diagnostics)
        self.security = Security(document, diagnostics)
        self.replies = Replies(document.reader)
        self._partial = PartialSchemas(self.exact, document.reader.schemas)
        self._base64 = Base64Fields(document.reader.schemas)
        self._passwords = PasswordFields(document.reader)

    def build(self, operation: Operation, name: str, internal: bool) -> BuiltTool:
        keys, inherited, reply = operation.keys, operation.inherited, self.replies.of(operation)
        read_only = is_read(operation)
        request, plan = self._request(operation)
        record, merge = record_schema(plan, self.exact), None
        if keys.merge:
            if read_only or record is None:
                raise cannot_merge(operation, "needs a write whose body is one JSON object")
            merge = Merge(body=_without_prose(record))  # The read is added once it is built too.
        endpoint, schema, example = self._endpoint(operation, request, plan, read_only)
        published, cut = publish(schema, self.exact.definitions)
        confirmed = keys.requires_confirmation
        if confirmed is None and not keys.confirm_when:
            confirmed = operation.method == "DELETE" or operation.consequential
        title = keys.title or shorten_prose(_one_line(operation.summary), 100) or operation.route
        issues = bool(keys.exposed) and not read_only and issues_credential(operation)
        brief = self._brief(operation, reply.shape)
        tool = Tool(
            name=name,
            title=_one_line(title),
            description=keys.description or _description(operation, name),
            category=operation.category,
            read_only=read_only,
            destructive=not read_only and keys.destructive is not False,
            idempotent=read_only or operation.method in ("PUT", "DELETE"),
            requires_confirmation=bool(confirmed),
            merge=merge,
            mask=self._mask(operation, reply.shape, issues),
            issues_credential=issues,
            unmasked=keys.mask == [],
            intent_examples=tuple(dict.fromkeys(keys.intent_examples)),
            since_version=keys.since_version,
            deprecated=operation.deprecated,
            aliases=tuple(alias for alias in dict.fromkeys(keys.aliases) if alias != name),
            scopes=tuple(keys.scopes or ["read" if read_only else "write"]),
            internal=internal,
            listed=bool(inherited.listed),
            select=bool(inherited.select),
            brief=tuple(brief) if isinstance(brief, list) else bool(brief),
            base64_fields=self._base64.of(reply.shape.schema),
            loose=inherited.validation == "loose",
            timeout=inherited.timeout,
            resource=keys.resource,
            endpoint=endpoint,
            input_schema=with_example(published, example),
            # Where the published schema is cut, `describe_tool` needs the rest of the prose.
            exact_schema=schema if cut else _without_prose(schema),
            argument_rule=published.get("description", ""),
            output_schema=output_schema(reply.shape) if inherited.output_schema else None,
            reply=reply.outline(operation),
        )
        built = BuiltTool(tool, operation, reply, record, self.exact.definitions)
        is_decided = confirmed or keys.requires_confirmation is not None
        if keys.confirm_when:
            add_conditions(built, keys.confirm_when)
        elif not (keys.exposed or internal or read_only or is_decided):
            # Only `--all` or inheritance exposes this write, so nobody has looked at it.
            judged = judge_write(built)
            destructive = not judged.only_adds if keys.destructive is None else keys.destructive
            built.update(requires_confirmation=judged.asks, destructive=destructive)
            add_conditions(built, judged.confirm_when)
        built.update(pagination=compile_paging(built))
        self._check(built.tool, operation)
        return built

    def _brief(self, operation: Operation, reply: Shape) -> bool | list[str] | None:
        if isinstance(listed := operation.keys.brief, list):
            inner = [each for each in reply.fields.values() if each.is_record or each.items]
            for path in listed:
                self._check_in_reply(operation, "brief", path, reply, *inner)
        return operation.inherited.brief

    def _check_in_reply(self, operation: Operation, key: str, path: str, *places: Shape) -> None:
        may_have = (each.may_have(path, through_lists=True) for each in places)
        # With `wait`, the result is another operation's reply.
        if not operation.keys.wait and not any(may_have):
            message = f'{operation.route}: `{key}` names "{path}", which is not in the reply'
            place = operation.block.place(key)
            self._diagnostics.warn("no-effect", place, message, CORRECT_THE_REPLY)

    def _mask(self, operation: Operation, reply: Shape, issues_credential: bool) -> tuple[str, ...]:
        listed = operation.keys.mask
        if listed == []:
            return ()
        for path in listed or ():
            if re.search(r"^\$\.|\[\d*\*?\]|(^|\.)\*\*(\.\*\*|$)", path):
                advice = "write a path as items.token, which passes through lists"
                self._invalid(operation, "mask", f'`mask` has "{path}"; {advice}')
            else:
                self._check_in_reply(operation, "mask", path, reply)
        passwords = () if issues_credential else self._passwords.of(operation)
        return tuple(dict.fromkeys([*(listed or ()), *passwords]))

    def _endpoint(
        self, operation: Operation, request: DeclaredRequest, plan: BodyPlan, read_only: bool
    ) -> tuple[Endpoint, ExactSchema, dict[str, Json]]:
        """The endpoint, the schema of its arguments, and an example of those for the body."""
        reply, definitions = self.replies.of(operation), self.exact.definitions
        parameters = parameter_inputs(operation, request, self.exact, self._diagnostics)
        for each in (*parameters, *plan.inputs):
            each.schema = with_format_of_prose(each.schema, each.schema.get("description", ""))
        if operation.keys.merge:
            plan = self._partial.plan(plan)
            for each in (each for each in parameters if each.key.lower() == "if-match"):
                each.required = False  # The read gives it.
        inputs: list[Input] = []
        credentials: list[Input] = []
        for each in (*parameters, *plan.inputs):
            (credentials if self.security.is_credential(each, operation) else inputs).append(each)
        access = self.security.access(operation, credentials)
        name_inputs(inputs)
        declared, inputs = inputs, customise(operation, inputs, definitions, self._diagnostics)
        withheld = [*credentials, *(each for each in declared if each not in inputs)]
        success = operation.inherited.success
        endpoint = Endpoint(
            method=operation.method,
            path=request.path,
            query=request.query,
            server=self._reader.server(operation),
            accept=reply.accept,
            arguments=tuple(each.argument() for each in inputs),
            closed_query_keys=self._closed_query_keys(inputs, withheld),
            body=plan.body,
            unchecked=self._unchecked(operation, withheld) if self._unchecked_calls else None,
            **access,
            success=Success(field=success.field, values=tuple(success.values)) if success else None,
            idempotency_key=self._idempotency_key(operation, inputs),
            reply_headers=reply.headers,
            redirect_outcomes=reply.redirect_outcomes(read_only),
        )
        schema = join_inputs(inputs, _always_sent(plan.body, inputs), plan.rules, definitions)
        return endpoint, schema, example_arguments(plan.examples, inputs, definitions)

    def _request(self, operation: Operation) -> tuple[DeclaredRequest, BodyPlan]:
        if operation.method == ANY_METHOD:
            remedy = "With an overlay, copy it under each method that you need."
            raise unsendable(operation.node, "the document names no method for it", remedy)
        reader = self._reader
        request = declared_request(operation, reader)
        Overrides(operation, request, reader).apply()
        for lost in reader.lost_parameters.get(operation, ()):
            message = f"{operation.route} is offered without a parameter: {lost.message}"
            self._diagnostics.warn("unsendable", lost.place, message, lost.remedy)
        if request.body is None:
            return request, BodyPlan()
        return request, plan_body(request.body, operation.method, reader, self.exact)

    def _closed_query_keys(self, inputs: list[Input], withheld: list[Input]) -> tuple[str, ...]:
        """Empty unless an object in the query lets callers choose keys."""
        definitions = self.exact.definitions
        in_query = (each for each in inputs if each.location in ("query", "querystring"))
        shapes = (shape for each in in_query for shape in branches(each.schema, definitions))
        if not any("object" in shape.get("type", "object") for shape in shapes):
            return ()
        return tuple(key for location, key in self._hidden_keys(withheld) if location == "query")

    def _unchecked(self, operation: Operation, withheld: list[Input]) -> UncheckedCalls:
        pointer = tuple(map(str, operation.pointer))
        return UncheckedCalls(hidden=self._hidden_keys(withheld), pointer=pointer)

    def _hidden_keys(self, withheld: list[Input]) -> tuple[tuple[Location, str], ...]:
        keys: set[tuple[Location, str]] = {("query", key) for key in self.security.query_keys()}
        for each in withheld:
            spreads = each.location == "query" and each.style == "form"
            inner = members(each.schema, self.exact.definitions) if spreads else {}
            keys.update((each.location, key) for key in (each.key, *inner))
        return tuple(sorted(keys))

    def _idempotency_key(self, operation: Operation, inputs: list[Input]) -> str | None:
        if (named := operation.keys.idempotency_key) is None:
            return None
        if (argument := find_input(inputs, named)) and not argument.fixed:
            return argument.name
        self._invalid(operation, "idempotency_key", f'"{named}" is none of its arguments')
        return None

    def _check(self, tool: Tool, operation: Operation) -> None:
        if sum(map(len, framing(tool))) > MAX_DESCRIPTION - _MIN_DESCRIPTION:
            reason = (
                f"its intent examples don't fit in a description of {MAX_DESCRIPTION} characters"
            )
            self._invalid(operation, "intent_examples", reason)
        if operation.keys.read_only and operation.keys.destructive:
            self._invalid(operation, "destructive", "it can't be both read-only and destructive")
        if tool.resource and (fault := _resource_fault(tool, tool.resource)):
            self._invalid(operation, "resource", fault)

    def _invalid(self, operation: Operation, key: str, reason: str) -> None:
        place = operation.block.place(key)
        self._diagnostics.error("invalid-value", place, f"{operation.route}: {reason}")


def _always_sent(body: Body | None, inputs: list[Input]) -> bool:
    fixed_field = any(each.fixed and each.location == "field" for each in inputs)
    return body is not None and (body.required or fixed_field)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _description(operation: Operation, name: str) -> str:
    summary = operation.summary or operation.path_summary
    details = operation.description
    if not summary and not details:
        # A name that is made from the route says less than the route does.
        is_named = operation.keys.tool_name or operation.operation_id
        from_name = f"{' '.join(name_words(name)).capitalize()}." if is_named else operation.route
        return operation.path_description or from_name
    if details.lower().startswith(summary.lower().rstrip(".")):
        return details
    return f"{summary}\n\n{details}".strip()


def _without_prose(schema: ExactSchema) -> ExactSchema:
    bare = {key: v for key, v in schema.items() if key not in ANNOTATIONS or key == "default"}
    return bare if NESTING.isdisjoint(bare) else map_children(bare, _without_prose)


def _resource_fault(tool: Tool, uri: str) -> str | None:
    if not tool.is_plain_read or tool.internal:
        return "only an exposed read that needs no confirmation can be a resource"
    name = r"[A-Za-z0-9_]+"
    text = r"[^\s{}?<>\"]"
    pattern = rf"[a-z][a-z0-9+.-]*:({text}|\{{{name}\}}(?!\{{[^?]))+(\{{\?{name}(,{name})*\}})?"
    if not re.fullmatch(pattern, uri):
        return f"{uri} is not a URI such as acme://orders/{{id}} or acme://orders{{?status}}"
    variables = [v for each in re.findall(r"\{\??([^}]*)\}", uri) for v in each.split(",")]
    if len(set(variables)) < len(variables):
        return "its resource names an argument twice"
    if unknown := set(variables) - tool.exact_schema["properties"].keys():
        return f'its resource names "{min(unknown)}", which is none of its arguments'
    if missing := set(tool.exact_schema.get("required", ())) - set(variables):
        return f'its resource has no place for the required argument "{min(missing)}"'
    return None
