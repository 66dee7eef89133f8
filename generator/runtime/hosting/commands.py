"""The `keys` and `sign-ins` commands."""

from __future__ import annotations

import getpass
import re
import sys
from argparse import Namespace
from datetime import UTC, datetime, timedelta

from ..config.project import Project
from ..errors import SettingsError
from .admin import Admin, SignInRecord
from .auth.keys import KeyRecord
from .settings import parse_scopes


async def run(project: Project, options: Namespace) -> None:
    async with Admin(project) as admin:
        try:
            match options.command, options.action:
                case "keys", "add":
                    await _add_key(admin, options, project.catalog.context)
                case "keys", "list":
                    for key in await admin.list_keys():
                        print(_describe_key(key))
                case "keys", "revoke":
                    if not await admin.revoke_key(options.name):
                        raise ValueError(f"No key in {admin.location} is named {options.name}.")
                case _:
                    await _manage_sign_ins(admin, options)
        except ValueError as error:
            raise SettingsError(str(error)) from None


async def _add_key(admin: Admin, options: Namespace, context_names: tuple[str, ...]) -> None:
    context = _parse_context(options.context)
    text = await admin.add_key(
        options.name,
        scopes=[each for given in options.scope for each in parse_scopes(given)] or ["read"],
        tools=[each.strip() for given in options.tool for each in given.split(",")] or None,
        context=context,
        expires=None if options.expires is None else _parse_expiry(options.expires),
        rate_limit=options.rate_limit,
        credential_variable=options.credential_var,
        credential=_read_credential() if options.credential_stdin else None,
    )
    print(text)
    for name in context_names:
        if name not in context:
            warning = f"Without --context {name}=VALUE (or *), its tools refuse this key."
            print(warning, file=sys.stderr)
    print(f"Its hash is in {admin.location}. It won't be shown again.", file=sys.stderr)


def _parse_context(pairs: list[str]) -> dict[str, list[str]]:
    context: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not value:
            raise ValueError("--context takes NAME=VALUE.")
        context.setdefault(name, []).append(value)
    return context


def _parse_expiry(text: str) -> datetime:
    if span := re.fullmatch(r"([0-9]{1,5})([dh])", text):
        return datetime.now(UTC) + timedelta(hours=int(span[1]) * (24 if span[2] == "d" else 1))
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            "--expires takes days, hours or a date, as in 90d, 12h or 2030-01-31."
        ) from None


def _read_credential() -> str:
    return getpass.getpass("API credential: ") if sys.stdin.isatty() else sys.stdin.read()


def _describe_key(key: KeyRecord) -> str:
    parts = [key.name, f"added {key.created}"]
    if key.expires:
        parts.append(f"{'expired' if key.has_expired else 'expires'} {key.expires:%Y-%m-%dT%H:%MZ}")
    parts += [f"scopes={','.join(key.scopes)}"]
    parts += [f"tools={','.join(key.tools)}"] if key.tools else []
    parts += [f"{name}={','.join(values)}" for name, values in key.context.items()]
    parts += [f"rate_limit={key.rate_limit}"] if key.rate_limit else []
    if key.credential_variable or key.encrypted_credential:
        parts.append(f"credential={key.credential_variable or 'encrypted'}")
    return "  ".join(parts)


async def _manage_sign_ins(admin: Admin, options: Namespace) -> None:
    if options.action == "list":
        lines = list(map(_describe_sign_in, await admin.list_sign_ins()))
    else:
        ending = admin.revoke_all_sign_ins() if options.all else admin.revoke_sign_ins(options.who)
        lines = [f"revoked {each.id}  {each.person}" for each in await ending]
        if not lines and not options.all:
            raise ValueError(f"No sign-in in {admin.location} has the email or id {options.who}.")
    if lines:
        print(*lines, sep="\n")
    else:
        print(f"There are no sign-ins in {admin.location}.", file=sys.stderr)


def _describe_sign_in(sign_in: SignInRecord) -> str:
    ends = f"ends {sign_in.ends:%Y-%m-%d}" if sign_in.ends else "ends within 30 days"
    scopes = f"scopes={','.join(sign_in.scopes)}"
    return "  ".join([sign_in.id, sign_in.person, ends, scopes, f"client={sign_in.client}"])
