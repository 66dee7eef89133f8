"""Chooses the OAuth scopes that an operation asks for; of a person, the narrowest."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from itertools import chain

from ..spec.document import Document
from ..spec.model import Operation, SecurityRequirements
from .words import words

Scopes = tuple[str, ...]

# With such a scope, as Google's `drive.file`, a list would silently leave out most of the records.
_ONLY_THE_APPS_DATA = re.compile(r"\b(its own|this app|add-on)\b", re.IGNORECASE)
_LONG_LIST = 10


def client_scopes(requirements: SecurityRequirements) -> Scopes:
    """Those of the client credentials flow, else of OpenID Connect, which declares no flows."""
    for scheme, scopes in requirements.scopes:
        if scheme.token_url:
            return tuple(scopes)
    for scheme, scopes in requirements.scopes:
        if scheme.is_openid:
            # `openid` asks who the person is, and providers refuse it where there is none.
            return tuple(scope for scope in scopes if scope != "openid")
    return ()


class UserScopes:
    """The scopes of the authorization code flow, judged by what each opens in the document."""

    def __init__(self, document: Document) -> None:
        self._reader = document.reader
        schemes = [s for s in self._reader.security_schemes.values() if s.authorization_code]
        self._descriptions = dict(pair for scheme in schemes for pair in scheme.scopes)
        self._breadth = cache(self._measure_breadth)
        self._operations_by_scope: dict[str, set[Operation]] = defaultdict(set)
        scoped = with_long_lists = 0
        for operation in document.operations if schemes else ():
            options = self._options(operation)
            scoped += any(options)
            with_long_lists += any(len(scopes) >= _LONG_LIST for scopes in options)
            for scope in chain(*options):
                self._operations_by_scope[scope].add(operation)
        self._long_lists_are_rare = 2 * with_long_lists < scoped

    def choose(self, operation: Operation) -> tuple[Scopes, Scopes]:
        """The narrowest alternative, and the single scopes that open all that it does."""
        options = self._options(operation)
        if any(map(self._means_any, options)):
            return (), ()
        if len(options) < 2:
            return options[0] if options else (), ()
        narrowest = min(options, key=self._breadth)
        opened = self._opened_by(narrowest)
        singles = (each for each in options if len(each) == 1 and each != narrowest)
        return narrowest, tuple(each[0] for each in singles if self._opened_by(each) >= opened)

    def _options(self, operation: Operation) -> list[Scopes]:
        # Slack writes `none` for an operation that needs no scope.
        options = (
            tuple(scope for scope in scopes if scope != "none")
            for scheme, scopes in self._reader.security(operation).scopes
            if scheme.authorization_code
        )
        return list(dict.fromkeys(options))

    def _means_any(self, scopes: Scopes) -> bool:
        """Discord lists nearly all its scopes for the few operations that take any token."""
        is_long = len(scopes) >= max(_LONG_LIST, len(self._descriptions) / 2)
        return is_long and self._long_lists_are_rare

    def _measure_breadth(self, scopes: Scopes) -> tuple[int, ...]:
        """Sorts the narrowest first: by what the scopes let a token change, then by their names."""
        opened, named = self._opened_by(scopes), [set(words(each)) for each in scopes]
        only_read = all(each & {"read", "readonly"} and "write" not in each for each in named)
        return (
            any(_ONLY_THE_APPS_DATA.search(self._descriptions.get(s, "")) for s in scopes),
            sum(each.method not in ("GET", "HEAD") for each in opened),
            not only_read,
            # `drive.photos.readonly` would show only a part of what `drive.readonly` does.
            sum(map(len, named)) if only_read else 0,
            len(opened),
            len(scopes),
            -len("".join(scopes)),
        )

    def _opened_by(self, scopes: Scopes) -> set[Operation]:
        return set().union(*(self._operations_by_scope[scope] for scope in scopes))
