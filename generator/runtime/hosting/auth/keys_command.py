"""`keys add`, `keys list` and `keys revoke`."""

from __future__ import annotations

import getpass
import re
import sys
from argparse import Namespace
from datetime import UTC, datetime

from ...calls.policy import matches
from ...config.project import Project
from ...config.settings import load_settings
from ...errors import SettingsError
from ..settings import HostingSettings
from ..stores.shared import open_store
from .crypto import ServerCrypto
from .keys import KeyAuth, KeyRecord
from .methods import parse_scopes


async def run(project: Project, options: Namespace) -> None:
    settings = load_settings(HostingSettings, project.catalog.prefix)
    crypto = ServerCrypto(settings.secret) if settings.secret else None
    new = _new_key(project, options, crypto) if options.action == "add" else None
    store = open_store(project.catalog, settings)
    keys = KeyAuth(project.catalog, store, crypto)
    try:
        if new:
            if (text := await keys.add(new)) is None:
                raise SettingsError(f"A key is named {new.name} already. Revoke it first.")
            print(text)
            print(f"Its hash is in {store.location}. It won't be shown again.", file=sys.stderr)
        elif options.action == "list":
            for key in await keys.all():
                print(_describe(key))
        elif not await keys.revoke(options.name):
            raise SettingsError(f"No key in {store.location} is named {options.name}.")
    finally:
        await store.close()


def _new_key(project: Project, options: Namespace, crypto: ServerCrypto | None) -> KeyRecord:
    if not re.fullmatch(r"[\w.@+-]{1,100}", options.name):
        raise SettingsError("A key's name is letters, digits and . @ + _ - only.")
    scopes = [each for given in options.scope for each in parse_scopes(given)]
    if unknown := set(scopes) - set(project.scopes):
        raise SettingsError(f"No scope is named {min(unknown)}. Use: {', '.join(project.scopes)}.")
    patterns = [each.strip() for given in options.tool for each in given.split(",")]
    for pattern in patterns:
        if not any(matches(tool, [pattern]) for tool in project.tools):
            raise SettingsError(f'No tool matches "{pattern}".')
    return KeyRecord(
        name=options.name,
        created=datetime.now(UTC).date().isoformat(),
        scopes=tuple(dict.fromkeys(scopes)) or ("read",),
        tools=tuple(patterns),
        context=_parse_context(project.catalog.context, options.context),
        credential_variable=_validate_variable_name(options.credential_var),
        encrypted_credential=(
            _read_and_encrypt_credential(project, crypto) if options.credential_stdin else None
        ),
    )


def _parse_context(names: tuple[str, ...], pairs: list[str]) -> dict[str, tuple[str, ...]]:
    context: dict[str, tuple[str, ...]] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if name not in names or not value:
            raise SettingsError(
                f"--context takes NAME=VALUE. The names: {', '.join(names) or 'none'}."
            )
        context[name] = (*context.get(name, ()), value)
    for name in names:
        if name not in context:
            print(
                f"Without --context {name}=VALUE (or *), its tools refuse this key.",
                file=sys.stderr,
            )
    return context


def _validate_variable_name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise SettingsError("--credential-var takes a variable's NAME, not the credential.")
    return name


def _read_and_encrypt_credential(project: Project, crypto: ServerCrypto | None) -> str:
    if crypto is None:
        raise SettingsError(f"Set {project.catalog.prefix}SECRET, which encrypts the credential.")
    typed = getpass.getpass("API credential: ") if sys.stdin.isatty() else sys.stdin.read()
    if not typed.strip() or not typed.strip().isprintable():
        raise SettingsError("The credential must be one line of text.")
    return crypto.encrypt(typed.strip())


def _describe(key: KeyRecord) -> str:
    parts = [key.name, f"added {key.created}", f"scopes={','.join(key.scopes)}"]
    parts += [f"tools={','.join(key.tools)}"] if key.tools else []
    parts += [f"{name}={','.join(values)}" for name, values in key.context.items()]
    if key.credential_variable or key.encrypted_credential:
        parts.append(f"credential={key.credential_variable or 'encrypted'}")
    return "  ".join(parts)
