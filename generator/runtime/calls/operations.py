"""The one way to the API: policy, validation and hooks around a single request."""

from __future__ import annotations

import copy
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from ..catalog.model import Json, Tool
from ..config.project import Project
from ..errors import UNKNOWN_OUTCOME, NotSentError, RefusedError, ToolError, UnknownOutcomeError
from ..extend import Call
from ..results.files import FilesFolder
from ..upstream.client import Upstream
from ..upstream.request_builder import empty_filters
from ..upstream.workload import ReplySlot
from ..values.caller import Caller, RequestContext, SignIn
from ..values.hashing import sha256_hex
from ..values.reply import Reply
from .file_arguments import with_files_loaded
from .registry import Registry
from .user_code import run_user_code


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

    @property
    def unsent_note(self) -> str | None:
        """Tells the model of arguments that were left out, since a filter may be among them."""
        names = [*self.dropped, *empty_filters(self.tool, self.arguments)]
        return f"Null or empty, so not sent: {', '.join(names)}." if names else None

    def digest_with(self, *parts: str) -> str:
        """Ties a token to this caller, this tool and these arguments."""
        bound = [*parts, self.caller.binding, self.tool.name, self.given]
        return sha256_hex(json.dumps(bound, sort_keys=True, default=repr))


class Operations:
    """Prepares and sends calls. Every route to the API uses it, pages, polls and scripts too."""

    def __init__(
        self, project: Project, registry: Registry, upstream: Upstream, files: FilesFolder | None
    ) -> None:
        self.registry, self.upstream, self._files = registry, upstream, files
        self._extensions, self._request_id = project.extensions, project.catalog.request_id

    async def prepare(
        self, tool: Tool, given: dict[str, Json], caller: Caller, *, loads_files: bool = True
    ) -> PreparedCall:
        self.registry.policy.require_scopes(tool, caller)
        if self._files and loads_files:
            definitions = self.registry.definitions(tool)
            given = await with_files_loaded(given, tool.exact_schema, definitions, self._files)
        checked, dropped = self._checked(tool, given, caller)
        arguments = checked
        if self._extensions.before:
            call = Call(tool, copy.deepcopy(checked), caller)
            for hook in self._extensions.before:
                await run_user_code(hook(call), tool, "A hook", NotSentError)
            arguments, _ = self._checked(tool, call.arguments, caller)
        return PreparedCall(tool, caller, checked, arguments, dropped)

    def _checked(
        self, tool: Tool, given: dict[str, Json], caller: Caller
    ) -> tuple[dict[str, Json], list[str]]:
        checker = self.registry.checker(tool)
        arguments, dropped = checker.check(given)
        pinned = self.registry.policy.pin(tool, arguments, caller)
        # A value that was filled in is text, and may have to become a number.
        return pinned if pinned == arguments else checker.check(pinned)[0], dropped

    async def check_sendable(self, call: PreparedCall) -> None:
        """Raises whatever would stop the request being built, such as a missing credential."""
        if call.tool.endpoint:
            self.upstream.preview(call.tool, call.arguments, await self._credential_for(call))

    async def send(
        self,
        call: PreparedCall,
        context: RequestContext,
        slot: ReplySlot | None,
        url: str | None = None,
    ) -> Reply:
        """`url` is that of a further page, which the API gave."""
        credential = await self._credential_for(call)
        if not call.tool.read_only:
            # From here on, a call that is cancelled may still have taken effect.
            context.outcome = "unknown"
            context.writes += 1
        if sign_in := call.caller.sign_in:
            reply = await self._send_signed_in(call, sign_in, slot, url)
        else:
            reply = await self.upstream.send(call.tool, call.arguments, credential, slot, url)
        if not call.tool.read_only and reply.failure and not reply.outcome_unknown:
            context.writes -= 1
        if source := self._request_id:
            found = reply.headers.get(source.lower()) or reply.field(source)
            context.api_request_id = str(found)[:200] if isinstance(found, str | int) else None
        return await self.run_after_hooks(call, reply)

    async def _send_signed_in(
        self, call: PreparedCall, sign_in: SignIn, slot: ReplySlot | None, url: str | None
    ) -> Reply:
        """Sends with the person's own credential. Only a read is repeated with a renewed one."""
        tool, credential = sign_in.adapt(call.tool), sign_in.credential
        reply = await self.upstream.send(tool, call.arguments, credential, slot, url)
        if reply.failure and await sign_in.recover(credential, reply, tool):
            if tool.read_only:
                return await self.upstream.send(tool, call.arguments, sign_in.credential, slot, url)
            return reply.with_note("The person's API token had run out, and is now renewed.")
        if reply.failure and sign_in.has_ended:
            return reply.with_note("The person's sign-in has ended: they must connect again.")
        return reply

    async def follow_up(
        self,
        tool: Tool,
        given: dict[str, Json],
        context: RequestContext,
        slot: ReplySlot | None,
        url: str | None = None,
    ) -> Reply:
        """A further read made for a call, which is counted and audited as a call of its own."""
        async with self.counted(tool, context) as own:
            call = await self.prepare(tool, given, own.caller, loads_files=False)
            reply = await self.send(call, own, slot, url)
            own.outcome = "error" if reply.failure else "ok"
            return reply

    @asynccontextmanager
    async def counted(self, tool: Tool, context: RequestContext) -> AsyncIterator[RequestContext]:
        """The context of a further call. The block sets its outcome, unless it raises."""
        async with context.follow_up(tool) as own:
            own.outcome = "cancelled"
            try:
                if self.registry.policy.is_removed(tool, own.caller):
                    raise RefusedError(f"{tool.name} is switched off for this caller.")
                yield own
            except ToolError as error:
                own.outcome = error.outcome
                raise

    async def run_after_hooks(self, call: PreparedCall, reply: Reply) -> Reply:
        original, shown_call = reply, Call(call.tool, call.arguments, call.caller)
        for hook in self._extensions.after:
            try:
                changed = await run_user_code(hook(shown_call, reply), call.tool, "A hook")
            except ToolError as error:
                verdict = reply.failure or "The call itself succeeded, so don't repeat it."
                if reply.outcome_unknown:
                    raise UnknownOutcomeError(
                        f"{error.reason} {verdict} {UNKNOWN_OUTCOME}"
                    ) from None
                raise ToolError(f"{error.reason} {verdict}") from None
            if changed is not None:
                reply = replace(
                    changed,
                    failure=changed.failure or reply.failure,
                    outcome_unknown=reply.outcome_unknown,
                    still_streaming=reply.still_streaming,
                    before_hooks=original,
                )
        return reply

    async def _credential_for(self, call: PreparedCall) -> str | None:
        caller, hook = call.caller, self._extensions.credential
        if caller.credential or caller.shares_credential or hook is None:
            return caller.credential
        credential = await run_user_code(
            hook(caller), call.tool, "The credential hook", NotSentError
        )
        if not credential:
            raise RefusedError("This caller has no API credential.")
        return credential
