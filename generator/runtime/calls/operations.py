"""The one way to the API: policy, validation, hooks, metering and masks around one request."""

from __future__ import annotations

import asyncio
import copy
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

from ..catalog.model import Json, Merge, Preview, Tool
from ..config.project import Project
from ..errors import UNKNOWN_OUTCOME, NotSentError, RefusedError, ToolError, UnknownOutcomeError
from ..extend import Call
from ..masks.replies import without_secrets
from ..results.files import FilesFolder
from ..upstream.client import Upstream
from ..upstream.delivery import ApiCall, Deadline
from ..upstream.request_builder import empty_filters
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import Caller, RequestContext
from ..values.hashing import sha256_hex
from ..values.masked_values import MaskedValues
from ..values.reply import Reply
from ..values.request import Request
from .conditions import needs_confirmation
from .file_arguments import converted, load_file
from .placeholders import refuse_placeholders
from .registry import Registry
from .user_code import UserCode


@dataclass(frozen=True)
class PreparedCall:
    """A call that has passed the policy, validation and the `before_call` hooks."""

    tool: Tool
    caller: Caller
    given: dict[str, Json]
    """The arguments before hooks ran. A repeated call is recognised by these."""
    arguments: dict[str, Json]
    """The arguments after hooks ran. These are shown to the person, and then sent."""
    dropped: list[str]
    """The names of arguments that were null or empty, and are left out."""
    merged: PreparedCall | None = None
    """What is sent for a call that merges. It holds true values, so it is never shown or stored."""
    lost: tuple[str, ...] = ()
    """Each field that the merge can't carry over, with the reason."""

    @property
    def unsent_note(self) -> str | None:
        """Tells the model of arguments that were left out, since a filter may be among them."""
        names = [*self.dropped, *empty_filters(self.tool, self.arguments)]
        return f"Null or empty, so not sent: {', '.join(names)}." if names else None

    def digest_with(self, *parts: str) -> str:
        """Ties a token to this caller, this tool, these arguments, and what they would lose."""
        bound: list[Json] = [*parts, self.caller.binding, self.tool.name, self.given, *self.lost]
        if self.tool.unchecked and (endpoint := self.tool.endpoint):
            # The caller also chose where each value goes, and the media type.
            bound += [endpoint.body, {a.name: (a.location, a.key) for a in endpoint.arguments}]
        return sha256_hex(json.dumps(bound, sort_keys=True, default=repr))


