"""Which credentials an operation takes, and which of its parameters are really credentials."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import islice, product
from typing import Any, cast

from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import Scheme, SchemeKind
from ..runtime.catalog.portable import shorten_prose
from ..runtime.values.request import HEADER_NAME
from ..spec.document import Document
from ..spec.model import BEARER, Operation, SecurityScheme
from .inputs import Input, unsendable
from .key_prefixes import prefix_in
from .scopes import UserScopes, client_scopes
from .words import joined_words, literal_segments, words

Slot = tuple[str, str]
"""Where a credential goes: a location, and the key there, which for a header is in lower case."""

_RANK = ("bearer", "header", "query", "cookie", "basic")
_MAX_CHOICES = 32
# These match a name's words, joined in lower case.
_KEY_NAME = (
    r"(api|auth|access|app|application|subscription|functions|secret)key"
    r"|(api|auth|access|private|bearer)token|(api|client|app)secret"
)
_HEADER_KEY = re.compile(rf"({_KEY_NAME})$|^x?auth$")
_QUERY_KEY = re.compile(rf"[xh]?({_KEY_NAME})")
_VAGUE_KEY_NAMES = ("key", "appid", "auth")
_ABOUT_KEYS = re.compile(
    r"(key|token)s?$|(keys|tokens)/|^(api.?)?(key|token)/|revoke", re.IGNORECASE
)
_DESCRIBES_KEY = re.compile(r"api[ _-]?(key|token)|authenticat", re.IGNORECASE)


class Security:
    """Chooses each operation's security schemes, and gathers those in use."""

    def __init__(self, document: Document, diagnostics: Diagnostics) -> None:
        self._document, self._reader, self._diagnostics = document, document.reader, diagnostics
        self._declared = list(document.reader.security_schemes.values())
        self._user_scopes = UserScopes(document)
        self._variables: dict[SecurityScheme, str] = {}
        self._implied_keys: dict[Slot, SecurityScheme] = {}
        self.schemes: dict[str, Scheme] = {}

    def is_credential(self, given: Input, operation: Operation) -> bool:
        return self._is_known_credential(given) or self._looks_like_key(given, operation)

    def _is_known_credential(self, given: Input) -> bool:
        location, key = given.location, given.key.lower()
        if location == "header" and key in ("authorization", "token"):
            return True
        if key == "token" and location in ("query", "field") and self._most_carry("token"):
            return True
        return self._scheme_of(given) is not None

    def _looks_like_key(self, given: Input, operation: Operation) -> bool:
        """Whether an ordinary parameter is the API's key. One that `x-mcp` names is not."""
        name = joined_words(given.key)
        if given.location not in ("header", "query", "cookie") or given.fixed:
            return False
        is_described = bool(_DESCRIBES_KEY.search(given.schema.get("description", "")))
        if given.location != "header" and name in _VAGUE_KEY_NAMES:
            is_key = is_described and self._most_carry(given.key)
        elif given.location != "header":
            is_key = bool(_QUERY_KEY.fullmatch(name)) and not self._may_be_data(given, operation)
        else:
            is_key = bool(_HEADER_KEY.search(name))
        named = (*operation.keys.arguments, *self._document.block.keys.context)
        return (
            is_key
            and given.schema.get("type") not in ("array", "object", "boolean", "integer")
            and name not in (joined_words(entry) for entry in named)
            and not self._is_elsewhere(operation)
        )

    def _may_be_data(self, given: Input, operation: Operation) -> bool:
        """In `DELETE /keys?api_key=`, the server's own key would be the one deleted."""
        is_about_keys = _ABOUT_KEYS.search("/".join(literal_segments(operation.path)[-2:]))
        has_other_credential = self._alternatives(operation)[0]
        return bool(is_about_keys or has_other_credential) and not self._most_carry(given.key)

    def _alternatives(self, operation: Operation) -> tuple[list[list[SecurityScheme]], bool]:
        """The declared alternatives that can be sent, and whether a call needs none of them."""
        requirements = self._reader.security(operation)
        # A client certificate belongs to the connection, and is no part of a request.
        listed = [
            [scheme for scheme in schemes if scheme.kind != "mutualtls"]
            for schemes in requirements.alternatives
        ]
        named = [schemes for schemes in listed if schemes]
        sendable = [schemes for schemes in named if all(map(_sendable, schemes))]
        alternatives = [choice for schemes in sendable for choice in _one_for_each_slot(schemes)]
        anonymous = len(named) < len(listed) or not listed
        if not alternatives and not anonymous:
            kinds = {scheme.kind for each in named for scheme in each if not _sendable(scheme)}
            reason = f"it needs {' or '.join(sorted(kinds))} authentication"
            raise unsendable(requirements.place, reason)
        return alternatives, anonymous

    def access(self, operation: Operation, parameters: list[Input]) -> dict[str, Any]:
        """The fields of `Endpoint` on credentials. `parameters` are the inputs that hold one."""
        alternatives, anonymous = self._alternatives(operation)
        known = [given for given in parameters if self._is_known_credential(given)]
        own = [self._scheme_of(given) or self._implied(given) for given in known]
        # Keys that no scheme declares, each with whether every call needs it.
        keys = {
            self._implied(given): given.required or given.default is not None
            for given in parameters
            if given not in known
        }
        if not alternatives and not parameters and self._is_elsewhere(operation):
            return {"anonymous": True}
        if not alternatives:
            alternatives = [[scheme] for scheme in self._assumed_schemes(own, bool(keys))]
            anonymous = not any(given.required for given in known)
        for given, scheme in zip(known, own, strict=True):
            # A key that is required as a parameter is needed whichever alternative is taken.
            covered = any(scheme.key == other.key for each in alternatives for other in each)
            if given.required and scheme in self._declared and not covered:
                alternatives = [[*schemes, scheme] for schemes in alternatives]
        ranked = [sorted(schemes, key=_rank) for schemes in alternatives]
        ranked.sort(key=lambda schemes: (len(schemes), _rank(schemes[0])))
        if needed := [key for key, is_needed in keys.items() if is_needed]:
            ranked = [[*schemes, *needed] for schemes in ranked]
            ranked += [needed] if anonymous else []
            anonymous = False
        else:
            ranked += [[key] for key in sorted(keys, key=_rank)]
        names = dict.fromkeys(tuple(map(self._variable, schemes)) for schemes in ranked)
        user_scopes, broader = self._user_scopes.choose(operation)
        return {
            "security": tuple(names),
            "anonymous": anonymous,
            "oauth_scopes": client_scopes(self._reader.security(operation)),
            "user_scopes": user_scopes,
            "broader_scopes": broader,
        }

    def query_keys(self) -> list[str]:
        """The keys under which a credential may stand in a query."""
        declared = [each.key for each in self._declared if each.kind == "query"]
        # RFC 6750 lets a bearer token stand there too.
        return [*declared, "access_token"]

    def _assumed_schemes(self, own: list[SecurityScheme], has_keys: bool) -> list[SecurityScheme]:
        """For an operation that requires no scheme. `own` are those of its parameters."""
        usable = sorted(filter(_sendable, self._declared), key=_rank)
        if has_keys and not own and (not usable or self._states_requirements):
            return []
        return [scheme for scheme in own if scheme in usable] or usable[:1] or own or [BEARER]

    @cached_property
    def _states_requirements(self) -> bool:
        return any(self._reader.security(each).alternatives for each in self._document.operations)

    def _implied(self, given: Input) -> SecurityScheme:
        if given.key.lower() == "authorization":
            return BEARER
        kind = given.location if given.location in ("header", "cookie") else "query"
        scheme = SecurityScheme(given.key, kind, given.key)
        # Operations may spell one header in several cases.
        return self._implied_keys.setdefault(_slot(kind, given.key), scheme)

    def _is_elsewhere(self, operation: Operation) -> bool:
        """Whether it is on another host than the API's main one, where a credential could leak."""
        origin = _origin(self._reader.server(operation))
        return bool(origin) and origin != self._main_origin

    @cached_property
    def _main_origin(self) -> str:
        if server := self._reader.server():
            return _origin(server)
        origins = Counter(_origin(self._reader.server(each)) for each in self._document.operations)
        return origins.most_common(1)[0][0]

    def _scheme_of(self, given: Input) -> SecurityScheme | None:
        slot = _slot(given.location, given.key)
        return next((each for each in self._declared if _slot(each.kind, each.key) == slot), None)

    def _most_carry(self, name: str) -> bool:
        return self._parameter_uses[name] > max(len(self._document.operations) / 2, 1)

    @cached_property
    def _parameter_uses(self) -> Counter[str]:
        uses = Counter[str]()
        for operation in self._document.operations:
            with suppress(DiagnosticError):
                keys = self._reader.parameter_keys(operation)
                uses.update({name for location, name in keys if location != "path"})
        return uses

    def _variable(self, scheme: SecurityScheme) -> str:
        if scheme not in self._variables:
            if place := scheme.misspelt_type:
                message = (
                    f'the scheme "{scheme.name}" has no known `type`, and is sent as an API key'
                )
                self._diagnostics.warn("scheme-type", place, message, "Write `type: apiKey`.")
            name = stem = "_".join(words(scheme.name)).upper() or "KEY"
            while name in self.schemes:
                name = f"{stem}_{len(self.schemes)}" if name == stem else f"{name}_"
            self._variables[scheme], self.schemes[name] = name, _runtime_scheme(scheme)
        return self._variables[scheme]


