"""Selects the operations, and gathers their tools into the catalog."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import FORMAT, Catalog, Prompt, TokenCheck, Tool
from ..runtime.catalog.schemas import members, reachable
from ..runtime.server.prompts import PLACEHOLDER
from ..runtime.upstream.addresses import base_path
from ..spec.document import Document, read_about, tag_descriptions
from ..spec.extension import PreviewKeys, WaitKeys
from ..spec.model import Operation
from .built_tools import BuiltTool
from .follow_ups import FollowUp, OperationNames, follow_up_keys, place_of
from .id_sources import add_id_sources
from .names import PROJECT_NAME, name_from_title, name_tools, project_name
from .partial_writes import add_merge, cannot_merge, record_path
from .replies import Replies
from .tools import ToolBuilder
from .written_back import add_written_back


@dataclass(frozen=True)
class Compiled:
    """The catalog, and the operation behind each tool."""

    catalog: Catalog
    built: list[BuiltTool]
    replies: Replies

    @cached_property
    def operations(self) -> dict[str, Operation]:
        """By tool name."""
        return {each.tool.name: each.operation for each in self.built}


def compile_document(
    document: Document,
    name: str | None,
    expose_all: bool,
    diagnostics: Diagnostics,
    may_be_empty: bool = False,
) -> Compiled:
    """Raises `RunStoppedError` if there are errors, those from loading included."""
    linker, checking = _Linker(document, diagnostics), None
    if check := document.block.keys.token_check:
        place = document.block.place("token_check")
        checking = linker.names.find(check.operation, "token_check", place)
    built, builder = linker.build(expose_all, checking), linker.builder
    if not (built or may_be_empty or diagnostics.failed):
        _report_nothing_exposed(document, diagnostics)
    tools = [each.tool for each in built.values()]
    described = tag_descriptions(document.root)
    categories = (tool.category for tool in tools if not tool.internal)
    schemas = [*(tool.exact_schema for tool in tools), *(t.merge.body for t in tools if t.merge)]
    definitions = reachable(schemas, builder.exact.definitions)
    keys = document.block.keys
    servers = Counter(tool.endpoint.server for tool in tools if tool.endpoint)
    catalog = Catalog(
        format=FORMAT,
        name=name or default_name(document),
        title=" ".join(document.title.split()) or "API",
        version=document.version or "0",
        about=read_about(document.root),
        categories={each: described[each] for each in categories if described.get(each)},
        public_url=keys.public_url,
        registry_name=keys.registry_name,
        instructions=keys.instructions,
        tool_mode=keys.tool_mode,
        server=max(servers, key=servers.__getitem__, default=""),
        schemes=builder.security.schemes,
        context=tuple(keys.context),
        token_check=_token_check(document, built.get(checking) if checking else None, diagnostics),
        request_id=keys.request_id,
        prompts=_prompts(document, diagnostics),
        tools=tuple(tools),
        definitions=dict(sorted(definitions.items())),
    )
    _check_base_path(document, catalog.server, diagnostics)
    _check_context(catalog, document, diagnostics)
    linker.check_resources()
    diagnostics.stop_on_errors()
    return Compiled(catalog, list(built.values()), builder.replies)


@dataclass(frozen=True)
class _Link:
    """The read that an operation's `wait`, `preview` or `merge` uses."""

    key: str
    operation: Operation
    read: Operation
    keys: WaitKeys | PreviewKeys | None = None
    """None for `merge`."""


