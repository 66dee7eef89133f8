"""What the project's `pyproject.toml` says of the Python package that the server ships as."""

from __future__ import annotations

import json
import re

from pydantic import BaseModel, ConfigDict, Field

from ..runtime.catalog.model import Catalog
from .escaping import one_line

_WEB_ADDRESS = re.compile(r"https?://[\w.-]+(:\d+)?([/?#][\w.~%/?#&=+:@,-]*)?", re.ASCII)


class Distribution(BaseModel):
    """The keys of `[project]` that the README, `server.json` and the bundle follow."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str = ""
    version: str | None = None
    """None where the build backend works it out."""
    description: str = ""
    requires_python: str = Field(default="", alias="requires-python")
    authors: list[dict[str, str]] = []
    classifiers: list[str] = []
    urls: dict[str, str] = {}

    @property
    def is_private(self) -> bool:
        """PyPI refuses a package with such a classifier."""
        return any(each.startswith("Private ::") for each in self.classifiers)

    @property
    def python_range(self) -> str:
        """The bounds of `requires_python` as a semver range, which is what Claude Desktop reads."""
        bounds = re.findall(r"(<=?|>=?|[~=]=)\s*(\d+(?:\.\d+){0,2})", self.requires_python)
        return " ".join((sign if sign[0] == "<" else ">=") + number for sign, number in bounds)

    def is_published(self, catalog: Catalog) -> bool:
        """Only then is the name on PyPI known to be the vendor's, and safe to give to `uvx`."""
        return catalog.registry_name is not None and not self.is_private

    def summary(self, catalog: Catalog) -> str:
        return one_line(self.description) or one_line(f"An MCP server for {catalog.title}")

    def url(self, *labels: str) -> str:
        """The first of these `[project.urls]` that is a web address. Labels match in any case."""
        known = {re.sub(r"[\W_]", "", label).lower(): url for label, url in self.urls.items()}
        addresses = (known.get(label, "") for label in labels)
        return next(filter(_WEB_ADDRESS.fullmatch, addresses), "")

    @property
    def repository(self) -> str:
        return self.url("repository", "source", "sourcecode")


def xmcpgen_requirement() -> str:
    """Where pip finds this very xmcpgen, if it came from a Git host (PEP 610); otherwise empty."""
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name="xmcpgen"))
    origin = json.loads(next(filter(None, records), "{}"))
    commit = origin.get("vcs_info", {}).get("commit_id")
    # The pattern admits no user name or password.
    is_public = commit and _WEB_ADDRESS.fullmatch(origin["url"])
    return f"git+{origin['url']}@{commit}" if is_public else ""
