"""The document that the hosting tests serve."""

import sqlite3
from contextlib import closing

from .clients import WEB, check_message
from .documents import INTEGER, document, operation, parameter, record

ORG = parameter("org_id", schema=INTEGER)
SPEC = document(
    {
        "GET /me": operation("whoami", exposed=None),
        "GET /pets": operation("listPets", aliases=["pets"], resource="acme://pets"),
        "POST /pets": operation("addPet", parameter("name"), aliases=["new_pet"]),
        "DELETE /pets/{id}": operation("deletePet"),
        "GET /bills": operation("listBills", ORG),
        "POST /bills": operation(
            "addBills", body={"type": "array", "items": record(org_id=INTEGER)}
        ),
        "GET /payroll": operation("payroll", scopes=["read", "payroll"], resource="acme://payroll"),
    },
    mcp={
        "context": ["org_id"],
        "request_id": "X-Request-Id",
        "success": {"field": "ok", "values": [True]},
        "token_check": {"operation": "whoami", "scopes_field": "scopes"},
    },
)


def add_key(project, name, *flags, **settings):
    return project.run("keys", "add", name, *flags, **settings).stdout.removesuffix("\n")


def open_database(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def batch(client, *calls, **headers):
    messages = [
        {"jsonrpc": "2.0", "id": at, "method": "tools/call", "params": {"name": name}}
        for at, name in enumerate(calls)
    ]
    headers["Authorization"] = f"Bearer {client.token}"
    response = WEB.post(client.url, json=messages, headers=headers)
    answers = response.json()
    for each in answers if isinstance(answers, list) else [answers]:
        check_message(each, "2025-03-26", "tools/call")
    return response