class _Linker:
    """Builds the tools, then completes each with what it takes from the others."""

    def __init__(self, document: Document, diagnostics: Diagnostics) -> None:
        self._document, self._diagnostics = document, diagnostics
        self.names = OperationNames(document.operations, diagnostics)
        self.builder = ToolBuilder(document, diagnostics)
        self._tools: dict[Operation, BuiltTool] = {}

    def build(self, expose_all: bool, checking: Operation | None) -> dict[Operation, BuiltTool]:
        operations, tools = self._document.operations, self._tools
        exposed = {each for each in operations if _is_exposed(each, expose_all)}
        wanted = [op for op in operations if op in exposed or op.keys.internal or op is checking]
        links = [*self._follow_ups(wanted), *self._merges(wanted)]
        needed = {checking, *(link.read for link in links)}
        chosen = {*wanted, *needed}
        selected = [each for each in operations if each in chosen]
        for each, name in zip(selected, name_tools(selected, self._diagnostics), strict=True):
            self._add(each, name, internal=each not in exposed, is_needed=each in needed)
        for link in links:
            if link.operation in tools and link.read in tools:  # Else it has been reported.
                self._complete(link)
        add_written_back(tools.values())
        add_id_sources(tools.values())
        _add_etags(tools.values())
        self._check_rule_is_used("pagination", list(tools))
        self._check_rule_is_used("wait", [op for op in tools if not tools[op].tool.read_only])
        return tools

    def _add(self, operation: Operation, name: str, internal: bool, is_needed: bool) -> None:
        keys = operation.keys
        if keys.internal and keys.exposed:
            message = f"{operation.route} can't be both exposed and internal"
            self._diagnostics.error("invalid-value", operation.block.place("internal"), message)
        try:
            self._tools[operation] = self.builder.build(operation, name, internal)
        except DiagnosticError as error:
            found, by_name = error.diagnostic, keys.exposed or keys.internal or is_needed
            if found.code == "limit":
                raise
            if by_name or found.code not in ("unsendable", "reference"):
                self._diagnostics.add(replace(found, message=f"{operation.route}: {error}"))
            else:
                message = f"{operation.route} is skipped: {error}"
                self._diagnostics.add(replace(found, severity="warning", message=message))

    def _follow_ups(self, wanted: list[Operation]) -> Iterator[_Link]:
        pending = list(wanted)
        for operation in pending:
            for key, keys in follow_up_keys(operation):
                place = place_of(key, operation, self._document)
                if read := self.names.find(keys.operation, key, place):
                    yield _Link(key, operation, read, keys)
                    pending += [] if read in pending else [read]

    def _merges(self, wanted: list[Operation]) -> Iterator[_Link]:
        reads = {record_path(op): op for op in self._document.operations if op.method == "GET"}
        for write in (each for each in wanted if each.keys.merge):
            if read := reads.get(record_path(write)):
                yield _Link("merge", write, read)
            else:
                error = cannot_merge(write, "needs a GET of the same path")
                self._diagnostics.add(error.diagnostic)

    def _complete(self, link: _Link) -> None:
        call, read = self._tools[link.operation], self._tools[link.read]
        try:
            if link.keys is None:
                add_merge(call, read, self._document.reader)
            else:
                place = place_of(link.key, link.operation, self._document)
                FollowUp(link.key, call, read, place).add(link.keys, self._diagnostics)
        except DiagnosticError as error:
            self._diagnostics.add(error.diagnostic)

    def _check_rule_is_used(self, key: str, operations: list[Operation]) -> None:
        heirs: dict[int, list[Operation]] = {}
        for operation in operations:
            if rule := getattr(operation.inherited, key):
                heirs.setdefault(id(rule), []).append(operation)
        for group in () if self._diagnostics.failed else heirs.values():
            if not any(getattr(self._tools[each].tool, key) for each in group):
                place = place_of(key, group[0], self._document)
                message = f"this `{key}` fits none of the tools"
                remedy = "Check the names in it. On an operation, the rule says why it doesn't fit."
                self._diagnostics.warn("no-effect", place, message, remedy)

    def check_resources(self) -> None:
        owners: dict[str, Tool] = {}
        for operation, built in self._tools.items():
            tool = built.tool
            if tool.resource:
                other = owners.setdefault(PLACEHOLDER.sub("{}", tool.resource), tool)
                if other is not tool:
                    message = f"{tool.name} and {other.name} are served at the same resource URI"
                    place = operation.block.place("resource")
                    self._diagnostics.error("name-clash", place, message)


def default_name(document: Document) -> str:
    given = project_name(document.block.keys.name or "")
    return given if PROJECT_NAME.fullmatch(given) else name_from_title(document.title)


