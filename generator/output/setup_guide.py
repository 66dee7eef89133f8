"""What the generated README and `.env.example` say about settings and clients."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic.fields import FieldInfo

from ..runtime.catalog.model import Catalog, Json, Scheme
from ..runtime.config.settings import Settings
from ..runtime.config.variables import host_variables
from ..runtime.hosting.settings import HostingSettings
from ..runtime.upstream.addresses import is_complete
from ..runtime.upstream.oauth_client import declared_flow
from .escaping import json_text

_FOR_LOGIN = ("client_authorization_url", "client_redirect_uri", "client_scopes")


@dataclass(frozen=True)
class Variable:
    """An environment variable, as the README's table shows it."""

    name: str
    description: str
    default: str = ""


def variables_of(fields: dict[str, FieldInfo], prefix: str) -> list[Variable]:
    return [
        Variable(prefix + name.upper(), field.description or "", _as_setting(field.default))
        for name, field in fields.items()
    ]


def _as_setting(default: Json) -> str:
    if isinstance(default, tuple):
        return ",".join(default)
    if default is None or default == {}:
        return ""
    return str(default).lower() if isinstance(default, bool) else str(default)


def server_variables(catalog: Catalog) -> list[Variable]:
    prefix, fields = catalog.prefix, dict(Settings.model_fields)
    can_log_in = declared_flow(catalog) is not None
    if not can_log_in:
        fields = {name: field for name, field in fields.items() if name not in _FOR_LOGIN}
        if not any(scheme.token_url for scheme in catalog.schemes.values()):
            fields = {name: each for name, each in fields.items() if not name.startswith("client_")}
    base_url, token, *others = variables_of(fields, prefix)
    given = f"Default: {catalog.server}" if is_complete(catalog.server) else "Required."
    hosts = [
        Variable(prefix + variable, f"Replaces {server} alone.")
        for server, variable in host_variables(catalog).items()
        if server != catalog.server
    ]
    schemes = [
        Variable(f"{prefix}TOKEN_{name}", f"The credential for one scheme. {_how_sent(scheme)}")
        for name, scheme in catalog.schemes.items()
    ]
    if len(schemes) == 1:
        sent = _how_sent(*catalog.schemes.values())
        token, schemes = Variable(token.name, f"The API credential. {sent}"), []
    if can_log_in:
        token = Variable(token.name, f"{token.description} Or sign in: {catalog.command} login")
    base_url = Variable(base_url.name, f"{base_url.description} {given}")
    return [token, *schemes, base_url, *{each.name: each for each in hosts}.values(), *others]


def hosting_variables(catalog: Catalog) -> list[Variable]:
    return variables_of(HostingSettings.model_fields, catalog.prefix)


def _how_sent(scheme: Scheme) -> str:
    how = {
        "bearer": f"Sent as a {scheme.prefix.strip()} token.",
        "basic": "Written user:password, and sent by Basic authentication.",
        "query": f"Sent as the query parameter {scheme.key}.",
    }.get(scheme.kind, f"Sent as typed, in the {scheme.kind} {scheme.key}.")
    return f"{how} {scheme.hint}".rstrip()


def needed_environment(catalog: Catalog) -> dict[str, str]:
    endpoints = [tool.endpoint for tool in catalog.tools if tool.endpoint]
    best = next((each.security[0] for each in endpoints if not each.anonymous), ("",))
    names = ["TOKEN"] if len(best) == 1 else [f"TOKEN_{name}" for name in best]
    needed = {catalog.prefix + name: "YOUR_TOKEN" for name in names}
    if not is_complete(catalog.server):
        needed[f"{catalog.prefix}BASE_URL"] = "https://YOUR_HOST"
    return needed


def client_configuration(catalog: Catalog, key: str, **extra: str) -> str:
    server = {**extra, "command": catalog.command, "env": needed_environment(catalog)}
    return json_text({key: {catalog.name: server}})
