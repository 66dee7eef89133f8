"""Finds the credentials that an operation could hand to a model."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..compiler.replies import Replies
from ..compiler.shapes import Shape
from ..compiler.wording import Wording, before_preposition, word_set
from ..compiler.words import singular, words
from ..spec.model import Operation, RaisedSchema

_DEPTH = 4
_SECRET = re.compile(
    r"(^| )(secret|password|passwd|pwd|passphrase|passcode|credential|jwt|dsn|otp|kubeconfig"
    r"|apikey|token|connection (string|uri|url)|(recovery|backup|authorization|auth) code"
    r"|(login|signin|sign in|magic|sso) (link|url)"
    r"|authorization header|(api|access|secret|private|signing|encryption|license|licence|stream"
    r"|activation|auth|master|shared|client|sdk|admin|account|app|hmac|session) key)"
    r"( (value|plain|plaintext|hash|pem|data|string|base64))?$"
)
# Tokens that open nothing: positions in a list, and pieces of text.
_HARMLESS = re.compile(
    r"\b(next|prev|previous|page|paging|pagination|continuation|continue|cursor|sync|resume|scroll"
    r"|start|idempotency|request|count|max|total|input|output|prompt|completion|usage|is|has"
    r"|erc\d*|nft|crypto|design)\b.*\b(token)$|^(is|has|use|require|requires|show|include) "
)
_PAGING = re.compile(r"\bpag(e|es|ing|inat\w+)\b|\bcursor\b|\bcontinu", re.IGNORECASE)
_SAYS_SECRET = re.compile(
    r"only (be )?(shown|returned|displayed|visible) once|(shown|returned|displayed) only once"
    r"|^(the |an? )?(\w+ )?(secret|password|(api|encryption|private) key)\b(?!'s| (id|name|type))",
    re.IGNORECASE,
)
# In a record that is a credential, these hold it.
_CONTENT = word_set("key value values code content data plaintext")
_SIGNING_IN = word_set("login signin logon logout signout authenticate authorize callback slo")
_PROTOCOLS = word_set("oauth oauth2 oidc")
_REVEALING = re.compile(
    r"^(reveal|unmask|decrypt|decrypted|with decryption)$"
    r"|^(include|show|reveal|with|return|expose|decrypt|unmask|display)\b.*"
    r"\b(secret|password|credential|sensitive|token|key|decrypted)( value| data| field)?$"
)
_CONCEALING = re.compile(r"^(mask|redact|hide|obfuscate|exclude)\b.*\b(secret|password|sensitive)")


@dataclass(frozen=True)
class Exposure:
    """What an operation's reply gives away."""

    purpose: str = ""
    """Why handing out a credential seems to be what the operation is for, if it does."""
    fields: tuple[str, ...] = ()
    """The paths to mask."""


