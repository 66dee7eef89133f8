"""Asks the API whether it accepts a person's credential."""

from __future__ import annotations

import asyncio
import re

from ...calls.pipeline import Pipeline
from ...catalog.model import Tool
from ...values.caller import LOCAL
from ...values.reply import Reply
from ..auth.forward import may_be_page, send_token_check
from ..errors import AuthUnavailableError, InvalidTokenError, UnclearVerdictError

_SECOND_OPINION_PAUSE_SECONDS = 1


class CredentialCheck:
    """Verifies a credential at sign-in, and tells a dead one from an endpoint that is just odd."""

    def __init__(self, pipeline: Pipeline, of_keys: bool) -> None:
        self._of_keys, self._schemes = of_keys, pipeline.project.catalog.schemes
        self._upstream, registry = pipeline.upstream, pipeline.registry
        declared = pipeline.project.catalog.token_check
        self._check = registry.by_name[declared.tool] if declared else None
        self._reads_without_arguments = [
            tool
            for tool in pipeline.project.catalog.exposed
            if tool.is_plain_read and not registry.policy.is_removed(tool, LOCAL)
            if tool.endpoint and tool.endpoint.security and not tool.endpoint.anonymous
            if not tool.exact_schema.get("required")
        ]

    def adapt(self, tool: Tool) -> Tool:
        """The tool, changed so that an API key goes to its own place and not to an OAuth token's.

        An API that takes both in the Authorization header usually takes a key as a bearer token.
        """
        if not self._of_keys or tool.endpoint is None:
            return tool
        for names in tool.endpoint.security:
            if not any((s := self._schemes[n]).authorization_code or s.token_url for n in names):
                if len(names) > 1 or self._schemes[names[0]].key.lower() == "authorization":
                    break
                endpoint = tool.endpoint.model_copy(update={"security": (names,)})
                return tool.model_copy(update={"endpoint": endpoint})
        return tool

    async def verify(self, credential: str) -> Reply | None:
        """The reply of `token_check`, or None if the document declares none.

        Raises `InvalidTokenError` or `AuthUnavailableError`.
        """
        if self._check is None:
            return None
        reply = await send_token_check(self._upstream, self.adapt(self._check), credential)
        is_refusal = self._is_refusal(reply, self._check)
        if not is_refusal and reply.status == 403:
            raise AuthUnavailableError("The API is turning requests away. Try again later.")
        if not is_refusal and _may_be_outage(reply, self._check):
            raise UnclearVerdictError(f"token_check got HTTP {reply.status}, {reply.media_type}.")
        if reply.failure:
            raise InvalidTokenError("The API doesn't accept this credential.")
        return reply

    def casts_doubt(self, reply: Reply, tool: Tool) -> bool:
        """Whether a call's reply may mean that its credential is dead."""
        return _is_unauthorized(reply, tool) or (reply.status == 403 and self._check is not None)

    async def is_dead(self, credential: str, refusing: Tool) -> bool:
        """Whether the API refuses the credential as such, and not just for the tool `refusing`.

        It must do so twice, a moment apart. An outage is no refusal.
        """
        if (witness := self.witness_for(refusing)) is None:
            return True
        for pause in (0, _SECOND_OPINION_PAUSE_SECONDS):
            await asyncio.sleep(pause)
            try:
                reply = await send_token_check(self._upstream, self.adapt(witness), credential)
            except AuthUnavailableError:
                return False
            if not self._is_refusal(reply, witness):
                return False
        return True

    def witness_for(self, refusing: Tool) -> Tool | None:
        """The read to try a credential on: `token_check`, or else one that needs no arguments."""
        others = (tool for tool in self._reads_without_arguments if tool.name != refusing.name)
        return self._check or next(others, None)

    def _is_refusal(self, reply: Reply, tool: Tool) -> bool:
        # Some APIs answer a bad key with 403, but so do firewalls and some rate limits.
        is_passing = (
            may_be_page(reply, tool)
            or "retry-after" in reply.headers
            or reply.headers.get("x-ratelimit-remaining") == "0"
        )
        is_forbidden = reply.status == 403 and tool is self._check and not is_passing
        return is_forbidden or _is_unauthorized(reply, tool)


def _may_be_outage(reply: Reply, tool: Tool) -> bool:
    """A maintenance page, a gateway with no route, or an outage in the envelope of a 200."""
    rule = tool.endpoint and tool.endpoint.success
    code = (
        reply.field(rule.field) if rule and reply.failure and reply.status < 300 else reply.status
    )
    return may_be_page(reply, tool) or bool(re.fullmatch(r"3..|40[458]|429|5..", str(code)))


def _is_unauthorized(reply: Reply, tool: Tool) -> bool:
    """An API that always answers 200 puts the 401 in the field of its success rule."""
    rule = tool.endpoint and tool.endpoint.success
    in_envelope = rule and reply.failure and reply.field(rule.field) in (401, "401")
    return reply.status == 401 or bool(in_envelope)