class Operations:
    """Prepares and sends calls. Every route to the API uses it, pages, polls and scripts too."""

    def __init__(
        self, project: Project, registry: Registry, upstream: Upstream, files: FilesFolder | None
    ) -> None:
        self.registry, self.upstream, self._files = registry, upstream, files
        self.extensions, self._request_id = project.extensions, project.catalog.request_id

    async def prepare(
        self, tool: Tool, given: dict[str, Json], context: RequestContext, loads_files: bool = True
    ) -> PreparedCall:
        caller = context.caller
        self.registry.policy.require_scopes(tool, caller)
        if self._files and loads_files:
            definitions, load = self.registry.definitions(tool), partial(load_file, self._files)
            given = await asyncio.to_thread(converted, given, tool, definitions, load)
        checked, dropped = self._checked(tool, given, caller)
        arguments = checked
        if self.extensions.before:
            call = Call(tool, copy.deepcopy(checked), caller)
            code = UserCode(self.upstream, caller, context.masked_values)
            for hook in self.extensions.before:
                await code.run(hook(call), tool, "A hook", NotSentError)
            arguments, _ = self._checked(tool, call.arguments, caller)
        refuse_placeholders(tool, arguments)
        return PreparedCall(tool, caller, checked, arguments, dropped)

    def _checked(
        self, tool: Tool, given: dict[str, Json], caller: Caller
    ) -> tuple[dict[str, Json], list[str]]:
        checker = self.registry.checker(tool)
        arguments, dropped = checker.check(given)
        pinned = self.registry.policy.pin(tool, arguments, caller)
        # A value that was filled in is text, and may have to become a number.
        return pinned if pinned == arguments else checker.check(pinned)[0], dropped

    def needs_agreement(self, call: PreparedCall) -> bool:
        definitions = self.registry.definitions(call.tool)
        return bool(call.lost) or needs_confirmation(call.tool, call.arguments, definitions)

    async def preview(self, call: PreparedCall) -> Request:
        """The request, with its credentials masked. Raises whatever would stop it being sent."""
        return self.upstream.preview(call.tool, call.arguments, await self._credential_for(call))

    async def send(
        self,
        call: PreparedCall,
        context: RequestContext,
        slot: ReplySlot | None,
        *,
        url: str | None = None,
        deadline: Deadline | None = None,
    ) -> Reply:
        """Counts, sends, masks and audits one request. No route to the API goes around it.

        `url` is that of a further page, which the API gave.
        """
        tool = call.tool
        if context.admitted != tool.name:
            async with self.counted(tool, context) as own:
                return await self.send(call, own, slot, url=url, deadline=deadline)
        context.admitted = None
        if tool.merge and not call.merged:
            raise NotSentError(f"{tool.name} must first be merged with its record.")
        request = call.merged or call
        sign_in, writes = call.caller.sign_in, int(not tool.read_only)
        api_call = ApiCall(
            sign_in.adapt(request.tool) if sign_in else request.tool,
            request.arguments,
            credential=sign_in or await self._credential_for(call),
            deadline=deadline or Deadline.after(tool.timeout),
            slot=slot,
            url=url,
        )
        # From here on, a call that is cancelled may still have taken effect.
        context.writes += writes
        try:
            reply = await self.upstream.send(api_call)
        except NotSentError:
            context.writes -= writes
            raise
        if reply.failure and not reply.outcome_unknown:
            context.writes -= writes
        if source := self._request_id:
            found = reply.headers.get(source.lower()) or reply.field(source)
            context.api_request_id = str(found)[:200] if isinstance(found, str | int) else None
        reply = await self.finish(call, reply, context)
        context.outcome = reply.outcome
        return reply

    async def follow_up(
        self,
        tool: Tool,
        given: dict[str, Json],
        context: RequestContext,
        slot: ReplySlot | None,
        *,
        url: str | None = None,
        deadline: Deadline | None = None,
    ) -> Reply:
        """Prepares and sends a further request of a call, such as a page or a poll."""
        async with self.counted(tool, context) as own:
            call = await self.prepare(tool, given, own, loads_files=False)
            return await self.send(call, own, slot, url=url, deadline=deadline)

    async def read_record(
        self, rule: Merge | Preview, values: dict[str, Json], context: RequestContext
    ) -> Reply:
        """Reads the record that a write with these values would change."""
        arguments = {name: values[own] for name, own in rule.arguments.items() if own in values}
        with self.upstream.reply_slot() as slot:
            return await self.follow_up(self.registry.by_name[rule.tool], arguments, context, slot)

    @asynccontextmanager
    async def counted(self, tool: Tool, context: RequestContext) -> AsyncIterator[RequestContext]:
        """The context of a further request, which is counted and audited even if it is refused."""
        async with context.follow_up(tool) as own:
            own.admitted, own.masked_values = tool.name, context.masked_values
            try:
                with own.recording():
                    if self.registry.policy.is_removed(tool, own.caller):
                        raise RefusedError(f"{tool.name} is switched off for this caller.")
                    yield own
            finally:
                context.writes += own.writes

    async def finish(self, call: PreparedCall, true: Reply, context: RequestContext) -> Reply:
        """Runs the `after_call` hooks on the true reply, and masks what they leave."""
        known = context.masked_values
        reply = await self._run_after_hooks(call, true, known) if self.extensions.after else true
        if reply is not true:
            # Masking the original records its secrets, so they are found wherever a hook put them.
            await self._mask(true, call.tool, known)
        return await self._mask(reply, call.tool, known)

    async def _mask(self, reply: Reply, tool: Tool, known: MaskedValues) -> Reply:
        shown = await off_loop(
            len(reply.body), lambda: without_secrets(reply, tool, known, self.upstream.redacted)
        )
        return reply if shown is reply else replace(shown, before_masks=reply)

    async def _run_after_hooks(self, call: PreparedCall, true: Reply, known: MaskedValues) -> Reply:
        reply, tool, code = true, call.tool, UserCode(self.upstream, call.caller, known)
        shown_call = Call(tool, call.arguments, call.caller)
        for hook in self.extensions.after:
            try:
                changed = await code.run(hook(shown_call, reply), tool, "A hook", hooked_reply=true)
            except ToolError as error:
                verdict = reply.failure or "The call itself succeeded, so don't repeat it."
                message = f"{error.reason} {code.for_model(verdict, tool)}"
                if reply.outcome_unknown:
                    raise UnknownOutcomeError(f"{message} {UNKNOWN_OUTCOME}") from None
                raise ToolError(message) from None
            if changed is not None:
                reply = replace(
                    changed,
                    failure=changed.failure or reply.failure,
                    outcome_unknown=reply.outcome_unknown,
                    still_streaming=reply.still_streaming,
                    credentials=reply.credentials,
                    before_hooks=true,
                )
        return reply

    async def _credential_for(self, call: PreparedCall) -> str | None:
        caller, hook = call.caller, self.extensions.credential
        if caller.credential or caller.shares_credential or hook is None:
            return caller.credential
        code = UserCode(self.upstream, caller)
        credential = await code.run(hook(caller), call.tool, "The credential hook", NotSentError)
        if not credential:
            raise RefusedError("This caller has no API credential.")
        return credential
