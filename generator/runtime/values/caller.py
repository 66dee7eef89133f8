"""Who is calling, and how their request ended."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from ..catalog.model import Tool
from ..errors import Outcome, ProtocolError, ToolError
from .masked_values import MaskedValues
from .token import TokenSource

ANY = "*"
ANY_CONTEXT = {ANY: (ANY,)}
SCOPE_KEY = "mcp.request_context"


def with_implied_scopes(scopes: Iterable[str]) -> frozenset[str]:
    """Whoever may write may also read."""
    given = frozenset(scopes)
    return given | {"read"} if "write" in given else given


class SignIn(TokenSource, Protocol):
    """A sign-in at a hosted server that holds the person's own API credential."""

    has_ended: bool
    """The API no longer accepts the credential, so the person must sign in again."""

    def adapt(self, tool: Tool) -> Tool:
        """The tool, with only the security schemes that suit the credential."""


@dataclass(frozen=True)
class Caller:
    """Who makes a call, and what they have been granted."""

    identity: str
    scopes: frozenset[str] | None = None
    """None if scopes are not checked here, and only the API decides what the caller may do."""
    tools: tuple[str, ...] = ()
    """Patterns of the only tools that the caller may use; empty for all."""
    context: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values granted for each pinned argument. `*` as a name or value stands for any."""
    credential: str | None = field(default=None, repr=False)
    """The caller's own API credential, sent in place of the server's."""
    shares_credential: bool = False
    """The server's credential is meant for this caller, so the hook isn't asked for another."""
    client: str | None = None
    read_only: bool = False
    """The person allowed only reads, whatever the scopes would allow."""
    rate_limit: str | None = None
    """The caller's own, in place of the server's RATE_LIMIT."""
    sign_in: SignIn | None = field(default=None, repr=False, compare=False)

    def lacks_scope_for(self, tool: Tool) -> bool:
        if self.read_only and not tool.read_only:
            return True
        if self.scopes is None:
            return False
        return not with_implied_scopes(self.scopes).issuperset(tool.scopes)

    @property
    def binding(self) -> str:
        """What a token or handle is tied to, so that no other caller or tenant can use it."""
        return json.dumps([self.identity, self.client, sorted(self.context.items())])

    def granted(self, name: str) -> tuple[str, ...]:
        return self.context.get(name, self.context.get(ANY, ()))


LOCAL = Caller("local", context=ANY_CONTEXT, shares_credential=True)


@dataclass(frozen=True)
class ConfirmationChannel:
    """How the client can put a question to the person. With no field set, it can't."""

    ask: Callable[[str], Awaitable[bool]] | None = None
    """Asks now, and waits for the answer."""
    answers_on_retry: bool = False
    """The client shows a question that is returned to it, then repeats the call."""
    state: str | None = None
    agreed: bool | None = None


NO_CHANNEL = ConfirmationChannel()


@dataclass
class RequestContext:
    """One request. The steps of the call fill it in, and the audit line reads it."""

    caller: Caller = LOCAL
    outcome: Outcome = Outcome.INVALID
    """It stays invalid if the SDK refuses the request before any of our code sees it."""
    api_request_id: str | None = None
    writes: int = 0
    """How many writes may have taken effect. After one, the client must not repeat the request."""
    progress: str = ""
    """How a job that is being waited for is getting on."""
    meter: Callable[[Tool], AbstractAsyncContextManager[RequestContext]] | None = None
    """Set by a hosted server, to count and audit each further API call that this one needs."""
    masked_values: MaskedValues = field(default_factory=MaskedValues)
    """What its replies held, so that a copy in a later reply or in an error is masked too."""
    admitted: str | None = None
    """The tool whose one request has been counted already, until that request is sent."""
    channel: ConfirmationChannel = NO_CHANNEL

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Sets `outcome` from how the block ends. Only an error overrides one set inside it."""
        self.outcome, unless_set = Outcome.CANCELLED, Outcome.OK
        try:
            yield
        except (ToolError, ProtocolError) as error:
            self.outcome = error.outcome
            raise
        except BaseException:
            unless_set = Outcome.UNKNOWN if self.writes else Outcome.CANCELLED
            raise
        finally:
            self.outcome = unless_set if self.outcome is Outcome.CANCELLED else self.outcome

    def follow_up(self, tool: Tool) -> AbstractAsyncContextManager[RequestContext]:
        """The context of a further call, such as a page or a poll."""
        return self.meter(tool) if self.meter else nullcontext(RequestContext(self.caller))
