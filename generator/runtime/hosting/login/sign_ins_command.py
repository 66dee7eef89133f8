"""`sign-ins list` and `sign-ins revoke`."""

from __future__ import annotations

import sys
from argparse import Namespace

from ...config.project import Project
from ...config.settings import load_settings
from ...errors import SettingsError
from ..settings import HostingSettings
from ..stores.shared import open_store
from .grant_store import Grant, GrantStore


async def run(project: Project, options: Namespace) -> None:
    store = open_store(project.catalog, load_settings(HostingSettings, project.catalog.prefix))
    grant_store, revokes = GrantStore(store), options.action == "revoke"
    try:
        grants = await (grant_store.revoke(options.who) if revokes else grant_store.all())
    finally:
        await store.close()
    for short_id, grant in grants.items():
        print(f"revoked {short_id}  {grant.email}" if revokes else _describe(short_id, grant))
    if grants:
        return
    if revokes and not options.all:
        raise SettingsError(f"No sign-in in {store.location} has the email or id {options.who}.")
    print(f"There are no sign-ins in {store.location}.", file=sys.stderr)


def _describe(short_id: str, grant: Grant) -> str:
    ends = f"ends {grant.ends:%Y-%m-%d}" if grant.ends else "ends within 30 days"
    scopes = f"scopes={','.join(grant.scopes)}"
    return "  ".join([short_id, grant.email, ends, scopes, f"client={grant.client}"])