class Secrets:
    """Reads the replies of one document, which share their schemas."""

    def __init__(self, replies: Replies) -> None:
        self._replies, self._shapes = replies, replies.shapes
        # An entry keeps its schema, so that no other can take over the id in its key.
        self._found: dict[tuple[object, ...], tuple[RaisedSchema, dict[str, str]]] = {}

    def exposure(self, operation: Operation) -> Exposure:
        wording, reply = Wording.of(operation), self._replies.of(operation)
        subject = _credential_subject(wording)
        content = _CONTENT if subject else frozenset[str]()
        if subject in ("link", "url"):
            content = word_set("link url")
        if _is_environment(wording):
            content = word_set("value values")
        fields = tuple(self._secret_fields(reply.shape.schema, _DEPTH, content).values())
        if operation.method == "DELETE" or reply.has_no_content:
            return Exposure(fields=fields)
        steps = (*wording.last, "".join(wording.last), *wording.sentence[:3])
        step = next((word for word in steps if word in _SIGNING_IN), "")
        is_step = step in ("".join(wording.last), *wording.last[-1:]) or operation.method == "GET"
        if step and is_step and not wording.ends_in_id and not _lists(operation, wording):
            return Exposure(f"signs in or out ({step})", fields)
        flow = next((each[0] for each in wording.segments[-3:] if each[0] in _PROTOCOLS), "")
        if wording.last[-1:] in (("webhook",), ("webhooks",)):
            flow = "webhook"  # Its record often holds a signing secret.
        if subject and fields and not _lists(operation, wording):
            return Exposure(f"hands out a credential ({subject})", fields)
        if (subject or flow) and not _is_described(reply.shape):
            return Exposure(f"may hand out a credential ({subject or flow})", fields)
        return Exposure(fields=fields)

    def _secret_fields(
        self, schema: RaisedSchema, depth: int, content: frozenset[str]
    ) -> dict[str, str]:
        """Each secret field's name with its path, which is `**.name` if it has several."""
        key = (schema.get("$ref") or id(schema), depth, content)
        if key in self._found:
            return self._found[key][1]
        found: dict[str, str] = {}

        def note(name: str, path: str) -> None:
            # What is nested this deep may well recur below the levels that are read.
            is_deep = "**" in path or path.count(".") >= _DEPTH - 1
            is_anywhere = is_deep or found.get(name, path) != path
            found[name] = f"**.{name}" if is_anywhere else path

        for shape in self._shapes.of(schema).alternatives:
            inner = dict(shape.get("properties", {}))
            if isinstance(shape.get("additionalProperties"), dict):
                inner["*"] = shape["additionalProperties"]
            if "items" in shape and depth:
                # A list costs no depth, unless it holds lists, which may go on for ever.
                nested = bool(self._shapes.of(shape["items"]).items)
                for each in self._secret_fields(shape["items"], depth - nested, content).items():
                    note(*each)
            # A mask can't name a key that has brackets.
            for name, member in ((k, each) for k, each in inner.items() if "[" not in k):
                if self._is_secret(name, member, content):
                    note(name, name)
                elif depth:
                    for deeper, path in self._secret_fields(member, depth - 1, content).items():
                        note(deeper, f"{name}.{path}")
        self._found[key] = schema, found
        return found

    def _is_secret(self, name: str, member: RaisedSchema, content: frozenset[str]) -> bool:
        if name == "tokens":
            return False  # More often pieces of text than credentials.
        is_named_so = _names_secret(words(name)) or name.lower() in content
        if not is_named_so and not _CONTENT.intersection(words(name)[-1:]):
            return False
        shape = self._shapes.of(member)
        description = shape.keywords.get("description", "")
        values = self._shapes.merger.forms((shape.items or shape).schema)
        if not any(_is_opaque(each, objects_too=name.lower() not in content) for each in values):
            return False
        if words(name)[-1] == "token" and _PAGING.search(description):
            return False
        return is_named_so or bool(_SAYS_SECRET.search(description))


def _is_described(reply: Shape) -> bool:
    """An envelope alone says nothing of what is inside it."""
    return not (reply.items or reply).fields.keys() <= {"ok", "success", "status", "message"}


def _is_opaque(shape: RaisedSchema, objects_too: bool) -> bool:
    """Whether a value may be any text, or an object whose fields are not described."""
    kinds = shape.get("type", ["string"])
    is_described = shape.keys() & {"enum", "properties"}
    return not is_described and ("string" in kinds or (objects_too and "object" in kinds))


def is_masked(path: str, mask: Collection[str]) -> bool:
    """Whether `mask` hides one of an `Exposure`'s fields, or something that holds it."""
    wildcards = {"*": r"[^.]+\.", "**": r"([^.]+\.)*"}
    for each in mask:
        steps = (wildcards.get(step, re.escape(f"{step}.")) for step in each.split("."))
        if re.match("".join(steps), f"{path}."):
            return True
    # `**.token` stands for several places, which a mask may name one by one.
    return path.startswith("**") and sum(f".{each}".endswith(path[2:]) for each in mask) > 1


def safe_setting(argument: str) -> bool | None:
    """For a switch such as `include_secrets`, the value that keeps secrets out of the reply."""
    text = " ".join(map(singular, words(argument)))
    return False if _REVEALING.search(text) else True if _CONCEALING.search(text) else None


def _names_secret(phrase: tuple[str, ...]) -> bool:
    text = " ".join(map(singular, phrase))
    return bool(_SECRET.search(text)) and not _HARMLESS.search(text)


def _credential_subject(wording: Wording) -> str:
    """The kind of credential that the operation is about, if it is about one."""
    last = wording.last
    if last and last[-1] in ("rotate", "regenerate", "reset", "refresh", "reveal", "renew"):
        last = wording.segments[-2] if len(wording.segments) > 1 else last
    said = before_preposition(wording.sentence)
    name = tuple(word for word in before_preposition(wording.name) if not word[-1].isdigit())
    if any(_HARMLESS.search(" ".join(map(singular, each))) for each in (name, said)):
        return ""
    return next((singular(each[-1]) for each in (last, name, said) if _names_secret(each)), "")


def _is_environment(wording: Wording) -> bool:
    text = " ".join(map(singular, (*wording.name, *wording.last)))
    return bool(re.search(r"\benv$|\benv(ironment)? ?var(iable)?\b|\bconfig var\b", text))


def _lists(operation: Operation, wording: Wording) -> bool:
    gets_collection = operation.method == "GET" and wording.ends_in_list
    return gets_collection or "list" in (*wording.name, wording.opening)
