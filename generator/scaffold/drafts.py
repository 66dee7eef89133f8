"""Drafts an `x-mcp` block for each operation of a vendor's document."""

from __future__ import annotations

from collections.abc import Sequence

from ..compiler.built_tools import BuiltTool
from ..compiler.effects import issues_credential, reads_only
from ..compiler.names import derived_name
from ..compiler.risk import judge_write
from ..compiler.tools import ToolBuilder
from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import TOOL_NAME, Json
from ..spec.document import Document
from ..spec.hints import CARRIED_KEYS, foreign_keys, operation_mark
from ..spec.model import Operation
from .arguments import HiddenArguments
from .categories import draft_categories
from .envelopes import Envelope
from .follow_ups import draft_merges, draft_previews, draft_waits
from .guesses import Draft, Guess
from .names import draft_names
from .paging import draft_paging
from .reads import post_reads
from .secrets import Secrets


def draft_blocks(
    document: Document,
    operations: Sequence[Operation],
    writes: bool,
    envelope: Envelope | None,
    on_root: bool = True,
) -> tuple[dict[str, Guess], list[tuple[str, list[Draft]]]]:
    """The root's rules as YAML, and each category with the drafts of its operations.

    `operations` may be any of the document's. Without `on_root`, each gets its whole rules.
    """
    drafter = _Drafter(document, writes)
    names = _names(document, operations)
    blocks = {operation: drafter.block(operation, names[operation]) for operation in operations}
    for operation in blocks.keys() & (envelope.exceptions if envelope else ()):
        blocks[operation]["success"] = Guess(False, "its reply has no envelope")
    root = {}
    for key, (shared, own) in {
        "pagination": draft_paging(drafter.tools, on_root),
        "wait": draft_waits(drafter.tools, on_root),
        "merge": (None, draft_merges(drafter.tools)),
        "preview": (None, draft_previews(drafter.tools)),
    }.items():
        if shared:
            root[key] = shared.written()
        for built, guess in own.items():
            blocks[built.operation][key] = guess
    for operation, guess in draft_categories(operations).items():
        blocks[operation]["category"] = guess
    groups: dict[str, list[Draft]] = {}
    for operation, block in blocks.items():
        category = block["category"].value if "category" in block else operation.category
        groups.setdefault(category, []).append(Draft(operation, block))
    return root, list(groups.items())


def _names(document: Document, operations: Sequence[Operation]) -> dict[Operation, str]:
    """A name that the document gives is kept, if it is valid and free."""
    names, drafted = dict[Operation, str](), set(operations)
    used = {alias for each in document.operations for alias in each.keys.aliases}
    for other in (each for each in document.operations if each not in drafted):
        if other.keys.tool_name or other.inherited.exposed or other.keys.internal:
            used.add(other.keys.tool_name or derived_name(other))
    for operation in sorted(operations, key=lambda each: not each.keys.tool_name):
        own = operation.keys.tool_name or foreign_keys(document, operation).get("tool_name", "")
        if TOOL_NAME.fullmatch(own) and own not in used:
            names[operation] = own
            used.add(own)
    unnamed = [operation for operation in operations if operation not in names]
    return names | draft_names(unnamed, document.operations, used)


