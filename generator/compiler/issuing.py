"""Recognises a write that exists to create a credential."""

from __future__ import annotations

from ..runtime.masks.names import judge_for
from ..spec.model import Operation
from .wording import Wording, before_preposition, word_set
from .words import singular

_MAKING = word_set("create add new generate issue mint rotate regenerate reset renew refresh")
_SIGNING_IN = word_set("login signin logon authenticate")


def issues_credential(operation: Operation) -> bool:
    wording = Wording.of(operation)
    if operation.method not in ("POST", "PUT", "PATCH"):
        return False
    if "".join(wording.last) in _SIGNING_IN:
        return True
    route = tuple(word for each in wording.segments[-2:] for word in each)
    phrases = [before_preposition(each) for each in (wording.name, wording.sentence)]
    is_about_one = any(map(_ends_in_credential, (*phrases, route))) or "keys" in route[-2:]
    if {singular(word) for each in (*phrases, wording.last) for word in each} & _MAKING:
        return is_about_one
    # As in POST /oauth/token.
    return operation.method == "POST" and route[-1:] == ("token",) and not wording.ends_in_id


def _ends_in_credential(phrase: tuple[str, ...]) -> bool:
    name = "_".join(singular(word) for word in phrase if word not in _MAKING)
    is_credential = name.endswith(("key", "token", "secret", "credential", "password"))
    return is_credential and (name == "key" or judge_for(name) is not None)
