"""Which credentials an operation takes, and which of its parameters are really credentials."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Scheme, SchemeKind
from ..runtime.catalog.portable import shorten_prose
from ..runtime.values.request import HEADER_NAME
from ..spec.document import Document
from ..spec.model import Operation, SecurityScheme
from .inputs import Input, unsendable
from .words import words

_RANK = ("bearer", "header", "query", "cookie", "basic")
_BEARER = SecurityScheme("bearer", "bearer")


@dataclass(frozen=True)
class Access:
    """The credentials that one operation takes."""

    alternatives: tuple[tuple[str, ...], ...]
    anonymous: bool
    oauth_scopes: tuple[str, ...]


class Security:
    """Chooses each operation's security schemes, and gathers those in use."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._declared = document.reader.security_schemes()
        self._variables: dict[SecurityScheme, str] = {}
        self.schemes: dict[str, Scheme] = {}

    def is_credential(self, given: Input) -> bool:
        location, key = given.location, given.key.lower()
        if location == "header" and key in ("authorization", "token"):
            return True
        if key == "token" and location in ("query", "field") and self._most_carry_token:
            return True
        return self._scheme_of(given) is not None

    def access(self, operation: Operation, parameters: list[Input]) -> Access:
        """`parameters` are the operation's inputs that are credentials."""
        requirements = self._document.reader.security(operation)
        listed = [
            [self._declared.get(name, _BEARER) for name in names]
            for names in requirements.alternatives
        ]
        named = [schemes for schemes in listed if schemes]
        alternatives = [schemes for schemes in named if all(map(_sendable, schemes))]
        anonymous = len(named) < len(listed) or not listed
        if not alternatives and not anonymous:
            kinds = " or ".join(
                sorted({scheme.kind for each in named for scheme in each if not _sendable(scheme)})
            )
            raise unsendable(requirements.place, f"it needs {kinds} authentication")
        own = [self._scheme_of(each) or _implied(each) for each in parameters]
        if not alternatives and not parameters and self._is_elsewhere(operation):
            return Access((), True, ())
        if not alternatives:
            usable = sorted(filter(_sendable, self._declared.values()), key=_rank)
            declared_own = [scheme for scheme in own if scheme in usable]
            alternatives = [[each] for each in declared_own or usable[:1] or own or [_BEARER]]
            anonymous = not any(each.required for each in parameters)
        for given, scheme in zip(parameters, own, strict=True):
            # A key that is required as a parameter is needed whichever alternative is taken.
            if given.required and scheme in self._declared.values():
                covered = any(scheme.key == other.key for each in alternatives for other in each)
                alternatives = (
                    alternatives if covered else [[*schemes, scheme] for schemes in alternatives]
                )
        ranked = [sorted(each, key=_rank) for each in alternatives]
        ranked.sort(key=lambda each: (len(each), _rank(each[0])))
        scopes = [
            needed
            for requirement in requirements.alternatives
            for name, needed in requirement.items()
            if self._declared.get(name, _BEARER).token_url
        ]
        names = dict.fromkeys(tuple(map(self._variable, each)) for each in ranked)
        return Access(tuple(names), anonymous, tuple(scopes[0]) if scopes else ())

    def _is_elsewhere(self, operation: Operation) -> bool:
        """Whether it is on another host than the API's main one, where a credential could leak."""
        origin = _origin(self._document.reader.server(operation))
        return bool(origin) and origin != self._main_origin

    @cached_property
    def _main_origin(self) -> str:
        reader = self._document.reader
        if server := reader.server():
            return _origin(server)
        origins = Counter(_origin(reader.server(each)) for each in self._document.operations)
        return origins.most_common(1)[0][0]

    def _scheme_of(self, given: Input) -> SecurityScheme | None:
        for scheme in self._declared.values():
            same = scheme.key == given.key or (
                given.location == "header" and scheme.key.lower() == given.key.lower()
            )
            if scheme.kind == given.location and same:
                return scheme
        return None

    @cached_property
    def _most_carry_token(self) -> bool:
        carrying, operations = 0, self._document.operations
        for operation in operations:
            with suppress(DiagnosticError):
                keys = self._document.reader.parameter_keys(operation)
                carrying += any(name == "token" and location != "path" for location, name in keys)
        return carrying > max(len(operations) / 2, 1)

    def _variable(self, scheme: SecurityScheme) -> str:
        if scheme not in self._variables:
            name = stem = "_".join(words(scheme.name)).upper() or "KEY"
            while name in self.schemes:
                name = f"{stem}_{len(self.schemes)}" if name == stem else f"{name}_"
            self._variables[scheme], self.schemes[name] = name, _runtime_scheme(scheme)
        return self._variables[scheme]


def _origin(server: str) -> str:
    return "/".join(server.lower().split("/")[:3]) if "://" in server else ""


def _implied(given: Input) -> SecurityScheme:
    if given.key.lower() == "authorization":
        return _BEARER
    return SecurityScheme(given.key, "header" if given.location == "header" else "query", given.key)


def _sendable(scheme: SecurityScheme) -> bool:
    if scheme.kind in ("header", "cookie"):
        return bool(HEADER_NAME.fullmatch(scheme.key))
    return scheme.kind in ("query", "oauth", "basic", "bearer", "token", "jwt", "apikey")


def _runtime_scheme(scheme: SecurityScheme) -> Scheme:
    hint = shorten_prose(" ".join(scheme.description.split()), 200)
    if scheme.kind in _RANK[1:]:
        return Scheme(kind=cast(SchemeKind, scheme.kind), key=scheme.key, hint=hint)
    prefix = {"token": "Token ", "apikey": "ApiKey "}.get(scheme.kind, "Bearer ")
    return Scheme(kind="bearer", prefix=prefix, hint=hint, token_url=scheme.token_url)


def _rank(scheme: SecurityScheme) -> tuple[int, bool, bool]:
    """Among keys, one that looks like the credential comes before `Sudo` or a one-time code."""
    kind = _RANK.index(scheme.kind) if scheme.kind in _RANK else 0
    looks_like_key = not {"key", "token", "apikey", "auth", "secret"}.isdisjoint(words(scheme.key))
    return kind, scheme.key.lower() != "authorization", not looks_like_key
