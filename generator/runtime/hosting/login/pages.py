"""The HTML of the consent page and the error page."""

from __future__ import annotations

from html import escape

from starlette.responses import HTMLResponse

from .clients import Client
from .consent import Choice
from .forms import NO_STORE
from .redirects import destination_of

_HEADERS = {
    **NO_STORE,
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_STYLE = """
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; margin: 0; padding: 8vh 1rem; }
main { max-width: 28rem; margin: auto; overflow-wrap: anywhere; }
h1 { font-size: 1.35rem; line-height: 1.3; }
fieldset { border: 0; margin: 1.5rem 0; padding: 0; }
legend { font-weight: 600; padding: 0; }
label, .destination { display: block; border: 1px solid #8886; border-radius: 8px; }
label, .destination { margin-top: .5rem; padding: .7rem .9rem; }
small { display: block; opacity: .75; }
label small { margin-left: 1.6rem; }
button { font: inherit; border: 1px solid #8888; border-radius: 8px; padding: .55rem 1.1rem; }
button[value=allow] { background: #1a5fd0; border-color: #1a5fd0; color: white; }
"""


def _page(title: str, body: str, status: int) -> HTMLResponse:
    html = f"""<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title><style>{_STYLE}</style>
<main>{body}</main></html>"""
    return HTMLResponse(html, status, _HEADERS)


def error_page(message: str, status: int) -> HTMLResponse:
    return _page("Can't sign in", f"<h1>Can't sign in</h1><p>{escape(message)}</p>", status)


def consent_page(
    api: str,
    client: Client,
    redirect_uri: str,
    choices: list[Choice],
    action: str,
    signed_request: str,
) -> HTMLResponse:
    host, is_local = destination_of(redirect_uri)
    caution = "That is a program on this computer. " if is_local else ""
    origin = "The application chose that name itself."
    if client.publisher:
        origin = f"That name is published by {client.publisher}."
    options = "\n".join(_option(choice, choice is choices[0]) for choice in choices)
    body = f"""<h1>Let “<bdi>{escape(client.name)}</bdi>” use {escape(api)}?</h1>
<p>{escape(origin)} Continue only if you just asked the application to connect.</p>
<p class="destination">Access goes to <strong>{escape(host)}</strong>
<small>{caution}You will sign in first.</small></p>
<form method="post" action="{escape(action)}">
<input type="hidden" name="request" value="{escape(signed_request)}">
<fieldset><legend>What may the application do?</legend>
{options}
</fieldset>
<button name="decision" value="allow">Allow and sign in</button>
<button name="decision" value="deny">Cancel</button>
</form>"""
    return _page(f"Connect to {api}", body, 200)


def _option(choice: Choice, selected: bool) -> str:
    scopes = ", ".join(f"<strong>{escape(scope)}</strong>" for scope in choice.custom_scopes)
    included = f"<small>This includes access to: {scopes}</small>" if scopes else ""
    checked = " checked" if selected else ""
    return f"""<label><input type="radio" name="access" value="{choice.value}"{checked}>
{choice.title}<small>{choice.description}</small>{included}</label>"""
