"""The steps of a call: policy, arguments, hooks, confirmation, the API, masks, the result."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..catalog.built_ins import reader_tool
from ..catalog.model import ALL_PAGES, CONFIRMATION_TOKEN, PAGE, SELECT, Json, Tool
from ..config.project import Project
from ..errors import InvalidArgumentsError, ToolError
from ..extend import ApiError
from ..results.blocks import Result, error_result
from ..results.brief.view import brief_of, may_be_brief
from ..results.files import open_files_folder
from ..results.kept import LIFETIME_SECONDS, Cipher, KeptResults
from ..results.presenter import Briefing, Presenter, Selection
from ..store import Store
from ..upstream.client import Upstream
from ..upstream.delivery import Deadline
from ..upstream.workload import ReplySlot
from ..values.caller import Caller, RequestContext
from ..values.reply import Reply
from .arguments import SchemaMismatchError
from .confirmation import Confirmation
from .custom_calls import CustomCall
from .merging import after_agreement, explained, with_record
from .operations import Operations, PreparedCall
from .page_tokens import PageTokens
from .paged_results import read_paged
from .questions import summary_of
from .registry import Registry
from .waiting import wait_for_job

# With these, an API may refuse a request that follows a wrong document.
_SCHEMA_DOUBT_STATUSES = (400, 415, 422)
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
        self._page_tokens = PageTokens(store, cipher, project.catalog)
        self.reader = reader_tool(self.registry.by_name, saves=files is not None)
        """The tool that reads kept results."""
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
            hints = self.hints_for(result.status)
        except ToolError as error:
            result, hints = error_result(str(error), error.outcome), self.hints_for(error)
        if tool.endpoint and not tool.unchecked:
            result.notes += hints
        return result

    def hints_for(self, cause: ToolError | int | None) -> list[str]:
        """`schema_hint`, if a wrong document may explain this error or HTTP status."""
        status = cause.reply.status if isinstance(cause, ApiError) else cause
        is_doubted = isinstance(cause, SchemaMismatchError) or status in _SCHEMA_DOUBT_STATUSES
        return [self.schema_hint] if is_doubted and self.schema_hint else []

    async def _call(
        self, tool: Tool, given: dict[str, Json], context: RequestContext, is_resource: bool
    ) -> Result:
        token, options = given.pop(CONFIRMATION_TOKEN, None), self._take_options(tool, given)
        pick = _selection(options.get(SELECT))
        call = await self.operations.prepare(tool, given, context)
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
            briefing = None if is_resource else self._briefing(tool, reply)
            presenter, pick = self.presenter(context.caller), pick if selectable else None
            return await presenter.present(reply, tool, pick, briefing, saves=not is_resource)

    async def _agreed(
        self, call: PreparedCall, context: RequestContext, token: Json
    ) -> PreparedCall:
        if call.tool.endpoint:
            # Nobody should be asked to agree to a call that can't be sent.
            await self.operations.preview(call)
        asking = Confirmation(self.store, call, partial(summary_of, self.operations, call, context))
        arguments = await asking.obtain(self.project.settings.confirm, context.channel, token)
        if not context.channel.ask and arguments == call.arguments:
            # The call was repeated with the answer, so its record has only just been read.
            return call
        return await after_agreement(self.operations, replace(call, arguments=arguments), context)

    def _take_options(self, tool: Tool, given: dict[str, Json]) -> dict[str, Json]:
        """Takes the server's own arguments out of `given`, where the tool offers them."""
        offered = [ALL_PAGES, PAGE] if tool.pagination else []
        if tool.offers_select or self.project.tool_mode != "list":
            offered.insert(0, SELECT)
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
            reply = await CustomCall(operations, call, context).run()
            return reply, not reply.failure
        if tool.pagination:
            return await read_paged(operations, self._page_tokens, call, options, context, slot)
        reply = await operations.send(call, context, slot, deadline=deadline)
        if tool.wait and not reply.failure:
            reply = await wait_for_job(operations, call, reply, deadline, context, slot)
        return reply, not reply.failure

    def _briefing(self, tool: Tool, reply: Reply) -> Briefing | None:
        """Gives a brief view the API's addresses."""
        if not tool.brief or tool.endpoint is None or not may_be_brief(reply.body, tool):
            return None
        # Behind a proxy, the API's links still name the host in its document.
        servers = (self.upstream.addresses.base_url(tool.endpoint.server), tool.endpoint.server)
        origins = ("/".join(each.split("/")[:3]) + "/" for each in servers if "://" in each)
        return partial(brief_of, tool=tool, origins=("/", *origins))

    async def _read_result(self, given: dict[str, Json], context: RequestContext) -> Result:
        caller, given = context.caller, {k: v for k, v in given.items() if v not in (None, "")}
        arguments, _ = self.registry.checker(self.reader).check(given)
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
