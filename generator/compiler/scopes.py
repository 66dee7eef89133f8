"""Chooses the narrowest OAuth scopes that a person must grant for an operation."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from ..spec.document import Document
from ..spec.model import Operation, SecurityScheme
from .words import words

Scopes = tuple[str, ...]

# With such a scope, as Google's `drive.file`, a list would silently leave out most of the records.
_ONLY_THE_APPS_DATA = re.compile(r"\b(its own|this app|add-on)\b", re.IGNORECASE)
_LONG_LIST = 10


class UserScopes:
    """The scopes of the authorization code flow, judged by what each opens in the document."""

    def __init__(self, document: Document, declared: Mapping[str, SecurityScheme]) -> None:
        self._document = document
        self._schemes = {name: each for name, each in declared.items() if each.authorization_code}
        self._descriptions = dict(pair for each in self._schemes.values() for pair in each.scopes)
        self._breadths: dict[Scopes, tuple[int, ...]] = {}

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
            for requirement in self._document.reader.security(operation).alternatives
            for name, scopes in requirement.items()
            if name in self._schemes
        )
        return list(dict.fromkeys(options))

    def _means_any(self, scopes: Scopes) -> bool:
        """Discord lists nearly all its scopes for the few operations that take any token."""
        if len(scopes) < max(_LONG_LIST, len(self._descriptions) / 2):
            return False
        return 2 * len(self._with_long_lists) < len(self._scoped)

    def _breadth(self, scopes: Scopes) -> tuple[int, ...]:
        """Sorts the narrowest first: by what the scopes let a token change, then by their names."""
        if scopes not in self._breadths:
            opened, named = self._opened_by(scopes), [set(words(each)) for each in scopes]
            only_read = all(each & {"read", "readonly"} and "write" not in each for each in named)
            self._breadths[scopes] = (
                any(_ONLY_THE_APPS_DATA.search(self._descriptions.get(s, "")) for s in scopes),
                sum(each.method not in ("GET", "HEAD") for each in opened),
                not only_read,
                # `drive.photos.readonly` would show only a part of what `drive.readonly` does.
                sum(map(len, named)) if only_read else 0,
                len(opened),
                len(scopes),
                -len("".join(scopes)),
            )
        return self._breadths[scopes]

    def _opened_by(self, scopes: Scopes) -> set[Operation]:
        return set().union(*(self._operations_by_scope[scope] for scope in scopes))

    @cached_property
    def _scoped(self) -> dict[Operation, list[Scopes]]:
        options = {operation: self._options(operation) for operation in self._document.operations}
        return {operation: listed for operation, listed in options.items() if any(listed)}

    @cached_property
    def _with_long_lists(self) -> list[Operation]:
        scoped = self._scoped.items()
        return [operation for operation, listed in scoped if max(map(len, listed)) >= _LONG_LIST]

    @cached_property
    def _operations_by_scope(self) -> dict[str, set[Operation]]:
        operations = defaultdict(set)
        for operation, options in self._scoped.items():
            for scope in (scope for scopes in options for scope in scopes):
                operations[scope].add(operation)
        return operations
