"""The sign-in pages, from templates that the project may override."""

from __future__ import annotations

import logging
from pathlib import Path

import jinja2
from starlette.responses import HTMLResponse

from ...errors import SettingsError
from ..endpoints import NO_STORE
from ..errors import OAuthError
from ..settings import HostingSettings

logger = logging.getLogger(__name__)

_BUILT_IN = Path(__file__).with_name("templates")
# Beside custom.py, where regeneration leaves it alone.
_OVERRIDES = Path(__file__).parents[3] / "pages"
# No script may run, since a person may type an API key into the page.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; font-src https: data:; "
    "img-src 'self' https: data:; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    **NO_STORE,
    "Content-Security-Policy": _POLICY,
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Pages:
    """Renders the pages. An override reaches the template that it replaces as `default/NAME`."""

    def __init__(self, api: str, settings: HostingSettings) -> None:
        built_in = jinja2.FileSystemLoader(_BUILT_IN)
        overrides = jinja2.FileSystemLoader(_OVERRIDES, "utf-8-sig")
        by_prefix = jinja2.PrefixLoader({"default": built_in})
        self._environment = _environment(jinja2.ChoiceLoader([overrides, by_prefix, built_in]))
        self._fallback = _environment(built_in)
        self._values = {
            "api": api,
            "logo_url": settings.login_logo_url,
            "terms_url": settings.login_terms_url,
            "privacy_url": settings.login_privacy_url,
        }
        for path in sorted(_OVERRIDES.glob("*.html")):
            self._check_override(path, built_in.list_templates())

    def _check_override(self, path: Path, known: list[str]) -> None:
        # A leading underscore marks a part that an override includes.
        if path.name not in known and not path.name.startswith(("_", ".")):
            raise SettingsError(f"{path} overrides nothing. The pages are: {', '.join(known)}.")
        try:
            if not path.name.startswith("."):
                self._environment.get_template(path.name)
        except jinja2.TemplateSyntaxError as error:
            raise SettingsError(f"{path}:{error.lineno}: {error.message}") from None
        except (OSError, UnicodeError) as error:
            raise SettingsError(f"Can't read {path}: {error}") from None

    def render(self, name: str, status: int, **values: object) -> HTMLResponse:
        values |= self._values
        try:
            html = self._environment.get_template(name).render(values)
        except Exception:  # A project's template can raise anything.
            logger.exception("The page %s failed, so the built-in one is shown", name)
            html = self._fallback.get_template(name).render(values)
        return HTMLResponse(html, status, _HEADERS)

    def error(
        self, error: OAuthError, retry_url: str | None = None, return_url: str | None = None
    ) -> HTMLResponse:
        links = {"retry_url": retry_url, "return_url": return_url}
        return self.render("error.html", error.status, message=str(error), **links)


def unavailable(outage: Exception) -> OAuthError:
    """Logs the cause, which is for developers, and gives the words for a person."""
    logger.error("A sign-in failed. %s", outage)
    message = "Signing in isn't working just now. Try again in a few minutes."
    return OAuthError("temporarily_unavailable", message, 503)


def _environment(loader: jinja2.BaseLoader) -> jinja2.Environment:
    return jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
