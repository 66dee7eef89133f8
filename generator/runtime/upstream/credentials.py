"""Chooses the credentials that a request carries, and puts them on it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial

from ..catalog.model import Catalog, Endpoint, Scheme
from ..config.settings import Settings, one_line
from ..config.variables import read_variable
from ..errors import NotSentError
from ..values.request import Request
from ..values.token import TokenSource
from .addresses import Addresses
from .oauth_client import declared_flow
from .redirects import Exchange
from .saved_login import SavedLogin
from .styles import basic_text, cookie_text, percent
from .token_client import ClientCredentialsGrant, TokenClient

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
    value: str | TokenSource = field(repr=False)
    source: str
    """Where the value is from, for a message."""


class Credentials:
    """The credentials in the settings, and the choice among them for each operation."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        addresses: Addresses,
        saved_login: SavedLogin,
        exchange: Exchange,
    ) -> None:
        self._prefix, self._schemes, self._settings = catalog.prefix, catalog.schemes, settings
        self._login = f"`{catalog.command} login`"
        self._addresses, self._saved_login = addresses, saved_login
        client = TokenClient(
            exchange, settings.client_id or "", settings.client_secret, settings.client_token_params
        )
        self._grant_for = cache(partial(ClientCredentialsGrant, client))
        # The callers of a hosted server must never act as whoever logged in on its machine.
        flow = None if settings.auth else declared_flow(catalog)
        self._login_schemes = {
            name
            for name, each in catalog.schemes.items()
            if flow and (own := each.authorization_code) and own.token_url == flow.token_url
        }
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
            if name.lower() in of_schemes or is_secret_header(name, value)
        }
        given = [settings.token, settings.client_secret, *self._by_scheme.values()]
        for name, value in self.secret_headers.items():
            cookies = re.findall(r"=([^;]{8,})", value) if name.lower() == "cookie" else []
            given += [value, *cookies]
        self.secrets = frozenset(filter(None, given))

    def choose(self, endpoint: Endpoint, own: str | TokenSource | None) -> list[Credential]:
        """`own` is the caller's credential. It is never replaced by one of the server's."""
        lacking = {
            names: [name for name in names if not self._is_supplied(name)]
            for names in endpoint.security
        }
        supplied = [] if own else [names for names in lacking if not lacking[names]]
        for names in supplied:
            if all(name in self._by_scheme for name in names):
                return self._from_variables(names)
        # Where several schemes are needed, a token fills the one that has no variable set.
        gaps = {names: (lacks or names)[0] for names, lacks in lacking.items() if len(lacks) <= 1}
        token = own or self._settings.token
        # A sign-in serves only where the settings have no credential that will do.
        may_sign_in = not token and not supplied
        for names, gap in gaps.items():
            if may_sign_in and gap in self._login_schemes and self._saved_login.exists():
                return self._filled(names, gap, self._saved_login, f"the token of {self._login}")
        for names, gap in gaps.items():
            if token:
                source = "the caller's own credential" if own else f"{self._prefix}TOKEN"
                return self._filled(names, gap, token, source)
            if grant := self._client_grant(self._schemes[gap], endpoint):
                source = f"a token fetched with {self._prefix}CLIENT_ID"
                return self._filled(names, gap, grant, source)
        if supplied:
            return self._from_variables(supplied[0])
        if endpoint.anonymous:
            return []
        raise NotSentError(self._missing(endpoint))

    def describe(self, endpoint: Endpoint, credentials: list[Credential]) -> str:
        """Says what a request carried, for when the API refuses it."""
        if not endpoint.security:
            return "The request carried no credential, since the operation declares no security."
        sent = [f"{each.source} {_how_sent(each)}" for each in credentials]
        sent += [f"the header {name} of {self._prefix}HEADERS" for name in self.secret_headers]
        said = f"The request carried {' and '.join(sent)}." if sent else self._missing(endpoint)
        schemes = [each.scheme for each in credentials]
        schemes = schemes or [self._schemes[name] for name in endpoint.security[0]]
        hints = " ".join(each.hint for each in schemes if each.hint)
        return f'{said} The API\'s document says: "{hints}"' if hints else said

    def _from_variables(self, names: Iterable[str]) -> list[Credential]:
        return [
            Credential(self._schemes[name], self._by_scheme[name], f"{self._prefix}TOKEN_{name}")
            for name in names
            if name in self._by_scheme
        ]

    def _filled(
        self, names: tuple[str, ...], gap: str, value: str | TokenSource, source: str
    ) -> list[Credential]:
        others = self._from_variables(name for name in names if name != gap)
        return [Credential(self._schemes[gap], value, source), *others]

    def _client_grant(self, scheme: Scheme, endpoint: Endpoint) -> TokenSource | None:
        is_bearer = scheme.kind == "bearer" or scheme.prefix == "Bearer "
        has_url = scheme.token_url or (is_bearer and self._settings.client_token_url)
        if not (has_url and self._settings.client_id and self._settings.client_secret):
            return None
        url = self._addresses.token_url(scheme.token_url or "", endpoint.server)
        remedy = (
            f"Check {self._prefix}CLIENT_ID and {self._prefix}CLIENT_SECRET. Other fields, such as "
            f"scope or audience, go in {self._prefix}CLIENT_TOKEN_PARAMS."
        )
        return self._grant_for(url, endpoint.oauth_scopes, self._or_login(remedy, endpoint))

    def _is_supplied(self, name: str) -> bool:
        scheme = self._schemes[name]
        in_header = scheme.kind != "query" and scheme.key.lower() in self._fixed_headers
        return name in self._by_scheme or in_header

    def _or_login(self, remedy: str, endpoint: Endpoint) -> str:
        if any(self._login_schemes.intersection(names) for names in endpoint.security):
            return f"{remedy} Or run {self._login} in a terminal, to sign in."
        return remedy

    def _missing(self, endpoint: Endpoint) -> str:
        prefix, names = self._prefix, endpoint.security[0]
        if len(names) > 1:
            variables = " and ".join(f"{prefix}TOKEN_{name}" for name in names)
            remedy = f"This operation needs several credentials: set {variables}."
        else:
            scheme = self._schemes[names[0]]
            what = f"{prefix}TOKEN as user:password" if scheme.kind == "basic" else f"{prefix}TOKEN"
            what += f", or {prefix}CLIENT_ID and {prefix}CLIENT_SECRET" if scheme.token_url else ""
            remedy = f"No API credential is set: set {what} in the server's environment."
        return self._or_login(remedy, endpoint)


