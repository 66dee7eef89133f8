"""Selects the operations, and gathers their tools into the catalog."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import FORMAT, Catalog, Prompt, TokenCheck, Tool, Wait
from ..runtime.catalog.schemas import members, reachable
from ..runtime.server.prompts import PLACEHOLDER
from ..spec.about import read_about, tag_descriptions
from ..spec.document import Document
from ..spec.model import Operation
from .base_paths import check_base_path
from .follow_ups import FollowUp, OperationNames, follow_up_keys, place_of
from .id_sources import find_id_sources
from .names import PROJECT_NAME, name_from_title, name_tools, project_name
from .partial_writes import cannot_merge, record_path, record_reads, with_read
from .replies import Replies
from .tools import ToolBuilder
from .unwritable import unwritable_fields
from .written_back import with_written_back


@dataclass(frozen=True)
class Compiled:
    """The catalog, and the operation behind each tool."""

    catalog: Catalog
    operations: dict[str, Operation]
    """By tool name."""


def compile_document(
    document: Document,
    name: str | None,
    expose_all: bool,
    diagnostics: Diagnostics,
    may_be_empty: bool = False,
) -> Compiled:
    """Raises `RunStoppedError` if there are errors, those from loading included."""
    names, checking = OperationNames(document.operations, diagnostics), None
    if check := document.block.keys.token_check:
        checking = names.find(check.operation, "token_check", document.block.place("token_check"))
    wanted = [
        operation
        for operation in document.operations
        if _is_exposed(operation, expose_all) or operation.keys.internal or operation is checking
    ]
    reads = _follow_up_reads(wanted, names, document)
    records = _record_reads(wanted, document, diagnostics)
    needed = {checking, *reads.values(), *records.values()}
    chosen = {*wanted, *needed}
    selected = [operation for operation in document.operations if operation in chosen]
    builder = ToolBuilder(document, diagnostics)
    built: list[tuple[Tool, Operation]] = []
    for operation, tool_name in zip(selected, name_tools(selected, diagnostics), strict=True):
        if operation.keys.internal and operation.keys.exposed:
            message = f"{operation.route} can't be both exposed and internal"
            diagnostics.error("invalid-value", operation.block.place("internal"), message)
        try:
            tool = builder.build(operation, tool_name, not _is_exposed(operation, expose_all))
            built.append((tool, operation))
        except DiagnosticError as error:
            by_name = operation.keys.exposed or operation.keys.internal or operation in needed
            _report_unsendable(operation, error, bool(by_name), diagnostics)
    if not (built or may_be_empty or diagnostics.failed):
        _report_nothing_exposed(document, diagnostics)
    built = list(_with_follow_ups(built, reads, document, builder.replies, diagnostics))
    built = list(_with_merges(built, records, document, builder.replies, diagnostics))
    built = list(with_written_back(built, builder.exact.definitions))
    _check_rule_is_used("pagination", built, document, diagnostics)
    _check_rule_is_used(
        "wait", [each for each in built if not each[0].read_only], document, diagnostics
    )
    id_sources = find_id_sources(built, builder.replies)
    tools = [
        tool.model_copy(update={"id_sources": tuple(id_sources[tool.name])}) for tool, _ in built
    ]
    tools = _with_etags(tools)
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
        categories=_categories(tools, document),
        public_url=keys.public_url,
        registry_name=keys.registry_name,
        instructions=keys.instructions,
        tool_mode=keys.tool_mode,
        server=max(servers, key=servers.__getitem__, default=""),
        schemes=builder.security.schemes,
        context=tuple(keys.context),
        token_check=_token_check(document, [t for t, op in built if op is checking], diagnostics),
        request_id=keys.request_id,
        prompts=_prompts(document, diagnostics),
        tools=tuple(tools),
        definitions=dict(sorted(definitions.items())),
    )
    check_base_path(document, catalog.server, diagnostics)
    _check_context(catalog, document, diagnostics)
    _check_resources(built, diagnostics)
    diagnostics.stop_on_errors()
    return Compiled(catalog, {tool.name: operation for tool, operation in built})


def default_name(document: Document) -> str:
    given = project_name(document.block.keys.name or "")
    return given if PROJECT_NAME.fullmatch(given) else name_from_title(document.title)


def _categories(tools: list[Tool], document: Document) -> dict[str, str]:
    described = tag_descriptions(document.root)
    names = (tool.category for tool in tools if not tool.internal)
    return {name: described[name] for name in names if described.get(name)}


def _with_etags(tools: list[Tool]) -> list[Tool]:
    """If any tool takes `If-Match`, all show the `ETag` that goes there."""
    headers = (each for tool in tools for each in tool.arguments if each.location == "header")
    if not any(header.key.lower() == "if-match" for header in headers):
        return tools

    def showing_etag(tool: Tool) -> Tool:
        if tool.endpoint is None or "etag" in map(str.lower, tool.endpoint.reply_headers):
            return tool
        shown = {"reply_headers": (*tool.endpoint.reply_headers, "ETag")}
        return tool.model_copy(update={"endpoint": tool.endpoint.model_copy(update=shown)})

    return list(map(showing_etag, tools))


def _is_exposed(operation: Operation, expose_all: bool) -> bool:
    exposed = operation.inherited.exposed
    return not operation.keys.internal and (expose_all if exposed is None else bool(exposed))


def _report_unsendable(
    operation: Operation, error: DiagnosticError, by_name: bool, diagnostics: Diagnostics
) -> None:
    diagnostic = error.diagnostic
    if diagnostic.code == "limit":
        raise error
    if by_name or diagnostic.code not in ("unsendable", "reference"):
        diagnostics.add(replace(diagnostic, message=f"{operation.route}: {diagnostic.message}"))
    else:
        message = f"{operation.route} is skipped: {diagnostic.message}"
        diagnostics.add(replace(diagnostic, severity="warning", message=message))


def _report_nothing_exposed(document: Document, diagnostics: Diagnostics) -> None:
    diagnostics.error(
        "nothing-exposed",
        document.place,
        f"none of its {len(document.operations)} operations becomes a tool",
        "Add `x-mcp: {exposed: true}` to an operation, in the document or an --overlay; "
        "or pass --all; or have `xmcpgen init` draft an overlay.",
    )


def _follow_up_reads(
    operations: list[Operation], names: OperationNames, document: Document
) -> dict[tuple[Operation, str], Operation]:
    """The read that each `wait` and `preview` names."""
    reads, pending = {}, list(operations)
    for operation in pending:
        for key, keys in follow_up_keys(operation):
            if read := names.find(keys.operation, key, place_of(key, operation, document)):
                reads[operation, key] = read
                pending += [] if read in pending else [read]
    return reads


def _with_follow_ups(
    built: list[tuple[Tool, Operation]],
    reads: dict[tuple[Operation, str], Operation],
    document: Document,
    replies: Replies,
    diagnostics: Diagnostics,
) -> Iterator[tuple[Tool, Operation]]:
    tools = {operation: tool for tool, operation in built}
    for tool, operation in built:
        for key, keys in follow_up_keys(operation):
            if (read := reads.get((operation, key))) is None or read not in tools:
                continue  # It has been reported.
            place = place_of(key, operation, document)
            try:
                follow_up = FollowUp(key, (tool, operation), (tools[read], read), replies, place)
                rule = follow_up.compile(keys)
            except DiagnosticError as error:
                diagnostics.add(error.diagnostic)
                continue
            tool = tool.model_copy(update={key: rule})
            if isinstance(rule, Wait) and rule.is_expected:
                # A tool that waits returns the read's last reply, not its own.
                tool = tool.model_copy(update={"reply": replies.outline(read, operation)})
                if tools[read].internal and not tool.internal:
                    subject = tool.name if operation.keys.wait else "a write"
                    message = f"if {subject} runs out of time, a model can't check on the job"
                    diagnostics.warn("hidden-poll", place, message, f"Expose {read.route}.")
        yield tool, operation


def _record_reads(
    operations: list[Operation], document: Document, diagnostics: Diagnostics
) -> dict[Operation, Operation]:
    """The read of each write that merges."""
    reads, found = record_reads(document.operations), {}
    for write in (each for each in operations if each.keys.merge):
        if read := reads.get(record_path(write)):
            found[write] = read
        else:
            diagnostics.add(cannot_merge(write, "needs a GET of the same path").diagnostic)
    return found


def _with_merges(
    built: list[tuple[Tool, Operation]],
    reads: dict[Operation, Operation],
    document: Document,
    replies: Replies,
    diagnostics: Diagnostics,
) -> Iterator[tuple[Tool, Operation]]:
    tools = {operation: tool for tool, operation in built}
    for tool, operation in built:
        if (read := reads.get(operation)) and read in tools:
            try:
                unwritable = unwritable_fields(operation, read, document.reader, replies)
                tool = with_read(tool, operation, tools[read], unwritable)
            except DiagnosticError as error:
                diagnostics.add(error.diagnostic)
        yield tool, operation


def _check_rule_is_used(
    key: str, built: list[tuple[Tool, Operation]], document: Document, diagnostics: Diagnostics
) -> None:
    heirs: dict[int, list[tuple[Tool, Operation]]] = {}
    for tool, operation in built:
        if rule := getattr(operation.inherited, key):
            heirs.setdefault(id(rule), []).append((tool, operation))
    for pairs in heirs.values():
        if not diagnostics.failed and not any(getattr(tool, key) for tool, _ in pairs):
            place = place_of(key, pairs[0][1], document)
            remedy = "Check the names in it. On an operation, the rule says why it doesn't fit."
            diagnostics.warn("no-effect", place, f"this `{key}` fits none of the tools", remedy)


def _token_check(
    document: Document, tools: list[Tool], diagnostics: Diagnostics
) -> TokenCheck | None:
    check = document.block.keys.token_check
    if check is None or not tools:
        return None
    if not tools[0].is_plain_read or tools[0].exact_schema.get("required"):
        message = "`token_check` must name a read that has no required arguments or confirmation"
        diagnostics.error("invalid-value", document.block.place("token_check"), message)
    if tools[0].endpoint and not tools[0].endpoint.security:
        message = "`token_check` names a read on another host that takes no credential"
        diagnostics.error("invalid-value", document.block.place("token_check"), message)
    return TokenCheck(tool=tools[0].name, scopes_field=check.scopes_field)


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


def _check_resources(built: list[tuple[Tool, Operation]], diagnostics: Diagnostics) -> None:
    owners: dict[str, Tool] = {}
    for tool, operation in built:
        if tool.resource:
            other = owners.setdefault(PLACEHOLDER.sub("{}", tool.resource), tool)
            if other is not tool:
                message = f"{tool.name} and {other.name} are served at the same resource URI"
                diagnostics.error("name-clash", operation.block.place("resource"), message)
