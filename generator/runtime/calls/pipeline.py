"""The steps of a call: policy, arguments, hooks, confirmation, the API, the result."""

from __future__ import annotations

import asyncio
import copy
import json
import logging
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic_core import to_json

from ..catalog.model import CONFIRMATION_TOKEN, SELECT, Json, Tool
from ..config.project import Project
from ..errors import (
    UNKNOWN_OUTCOME,
    InvalidArgumentsError,
    NotSentError,
    RefusedError,
    ToolError,
    UnknownOutcomeError,
)
from ..extend import Call
from ..results.blocks import Result, Selection, error_result, result_of
from ..store import Store
from ..upstream.client import Upstream
from ..upstream.request_builder import empty_filters
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import Caller, RequestContext
from ..values.reply import Reply
from .confirmation import NO_CHANNEL, Action, ConfirmationChannel, Confirmations
from .registry import Registry

logger = logging.getLogger(__name__)
Value = TypeVar("Value")


@dataclass(frozen=True)
class PreparedCall:
    """A call that has passed the policy, validation and the `before_call` hooks."""

    action: Action
    dropped: list[str]


class Pipeline:
    """Takes every call through the same steps, whichever route it came by."""

    def __init__(self, project: Project, store: Store) -> None:
        self.project = project
        self.registry = Registry(project)
        self.upstream = Upstream(project.catalog, project.settings)
        self._extensions = project.extensions
        self._confirmations = Confirmations(project.settings.confirm, store)

    async def call(
        self,
        tool: Tool,
        given: dict[str, Json],
        request_context: RequestContext,
        channel: ConfirmationChannel = NO_CHANNEL,
    ) -> Result:
        # Set first, so that a call cancelled by a disconnect is still audited.
        request_context.outcome = "cancelled"
        try:
            return await self._call(tool, dict(given), request_context, channel)
        except ToolError as error:
            request_context.outcome = error.outcome
            return error_result(str(error))

    async def _call(
        self,
        tool: Tool,
        given: dict[str, Json],
        request_context: RequestContext,
        channel: ConfirmationChannel,
    ) -> Result:
        token = given.pop(CONFIRMATION_TOKEN, None)
        pick = self._selection(tool, given)
        prepared = await self.prepare(tool, given, request_context.caller)
        arguments = prepared.action.arguments
        credential = (
            await self._credential_of(tool, request_context.caller) if tool.endpoint else None
        )
        if tool.requires_confirmation:
            if tool.endpoint:
                # Nobody should be asked to agree to a call that can't be sent.
                self.upstream.preview(tool, arguments, credential)
            arguments = await self._confirmations.obtain(prepared.action, channel, token)
        with self.upstream.reply_slot() as slot:
            if tool.endpoint:
                reply = await self._send(tool, arguments, request_context, credential, slot)
            else:
                reply = await self._run_custom(tool, arguments, request_context)
            limit = self.project.settings.max_result_chars
            result = await off_loop(len(reply.body), lambda: result_of(tool, reply, limit, pick))
        if dropped := [*prepared.dropped, *empty_filters(tool, arguments)]:
            result.notes.append(f"Null or empty, so not sent: {', '.join(dropped)}.")
        request_context.outcome = (
            "unknown" if reply.outcome_unknown else "error" if result.is_error else "ok"
        )
        return result

    def _selection(self, tool: Tool, given: dict[str, Json]) -> Selection | None:
        offered = tool.select or self.project.settings.tool_mode == "search"
        if not offered or (expression := given.pop(SELECT, None)) in (None, ""):
            return None
        from ..results.selection import compile_selection

        return compile_selection(expression)

    async def prepare(self, tool: Tool, given: dict[str, Json], caller: Caller) -> PreparedCall:
        self.registry.policy.require_scopes(tool, caller)
        checked, dropped = self._checked(tool, given, caller)
        arguments = checked
        if self._extensions.before:
            call = Call(tool, copy.deepcopy(checked), caller)
            for hook in self._extensions.before:
                await _run_hook(hook(call), tool, "A hook failed", NotSentError)
            arguments, _ = self._checked(tool, call.arguments, caller)
        return PreparedCall(Action(tool, caller, checked, arguments), dropped)

    def _checked(
        self, tool: Tool, given: dict[str, Json], caller: Caller
    ) -> tuple[dict[str, Json], list[str]]:
        checker = self.registry.checker(tool)
        arguments, dropped = checker.check(given)
        pinned = self.registry.policy.pin(tool, arguments, caller)
        # A value that was filled in is text, and may have to become a number.
        return pinned if pinned == arguments else checker.check(pinned)[0], dropped

    async def _credential_of(self, tool: Tool, caller: Caller) -> str | None:
        if caller.credential or caller.shares_credential or self._extensions.credential is None:
            return caller.credential
        hook = self._extensions.credential
        credential = await _run_hook(hook(caller), tool, "The credential hook failed", NotSentError)
        if not credential:
            raise RefusedError("This caller has no API credential.")
        return credential

    async def _send(
        self,
        tool: Tool,
        arguments: dict[str, Json],
        request_context: RequestContext,
        credential: str | None,
        slot: ReplySlot,
    ) -> Reply:
        if not tool.read_only:
            # From here on, a call that is cancelled may still have taken effect.
            request_context.outcome = "unknown"
        reply = await self.upstream.send(tool, arguments, credential, slot)
        if source := self.project.catalog.request_id:
            request_context.api_request_id = _request_id(reply, source)
        return await self._run_after_hooks(Call(tool, arguments, request_context.caller), reply)

    async def _run_after_hooks(self, call: Call, reply: Reply) -> Reply:
        for hook in self._extensions.after:
            try:
                changed = await _run_hook(
                    hook(call, reply), call.tool, "A hook failed after the call"
                )
            except ToolError as error:
                verdict = reply.failure or "The call itself succeeded, so don't repeat it."
                if reply.outcome_unknown:
                    raise UnknownOutcomeError(
                        f"{error.reason} {verdict} {UNKNOWN_OUTCOME}"
                    ) from None
                raise ToolError(f"{error.reason} {verdict}") from None
            if changed is not None:
                failure, unknown = changed.failure or reply.failure, reply.outcome_unknown
                reply = replace(changed, failure=failure, outcome_unknown=unknown)
        return reply

    async def _run_custom(
        self, tool: Tool, arguments: dict[str, Json], request_context: RequestContext
    ) -> Reply:
        writes: list[str] = []

        async def send(name: str, given: dict[str, Any]) -> Reply:
            operation = self.registry.by_name[name]
            self._require_reach(tool, operation, request_context.caller)
            prepared = await self.prepare(operation, _as_json(given), request_context.caller)
            credential = await self._credential_of(operation, request_context.caller)
            arguments = prepared.action.arguments
            if not operation.read_only:
                writes.append(name)
            try:
                with self.upstream.reply_slot() as slot:
                    return await self._send(operation, arguments, request_context, credential, slot)
            except NotSentError:
                if not operation.read_only:
                    writes.remove(name)
                raise

        api = self._extensions.api(request_context.caller, send)
        try:
            async with asyncio.timeout(tool.timeout):
                running = self.registry.custom[tool.name].run(api, arguments)
                reply = await _run_user_code(_as_reply(running), f"{tool.name} failed")
        except (ToolError, TimeoutError) as error:
            if isinstance(error, TimeoutError):
                error = ToolError(f"{tool.name} timed out after {tool.timeout:g} s.")
            if not writes:
                raise error from None
            raise UnknownOutcomeError(
                f"{error.reason}\nBefore that, {tool.name} had started these writes, which may "
                f"have taken effect: {', '.join(dict.fromkeys(writes))}."
            ) from None
        return await self._run_after_hooks(Call(tool, arguments, request_context.caller), reply)

    def _require_reach(self, tool: Tool, operation: Tool, caller: Caller) -> None:
        if self.registry.policy.is_removed(operation, caller):
            reason = "it is switched off for this caller"
        elif tool.read_only and not operation.read_only:
            reason = f"it writes, and {tool.name} is read-only"
        elif operation.requires_confirmation and not tool.requires_confirmation:
            reason = f"it needs confirmation, and {tool.name} does not ask for any"
        else:
            return
        raise RefusedError(f"{tool.name} can't call {operation.name}: {reason}.")