def _add_etags(tools: Collection[BuiltTool]) -> None:
    """If any tool takes `If-Match`, all show the `ETag` that goes there."""
    headers = (a for each in tools for a in each.tool.arguments if a.location == "header")
    if any(header.key.lower() == "if-match" for header in headers):
        for each in tools:
            if "etag" not in map(str.lower, each.endpoint.reply_headers):
                shown = {"reply_headers": (*each.endpoint.reply_headers, "ETag")}
                each.update(endpoint=each.endpoint.model_copy(update=shown))


def _is_exposed(operation: Operation, expose_all: bool) -> bool:
    exposed = operation.inherited.exposed
    return not operation.keys.internal and (expose_all if exposed is None else bool(exposed))


def _report_nothing_exposed(document: Document, diagnostics: Diagnostics) -> None:
    diagnostics.error(
        "nothing-exposed",
        document.place,
        f"none of its {len(document.operations)} operations becomes a tool",
        "Add `x-mcp: {exposed: true}` to an operation, in the document or an --overlay; "
        "or pass --all; or have `xmcpgen init` draft an overlay.",
    )


def _token_check(
    document: Document, read: BuiltTool | None, diagnostics: Diagnostics
) -> TokenCheck | None:
    check = document.block.keys.token_check
    if check is None or read is None:
        return None
    if not read.tool.is_plain_read or read.required:
        message = "`token_check` must name a read that has no required arguments or confirmation"
        diagnostics.error("invalid-value", document.block.place("token_check"), message)
    if not read.endpoint.security:
        message = "`token_check` names a read on another host that takes no credential"
        diagnostics.error("invalid-value", document.block.place("token_check"), message)
    return TokenCheck(tool=read.tool.name, scopes_field=check.scopes_field)


def _prompts(document: Document, diagnostics: Diagnostics) -> tuple[Prompt, ...]:
    prompts: dict[str, Prompt] = {}
    place = document.block.place("prompts")
    for keys in document.block.keys.prompts:
        declared = {argument.name for argument in keys.arguments}
        if keys.name in prompts:
            diagnostics.error("name-clash", place, f'two prompts are named "{keys.name}"')
        if unused := declared - set(PLACEHOLDER.findall(keys.text)):
            message = f'the prompt "{keys.name}" never uses its argument "{min(unused)}"'
            diagnostics.error(
                "invalid-value", place, message, f"Write {{{min(unused)}}} in `text`."
            )
        description = keys.description or keys.title or keys.name
        prompts[keys.name] = Prompt(**{**keys.model_dump(), "description": description})
    return tuple(prompts.values())


def _check_context(catalog: Catalog, document: Document, diagnostics: Diagnostics) -> None:
    """A misspelt name would pin nothing, and leave every tenant's data open."""
    if not catalog.context or diagnostics.failed:
        return
    known = {name for t in catalog.tools for each in t.arguments for name in (each.name, each.key)}
    for tool in catalog.tools:
        for schema in tool.exact_schema["properties"].values():
            known.update(members(schema, catalog.definitions))
    for name in catalog.context:
        if name not in known:
            message = f'`context` names "{name}", which no tool takes'
            diagnostics.error("invalid-value", document.block.place("context"), message)


def _check_base_path(document: Document, server: str, diagnostics: Diagnostics) -> None:
    """Notices a server URL that ends as the paths begin, such as `/v1` and `/v1/pets`."""
    segments = [each for each in base_path(server).split("/") if each]
    for start in range(len(segments)):
        repeated = "/" + "/".join(segments[start:])
        repeating = [
            each for each in document.operations if f"{each.path}/".startswith(f"{repeated}/")
        ]
        if 2 * len(repeating) > len(document.operations):
            diagnostics.warn(
                "base-path",
                repeating[0].node,
                f"the server's URL ends in {repeated}, which the paths repeat, "
                f"so requests go to {server}{repeating[0].path}",
                f"If that is wrong, take {repeated} off the server's URL in an overlay, "
                "or set BASE_URL without it.",
            )
            return
