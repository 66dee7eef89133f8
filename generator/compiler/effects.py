"""What an operation does, as far as its own words tell."""

from __future__ import annotations

from ..spec.document import Operation
from .words import literal_segments, singular, words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READING = _set(
    "get list search find fetch read show describe retrieve query check count info lookup download "
    "view preview index browse is has exists export status history watch stream"
)
_IRREVERSIBLE = _set(
    "delete remove destroy purge erase wipe terminate cancel refund send purchase buy pay charge "
    "revoke void payout transfer reset uninstall kick ban renew reinstall recreate"
)
# Verbs that are seldom nouns: as the last word of a path, they are what the call does.
_PLAINLY_ACTING = _set(
    "delete remove destroy purge erase wipe terminate cancel revoke uninstall logout signout "
    "unsubscribe activate deactivate enable disable approve reject restart reboot shutdown reset "
    "create add send resend"
)
_ACTING = (_PLAINLY_ACTING | _IRREVERSIBLE | _set(
    "set update edit put post patch publish unpublish push open close share invite join leave "
    "start stop pause resume run execute trigger submit subscribe accept decline confirm archive "
    "unarchive rename move restore connect disconnect request exchange complete completed failed "
    "mark clear flush lock unlock assign unassign login sync rotate regenerate"
))  # fmt: skip
_CREDENTIALS = _set(
    "oauth oauth2 oidc token webhook hook credential secret password apikey login logout signin"
)


def reads_only(operation: Operation) -> bool:
    if operation.method not in ("GET", "HEAD", "QUERY"):
        return False
    named = words(operation.node.text("operationId"))
    segments = literal_segments(operation.path)
    last = words(segments[-1].rpartition(".")[2]) if segments else ()
    if len(last) == 1 and last[0] in _PLAINLY_ACTING:
        return False
    if named and named[0] in _ACTING - {"open", "post", "request", "run", "share", "transfer"}:
        # `lock_list` lists locks, but `deleteList` deletes.
        return named[0] not in _PLAINLY_ACTING and not _READING.isdisjoint(named[1:])
    if not _READING.isdisjoint((*named, *last)):
        return True
    if segments and "." in segments[-1] and last:
        return _ACTING.isdisjoint(last)
    if operation.path.rstrip("/").endswith("}") and not named:
        return True
    return _PLAINLY_ACTING.isdisjoint((*named, *last[:1])) and not (named and named[-1] in _ACTING)


def irreversible_verb(method: str, path: str, *names: str) -> str | None:
    """The word that makes a write look irreversible, if there is one."""
    if method == "DELETE":
        return "delete"
    last = literal_segments(path)[-1:]
    said = [word for text in (*names, *last) for word in words(text)]
    if verb := next((word for word in said if word in _IRREVERSIBLE), None):
        return verb
    made = singular(words(last[0])[-1]) if last and words(last[0]) and method == "POST" else ""
    costly = ("refund", "charge", "payout", "payment", "purchase", "transfer", "order", "message")
    return made if made in (*costly, "cancellation", "email") and path[-1] != "}" else None


def credential_word(path: str, *names: str) -> str | None:
    """The word that shows an operation to be about credentials or webhooks, if there is one."""
    for text in (*literal_segments(path), *names):
        said = [singular(word) for word in words(text)]
        pairs = [a + b for a, b in zip(said, said[1:], strict=False)]
        keys = ("accesskey", "secretkey", "privatekey", "sshkey", "deploykey")
        if found := next((w for w in (*said, *pairs) if w in _CREDENTIALS or w in keys), None):
            return found
    return "auth" if any(words(each)[:1] == ("auth",) for each in literal_segments(path)) else None