class _Drafter:
    def __init__(self, document: Document, writes: bool) -> None:
        self._document, self._writes = document, writes
        self._builder = ToolBuilder(document, Diagnostics())
        self.tools: list[BuiltTool] = []
        """Each usable tool, as its block makes it."""
        self._secrets = Secrets(self._builder.replies)
        self._hidden = HiddenArguments(document)

    def block(self, operation: Operation, name: str) -> dict[str, Guess]:
        declared = _declared_keys(self._document, operation)
        exposure = self._secrets.exposure(operation)
        objection = exposure.purpose or self._objection(operation, declared)
        block = {"tool_name": Guess(name)}
        block |= {key: Guess(declared[key]) for key in CARRIED_KEYS[1:] if key in declared}
        try:
            built = self._builder.build(operation, name, internal=True)
        except DiagnosticError as error:
            # Whoever corrects the document and exposes it finds it guarded.
            if not declared.get("read_only", reads_only(operation)):
                block["requires_confirmation"] = Guess(True, "a write that can't be judged")
            return {"exposed": Guess(False, objection or f"can't be sent: {error}"), **block}
        if "read_only" not in declared:
            block |= _reading(built, declared)
        _apply(block, built)
        block |= _guards(built, declared)
        _apply(block, built)
        # Whoever exposes a write that creates a credential must get that credential.
        keeps_it = exposure.purpose and issues_credential(operation)
        if exposure.fields and operation.keys.mask is None and not keeps_it:
            block["mask"] = Guess(list(exposure.fields), "these look like credentials")
        if hidden := dict(self._hidden.of(built)):
            reason = "; ".join(f"{argument}: {each.reason}" for argument, each in hidden.items())
            block["arguments"] = Guess({k: each.value for k, each in hidden.items()}, reason)
            offered = tuple(each for each in built.tool.arguments if each.name not in hidden)
            built.update(endpoint=built.endpoint.model_copy(update={"arguments": offered}))
        obstacle = objection or ("" if built.tool.read_only or self._writes else "a write")
        built.update(internal=bool(obstacle))
        if not objection:
            self.tools.append(built)
        return {"exposed": Guess(not obstacle, obstacle), **block}

    def _objection(self, operation: Operation, declared: dict[str, Json]) -> str:
        """Why the document doesn't want the operation to be a tool, if it doesn't."""
        if declared.get("exposed") is False or operation.keys.internal:
            return "the document keeps it from MCP"
        mark = operation_mark(self._document.root, operation)
        return f"the document marks it {mark}" if mark and not declared.get("exposed") else ""


def _apply(block: dict[str, Guess], built: BuiltTool) -> None:
    """Gives the tool those of the drafted keys that later guesses depend on."""
    keys = block.keys() & {"read_only", "requires_confirmation", "confirm_when"}
    built.update(**{key: block[key].value for key in keys})


def _reading(built: BuiltTool, declared: dict[str, Json]) -> dict[str, Guess]:
    operation = built.operation
    if operation.method == "GET" and not reads_only(operation):
        return {"read_only": Guess(False, "a GET, but the document says that it acts")}
    if operation.keys.destructive or declared.get("destructive") or built.tool.may_ask:
        return {}
    verb = post_reads(operation, built.reply.statuses, built.tool.exact_schema["properties"])
    return {"read_only": Guess(True, f"a POST that only reads ({verb})")} if verb else {}


def _guards(built: BuiltTool, declared: dict[str, Json]) -> dict[str, Guess]:
    keys = built.operation.keys
    if keys.confirm_when or keys.requires_confirmation is not None:
        return {}
    if declared.get("requires_confirmation"):
        return {"requires_confirmation": Guess(True, "the document calls it consequential")}
    if built.tool.read_only:
        return {}
    judged = judge_write(built)
    if judged.confirm_when:
        conditions = {path: list(values) for path, values in judged.confirm_when.items()}
        return {"confirm_when": Guess(conditions, judged.reason)}
    if judged.only_adds and "destructive" not in declared and not keys.destructive:
        return {"destructive": Guess(False, judged.reason)}
    return {"requires_confirmation": Guess(judged.asks, judged.reason)}


def _declared_keys(document: Document, operation: Operation) -> dict[str, Json]:
    """What the document already says of the operation, in `x-mcp` or another extension."""
    declared = foreign_keys(document, operation)
    if operation.consequential and operation.keys.requires_confirmation is None:
        declared["requires_confirmation"] = True
    # Our own keys are in force already, and win.
    declared |= operation.keys.model_dump(include={"read_only"}, exclude_none=True)
    for key in ("title", "description", "destructive"):
        if getattr(operation.keys, key) is not None:
            declared.pop(key, None)
    if operation.inherited.exposed is not None:
        declared["exposed"] = operation.inherited.exposed
    if declared.get("destructive") and declared.get("read_only", reads_only(operation)):
        declared["read_only"] = False
    return declared
