"""Chooses the credentials that a request carries, and puts them on it."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field

from ..catalog.model import Catalog, Endpoint, Scheme
from ..config.settings import Settings, one_line
from ..config.variables import read_variable
from ..errors import NotSentError
from ..values.request import Request
from .styles import cookie_text, percent

_SECRET_HEADER = re.compile(
    r"(^|[-_])auth$|(authorization|authentication|token|secret|password|credentials?|cookie)$"
    r"|(^|api|access|auth|secret|app|application|private|licen[sc]e|subscription)[-_]?key$",
    re.IGNORECASE,
)
# Under a vaguer name, such as X-Project-Key, only a value that looks random is a secret.
_MAYBE_SECRET_HEADER = re.compile(r"key|token|secret|auth(?!or)|session|sign|jwt", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)[^\s@]{16,}")


@dataclass(frozen=True)
class Credential:
    """A secret, and the scheme by which it is sent."""

    scheme: Scheme
    value: str | None = field(repr=False)
    """None where a token is to be fetched with the OAuth client's credentials."""


class Credentials:
    """The credentials in the settings, and the choice among them for each operation."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._prefix, self._schemes, self._settings = catalog.prefix, catalog.schemes, settings
        self._by_scheme = {
            name: value
            for name in catalog.schemes
            if (value := read_variable(f"{catalog.prefix}TOKEN_{name}", one_line))
        }
        self._fixed_headers = {name.lower() for name in settings.headers}
        of_schemes = {each.key.lower() for each in catalog.schemes.values()}
        self.secret_headers = {
            name: value
            for name, value in settings.headers.items()
            if name.lower() in of_schemes or _is_secret_header(name, value)
        }
        given = [settings.token, settings.client_secret, *self._by_scheme.values()]
        for name, value in self.secret_headers.items():
            cookies = re.findall(r"=([^;]{8,})", value) if name.lower() == "cookie" else []
            given += [value, *cookies]
        self.secrets = frozenset(filter(None, given))

    def choose(self, endpoint: Endpoint, own: str | None) -> list[Credential]:
        """`own` is the caller's credential. It is never replaced by one of the server's."""
        token = own or self._settings.token
        if not own:
            for names in endpoint.security:
                if all(name in self._by_scheme for name in names):
                    return [Credential(self._schemes[n], self._by_scheme[n]) for n in names]
        for names in endpoint.security:
            # Where several schemes are needed, the token fills the one that has no variable set.
            open_names = [name for name in names if not self._is_supplied(name)]
            open_names = open_names or list(names[:1])
            if len(open_names) == 1 and (token or self._can_fetch(open_names[0])):
                return [
                    Credential(self._schemes[n], token if n in open_names else self._by_scheme[n])
                    for n in names
                    if n in open_names or n in self._by_scheme
                ]
        for names in endpoint.security:
            if not own and all(map(self._is_supplied, names)):
                supplied = [name for name in names if name in self._by_scheme]
                return [Credential(self._schemes[n], self._by_scheme[n]) for n in supplied]
        if endpoint.anonymous:
            return []
        raise NotSentError(self._missing(endpoint.security[0]))

    def _is_supplied(self, name: str) -> bool:
        scheme = self._schemes[name]
        in_header = scheme.kind != "query" and scheme.key.lower() in self._fixed_headers
        return name in self._by_scheme or in_header

    def _can_fetch(self, name: str) -> bool:
        settings = self._settings
        return bool(self._schemes[name].token_url and settings.client_id and settings.client_secret)

    def _missing(self, names: tuple[str, ...]) -> str:
        if len(names) > 1:
            variables = " and ".join(f"{self._prefix}TOKEN_{name}" for name in names)
            return f"This operation needs several credentials: set {variables}."
        scheme = self._schemes[names[0]]
        form = " as user:password" if scheme.kind == "basic" else ""
        client = f", or {self._prefix}CLIENT_ID and {self._prefix}CLIENT_SECRET"
        return (
            f"No API credential is set: set {self._prefix}TOKEN{form}"
            f"{client if scheme.token_url else ''} in the server's environment."
        )


def _is_secret_header(name: str, value: str) -> bool:
    vague = _MAYBE_SECRET_HEADER.search(name) and _RANDOM.fullmatch(value)
    return bool(_SECRET_HEADER.search(name) or vague)


def basic_text(user_and_password: str) -> str:
    pair = user_and_password if ":" in user_and_password else f"{user_and_password}:"
    return base64.b64encode(pair.encode()).decode()


def attach(request: Request, scheme: Scheme, value: str) -> None:
    match scheme.kind:
        case "query":
            request.query.append(f"{percent(scheme.key)}={percent(value)}")
        case "cookie":
            request.cookies.append(f"{scheme.key}={cookie_text(value)}")
        case "basic":
            request.set_header(scheme.key, f"Basic {basic_text(value)}")
        case _:
            typed_with_prefix = value.lower().startswith(scheme.prefix.lower())
            request.set_header(scheme.key, value if typed_with_prefix else scheme.prefix + value)