def _origin(server: str) -> str:
    return "/".join(server.lower().split("/")[:3]) if "://" in server else ""


def _slot(location: str, key: str) -> Slot:
    return location, key.lower() if location == "header" else key


def _one_for_each_slot(schemes: list[SecurityScheme]) -> list[list[SecurityScheme]]:
    """Schemes that fill the same header are one credential, so any one of them will do."""
    by_slot: dict[Slot, list[SecurityScheme]] = {}
    for scheme in schemes:
        location = scheme.kind if scheme.kind in ("query", "cookie") else "header"
        by_slot.setdefault(_slot(location, scheme.key), []).append(scheme)
    return list(map(list, islice(product(*by_slot.values()), _MAX_CHOICES)))


def _sendable(scheme: SecurityScheme) -> bool:
    if scheme.kind in ("header", "cookie"):
        return bool(HEADER_NAME.fullmatch(scheme.key))
    return scheme.kind in ("query", "oauth", "basic", "bearer", "token", "jwt", "apikey")


def _runtime_scheme(scheme: SecurityScheme) -> Scheme:
    hint = shorten_prose(" ".join(scheme.description.split()), 200)
    if scheme.kind in _RANK[1:]:
        prefix = prefix_in(scheme.description, scheme.key) if scheme.kind == "header" else ""
        return Scheme(kind=cast(SchemeKind, scheme.kind), key=scheme.key, prefix=prefix, hint=hint)
    prefix = {"token": "Token ", "apikey": "ApiKey "}.get(scheme.kind, "Bearer ")
    return Scheme(
        kind="bearer",
        prefix=prefix,
        hint=hint,
        token_url=scheme.token_url,
        authorization_code=scheme.authorization_code,
    )


def _rank(scheme: SecurityScheme) -> tuple[int, bool, bool]:
    """Among keys, one that looks like the credential comes before `Sudo` or a one-time code."""
    kind = _RANK.index(scheme.kind) if scheme.kind in _RANK else 0
    looks_like_key = not {"key", "token", "apikey", "auth", "secret"}.isdisjoint(words(scheme.key))
    return kind, scheme.key.lower() != "authorization", not looks_like_key
