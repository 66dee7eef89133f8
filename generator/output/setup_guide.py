"""What the generated pages, `.env.example` and installers say about settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pydantic.fields import FieldInfo

from ..runtime.catalog.model import Catalog, Json, Scheme
from ..runtime.commands.client_setup import needed_environment
from ..runtime.config.settings import Settings
from ..runtime.config.variables import host_variables
from ..runtime.hosting.settings import HostingSettings
from ..runtime.upstream.addresses import is_complete
from ..runtime.upstream.oauth_client import declared_flow
from .escaping import one_line

_FOR_LOGIN = ("client_authorization_url", "client_redirect_uri", "client_scopes")
_FOR_HTTP = ("auth", "public_url", "allowed_hosts", "allowed_origins", "max_request_bytes")


@dataclass(frozen=True)
class Variable:
    """An environment variable, as the README's table and an installer show it."""

    name: str
    description: str
    default: str = ""
    title: str = ""
    """This and the rest are only for an installer, which reads `server.json` or a bundle."""
    is_required: bool = False
    is_secret: bool = False
    is_flag: bool = False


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


def http_variables(catalog: Catalog) -> list[Variable]:
    """Those of the server's variables that mean nothing on stdio."""
    return variables_of({name: Settings.model_fields[name] for name in _FOR_HTTP}, catalog.prefix)


def hosting_variables(catalog: Catalog) -> list[Variable]:
    return variables_of(HostingSettings.model_fields, catalog.prefix)


def _how_sent(scheme: Scheme) -> str:
    written = f"with the prefix {scheme.prefix.strip()}" if scheme.prefix else "as typed"
    how = {
        "bearer": f"Sent as a {scheme.prefix.strip()} token.",
        "basic": "Written user:password, and sent by Basic authentication.",
        "query": f"Sent as the query parameter {scheme.key}.",
    }.get(scheme.kind, f"Sent {written}, in the {scheme.kind} {scheme.key}.")
    return f"{how} {scheme.hint}".rstrip()


def install_settings(catalog: Catalog) -> dict[str, Variable]:
    """The few settings that an installer asks for, by their keys, with the credentials first."""
    prefix, schemes, needed = catalog.prefix, catalog.schemes, needed_environment(catalog)
    titles = {"TOKEN": "API credential"} if schemes and f"{prefix}TOKEN" in needed else {}
    if len(schemes) > 1:
        titles |= {f"TOKEN_{name}": f"Credential for {name.lower()}" for name in schemes}
    if any(scheme.token_url for scheme in schemes.values()):
        titles |= {"CLIENT_ID": "OAuth client id", "CLIENT_SECRET": "OAuth client secret"}
    titles |= {"BASE_URL": "API address", "READ_ONLY": "Read only", "TOOL_MODE": "Tool mode"}
    required = _required_credentials(catalog)
    if f"{prefix}BASE_URL" in needed:
        required.add("BASE_URL")
    variables = {each.name.removeprefix(prefix): each for each in server_variables(catalog)}
    variables["TOOL_MODE"] = Variable(f"{prefix}TOOL_MODE", _installed_modes(catalog))
    return {
        name.lower(): replace(
            variables[name],
            title=title,
            description=one_line(variables[name].description),
            is_required=name in required,
            is_secret=name.startswith("TOKEN") or name == "CLIENT_SECRET",
            is_flag=name == "READ_ONLY",
        )
        for name, title in titles.items()
    }


def _installed_modes(catalog: Catalog) -> str:
    """An installer adds no extras, so it has the sandbox only if the project depends on that."""
    modes = "list shows every tool; search shows a few that find and call the rest"
    if catalog.tool_mode == "code":
        modes += "; code adds scripts, except on Windows for ARM"
    return f"{modes}. Leave it empty for the server's own choice."


def _required_credentials(catalog: Catalog) -> set[str]:
    """Those that nothing can stand in for. An installer won't start the server without them."""
    endpoints = [tool.endpoint for tool in catalog.tools if tool.endpoint]
    alternatives = [names for each in endpoints if not each.anonymous for names in each.security]
    always_needed = {
        name
        for name, scheme in catalog.schemes.items()
        if alternatives and all(name in names for names in alternatives)
        if not (scheme.token_url or scheme.authorization_code)
    }
    if f"{catalog.prefix}TOKEN" not in needed_environment(catalog):
        return {f"TOKEN_{name}" for name in always_needed}
    return {"TOKEN"} if always_needed else set()
