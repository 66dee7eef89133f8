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
from .keys import Key, Keys
from .methods import words_of
from .sealing import Seals


async def run(project: Project, options: Namespace) -> None:
    settings = load_settings(HostingSettings, project.catalog.prefix)
    seals = Seals(settings.secret) if settings.secret else None
    new = _new_key(project, options, seals) if options.action == "add" else None
    store = open_store(project.catalog, settings)
    keys = Keys(project.catalog, store, seals)
    try:
        if new:
            if (text := await keys.add(new)) is None:
                raise SettingsError(f"A key is named {new.name} already. Revoke it first.")
            print(text)
            print(f"Its hash is in {store.place}. It won't be shown again.", file=sys.stderr)
        elif options.action == "list":
            for key in await keys.all():
                print(_described(key))
        elif not await keys.revoke(options.name):
            raise SettingsError(f"No key in {store.place} is named {options.name}.")
    finally:
        await store.close()


def _new_key(project: Project, options: Namespace, seals: Seals | None) -> Key:
    if not re.fullmatch(r"[\w.@+-]{1,100}", options.name):
        raise SettingsError("A key's name is letters, digits and . @ + _ - only.")
    scopes = [each for given in options.scope for each in words_of(given)]
    if unknown := set(scopes) - set(project.scopes):
        raise SettingsError(f"No scope is named {min(unknown)}. Use: {', '.join(project.scopes)}.")
    patterns = [each.strip() for given in options.tool for each in given.split(",")]
    for pattern in patterns:
        if not any(matches(tool, [pattern]) for tool in project.tools):
            raise SettingsError(f'No tool matches "{pattern}".')
    return Key(
        name=options.name,
        created=datetime.now(UTC).date().isoformat(),
        scopes=tuple(dict.fromkeys(scopes)) or ("read",),
        tools=tuple(patterns),
        context=_context(project.catalog.context, options.context),
        credential_variable=_variable(options.credential_var),
        encrypted_credential=_encrypted(project, seals) if options.credential_stdin else None,
    )


def _context(names: tuple[str, ...], pairs: list[str]) -> dict[str, tuple[str, ...]]:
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


def _variable(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise SettingsError("--credential-var takes a variable's NAME, not the credential.")
    return name


def _encrypted(project: Project, seals: Seals | None) -> str:
    if seals is None:
        raise SettingsError(f"Set {project.catalog.prefix}SECRET, which encrypts the credential.")
    typed = getpass.getpass("API credential: ") if sys.stdin.isatty() else sys.stdin.read()
    if not typed.strip() or not typed.strip().isprintable():
        raise SettingsError("The credential must be one line of text.")
    return seals.encrypt(typed.strip())


def _described(key: Key) -> str:
    parts = [key.name, f"added {key.created}", f"scopes={','.join(key.scopes)}"]
    parts += [f"tools={','.join(key.tools)}"] if key.tools else []
    parts += [f"{name}={','.join(values)}" for name, values in key.context.items()]
    if key.credential_variable or key.encrypted_credential:
        parts.append(f"credential={key.credential_variable or 'encrypted'}")
    return "  ".join(parts)