def is_secret_header(name: str, value: str) -> bool:
    vague = _MAYBE_SECRET_HEADER.search(name) and _RANDOM.fullmatch(value)
    return bool(_SECRET_HEADER.search(name) or vague)


def attach(request: Request, scheme: Scheme, value: str) -> None:
    match scheme.kind:
        case "query":
            request.query.append(f"{percent(scheme.key)}={percent(value)}")
        case "cookie":
            request.cookies.append(f"{scheme.key}={cookie_text(value)}")
        case _ if _typed_scheme(scheme, value):
            request.set_header(scheme.key, value)
        case "basic":
            request.set_header(scheme.key, f"Basic {basic_text(value)}")
        case _:
            request.set_header(scheme.key, scheme.prefix + value)


def _typed_scheme(scheme: Scheme, value: str) -> str | None:
    """The `Basic` of "Basic YW5u...". With a colon, the value is a user's name and password."""
    typed = re.match(r"([A-Za-z][\w.-]*) +\S", value)
    return typed[1] if typed and not (scheme.kind == "basic" and ":" in value) else None


def _how_sent(credential: Credential) -> str:
    scheme = credential.scheme
    if scheme.kind != "basic" and not scheme.prefix:
        return f"as it is, in the {scheme.kind} {scheme.key}"
    if isinstance(credential.value, str) and _typed_scheme(scheme, credential.value):
        # The first word is not quoted: if the value has a stray space, it is part of the secret.
        return f"as it is typed, with its own scheme, in the header {scheme.key}"
    name = "Basic" if scheme.kind == "basic" else scheme.prefix.strip()
    return f'by the {name} scheme; for another scheme, type it as in "Token VALUE"'
