"""What a document says of the API as a whole, and of its tags."""

from __future__ import annotations

from ..runtime.catalog.model import About
from .prose import without_html
from .source import Node


def read_about(root: Node) -> About:
    info = root["info"]
    return About(
        summary=without_html(info.text("summary")),
        description=without_html(info.text("description")),
        documentation_url=_address(root["externalDocs"], "url"),
        support_url=_address(info["contact"], "url"),
        support_email=info["contact"].text("email"),
        terms_url=_address(info, "termsOfService"),
    )


def tag_descriptions(root: Node) -> dict[str, str]:
    return {
        " ".join(tag.text("name").split()): without_html(tag.text("description"))
        for tag in root["tags"].items()
    }


def _address(owner: Node, key: str) -> str:
    """A relative address means nothing away from the document."""
    address = owner.text(key)
    return address if address.lower().startswith(("http://", "https://")) else ""
