"""The steps of a call: policy, arguments, hooks, confirmation, the API, masks, the result."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..catalog.built_ins import reader_tool
from ..catalog.model import ALL_PAGES, CONFIRMATION_TOKEN, PAGE, SELECT, Json, Tool
from ..config.project import Project
from ..errors import InvalidArgumentsError, ToolError
from ..results.blocks import Result, error_result
from ..results.files import open_files_folder
from ..results.kept import LIFETIME_SECONDS, Cipher, KeptResults
from ..results.presenter import Presenter, Selection
from ..store import Store
from ..upstream.client import Upstream
from ..upstream.delivery import Deadline
from ..upstream.workload import ReplySlot
from ..values.caller import Caller, RequestContext
from ..values.reply import Reply
from .arguments import ArgumentChecker, SchemaMismatchError
from .briefing import briefing_for
from .confirmation import Confirmations
from .custom_calls import run_custom_tool
from .merging import after_agreement, explained, with_record
from .operations import Operations, PreparedCall
from .page_tokens import PageTokens
from .paged_results import read_paged
from .questions import summary_of
from .registry import Registry
from .waiting import wait_for_job

# With these, an API may refuse a request that follows a wrong document.
SCHEMA_DOUBT_STATUSES = (400, 415, 422)
_UNSET = (None, "", "null")


class Pipeline:
    """Takes every call through the same steps, whichever route it came by."""

    def __init__(self, project: Project, store: Store, cipher: Cipher | None = None) -> None:
        """`cipher` encrypts kept results, for a store that outlives the process."""
        self.project, settings = project, project.settings
        files = self.files = open_files_folder(settings, project.catalog.prefix)
        self.store = store
        self.registry = Registry(project)
        self.upstream = Upstream(project.catalog, settings)
        self.operations = Operations(project, self.registry, self.upstream, files)
        self.confirmations = Confirmations(settings.confirm, store)
        self._page_tokens = PageTokens(store, cipher, project.catalog)
        self.reader = reader_tool(self.registry.by_name, saves=files is not None)
        """The tool that reads kept results."""
        self._reader_checker = ArgumentChecker(self.reader, {})
        self.kept = KeptResults(store, cipher)
        self.schema_hint: str | None = None
        """Added to a refusal that a wrong document may have caused."""

    def presenter(self, caller: Caller, result: Result | None = None) -> Presenter:
        limit, reader = self.project.settings.max_result_chars, self.reader.name
        return Presenter(limit, self.kept, self.files, reader, caller, result or Result(None))

    async def call(
        self, tool: Tool, given: dict[str, Json], context: RequestContext, is_resource: bool = False
    ) -> Result:
        context.admitted = tool.name
        try:
            if tool is self.reader:
                return await self._read_result(given, context)
            result = await self._call(tool, dict(given), context, is_resource)
            is_doubted = result.status in SCHEMA_DOUBT_STATUSES
        except ToolError as error:
            result = error_result(str(error), error.outcome)
            is_doubted = isinstance(error, SchemaMismatchError)
        if is_doubted and self.schema_hint and tool.endpoint and not tool.unchecked:
            result.notes.append(self.schema_hint)
        return result

    async def _call(
        self, tool: Tool, given: dict[str, Json], context: RequestContext, is_resource: bool
    ) -> Result:
        token, options = given.pop(CONFIRMATION_TOKEN, None), self._take_options(tool, given)
        pick = _selection(options.get(SELECT))
        call = await self.operations.prepare(tool, given, context.caller)
        call = await with_record(self.operations, call, context)
        # A person's answer is heard even if the record has changed, and would now lose nothing.
        is_answer = tool.merge is not None and context.channel.state is not None
        if is_answer or self.operations.needs_agreement(call):
            call = await self._agreed(call, context, token)
        with self.upstream.reply_slot() as slot:
            if self.files and not (is_resource or pick or tool.pagination):
                has_hooks = bool(self.project.extensions.after)
                slot.download = self.files.download(tool.timeout, has_hooks)
            reply, selectable = await self.reply_to(call, options, context, slot)
            reply = explained(call, reply)
            if note := call.unsent_note:
                reply = replace(reply, notes=(note, *reply.notes))
            # A resource is read by programs too, which expect the API's own shape.
            briefing = None if is_resource else briefing_for(tool, reply, self.upstream, context)
            presenter, pick = self.presenter(context.caller), pick if selectable else None
            return await presenter.present(reply, tool, pick, briefing, saves=not is_resource)

    async def _agreed(
        self, call: PreparedCall, context: RequestContext, token: Json
    ) -> PreparedCall:
        # Nobody should be asked to agree to a call that can't be sent.
        await self.operations.check_sendable(call)
        summary = partial(summary_of, self.operations, call, context)
        arguments = await self.confirmations.obtain(call, context.channel, token, summary)
        if context.channel.ask or arguments != call.arguments:
            call = replace(call, arguments=arguments)
            return await after_agreement(self.operations, call, context)
        return call

    def _take_options(self, tool: Tool, given: dict[str, Json]) -> dict[str, Json]:
        """Takes the server's own arguments out of `given`, where the tool offers them."""
        selects = tool.offers_select or self.project.tool_mode != "list"
        offered = [*[SELECT] * selects, *[ALL_PAGES, PAGE] * bool(tool.pagination)]
        options = {name: each for name in offered if (each := given.pop(name, None)) not in _UNSET}
        if (all_pages := options.pop(ALL_PAGES, False)) not in (True, False, "true", "false"):
            raise InvalidArgumentsError(f"{ALL_PAGES} must be true or false.")
        return {**options, ALL_PAGES: True} if all_pages in (True, "true") else options

    async def reply_to(
        self, call: PreparedCall, options: dict[str, Json], context: RequestContext, slot: ReplySlot
    ) -> tuple[Reply, bool]:
        """The reply, and whether `_select` applies: the API's own error is shown whole."""
        tool, operations, deadline = call.tool, self.operations, Deadline.after(call.tool.timeout)
        if tool.endpoint is None:
            reply = await run_custom_tool(self.project, operations, call, context)
            return reply, not reply.failure
        if tool.pagination:
            return await read_paged(operations, self._page_tokens, call, options, context, slot)
        reply = await operations.send(call, context, slot, deadline=deadline)
        if tool.wait and not reply.failure:
            reply = await wait_for_job(operations, call, reply, deadline, context, slot)
        return reply, not reply.failure

    async def _read_result(self, given: dict[str, Json], context: RequestContext) -> Result:
        caller, given = context.caller, {k: v for k, v in given.items() if v not in (None, "")}
        arguments, _ = self._reader_checker.check(given)
        pick = _selection(arguments.get(SELECT))
        with self.upstream.reply_slot() as slot:
            kept = await self.kept.find(arguments["result"].partition(".")[0], caller, slot)
            if kept and kept.whole and "path" not in arguments and (pick or "save" in arguments):
                # Both are meant for the reply, not for its table.
                kept = await self.kept.find(kept.whole, caller, slot)
            sources = [self.registry.by_name.get(name) for name in kept.tools] if kept else []
            if not kept or not all(each and self.registry.allows(each, caller) for each in sources):
                raise ToolError(
                    "No such result is kept for this caller. Results last "
                    f"{LIFETIME_SECONDS // 60} minutes. If it came from a read, make that call "
                    "again; don't repeat a write."
                )
            return await self.presenter(caller).read(kept, arguments, pick)


def _selection(expression: Json) -> Selection | None:
    if expression is None:
        return None
    from ..results.selection import compile_selection

    return compile_selection(expression)
