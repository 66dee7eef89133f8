"""Recognises a write that exists to create a credential."""

from __future__ import annotations

from ..runtime.masks.names import judge_for
from ..spec.model import Operation
from .wording import Wording, before_preposition, word_set
from .words import singular

_MAKING = word_set("create add new generate issue mint rotate regenerate reset renew refresh")
# The caller supplies such a key, and it is no secret.
_PUBLIC = word_set("public ssh gpg pgp deploy")
_SIGNING_IN = word_set("login signin logon authenticate")


def issues_credential(operation: Operation) -> bool:
    wording = Wording.of(operation)
    # A write to an id of the caller's choice stores a secret that the caller has already.
    if operation.method not in ("POST", "PUT", "PATCH") or wording.ends_in_id:
        return False
    if "".join(wording.last) in _SIGNING_IN:
        return True
    route = tuple(word for each in wording.segments[-2:] for word in each)
    phrases = [before_preposition(each) for each in (wording.name, wording.sentence)]
    is_about_one = any(map(_ends_in_credential, (*phrases, route))) or "keys" in route[-2:]
    said = {singular(word) for each in (*phrases, wording.last) for word in each}
    if said & _MAKING:
        return is_about_one and not ("key" in said and said & _PUBLIC)
    # As in POST /oauth/token.
    asks = wording.opening in ("", "get", "request", "obtain", "exchange")
    return operation.method == "POST" and route[-1:] == ("token",) and asks and "revoke" not in said


def _ends_in_credential(phrase: tuple[str, ...]) -> bool:
    name = "_".join(singular(word) for word in phrase if word not in _MAKING)
    is_credential = name.endswith(("key", "token", "secret", "credential", "password"))
    return is_credential and (name == "key" or judge_for(name) is not None)