async def _run_hook(
    running: Awaitable[Value], tool: Tool, failure: str, kind: type[ToolError] = ToolError
) -> Value:
    try:
        async with asyncio.timeout(tool.timeout):
            return await _run_user_code(running, failure, kind)
    except TimeoutError:
        raise kind(f"{failure}: it timed out after {tool.timeout:g} s.") from None


async def _run_user_code(
    running: Awaitable[Value], failure: str, kind: type[ToolError] = ToolError
) -> Value:
    """An exception's text may hold anything, so it goes to the log and not to the model."""
    try:
        return await running
    except ToolError:
        raise
    except Exception as error:
        # A task group wraps what its tasks raise.
        if isinstance(error, ExceptionGroup) and isinstance(error.exceptions[0], ToolError):
            raise error.exceptions[0] from None
        logger.exception(failure)
        raise kind(f"{failure} ({type(error).__name__}); see the server's log.") from None


async def _as_reply(running: Awaitable[Any]) -> Reply:
    value = await running
    if isinstance(value, Reply):
        return value
    if isinstance(value, str):
        return Reply(200, value.encode(), {"content-type": "text/plain"})
    return Reply(200) if value is None else Reply(200).with_json(value)


def _as_json(given: dict[str, Any]) -> dict[str, Json]:
    try:
        plain: dict[str, Json] = json.loads(to_json(given))
    except ValueError as error:
        raise InvalidArgumentsError(f"An argument is not JSON: {error}") from None
    return plain


def _request_id(reply: Reply, source: str) -> str | None:
    found = reply.headers.get(source.lower()) or reply.field(source)
    return str(found)[:200] if isinstance(found, str | int) else None
