"""Notices a server URL that ends as the document's paths begin, such as `/v1` and `/v1/pets`."""

from __future__ import annotations

from ..diagnostics import Diagnostics
from ..runtime.upstream.addresses import base_path
from ..spec.document import Document


def check_base_path(document: Document, server: str, diagnostics: Diagnostics) -> None:
    segments = [each for each in base_path(server).split("/") if each]
    for start in range(len(segments)):
        repeated = "/" + "/".join(segments[start:])
        repeating = [
            each for each in document.operations if f"{each.path}/".startswith(f"{repeated}/")
        ]
        if 2 * len(repeating) > len(document.operations):
            diagnostics.warn(
                "base-path",
                repeating[0].node,
                f"the server's URL ends in {repeated}, which the paths repeat, "
                f"so requests go to {server}{repeating[0].path}",
                f"If that is wrong, take {repeated} off the server's URL in an overlay, "
                "or set BASE_URL without it.",
            )
            return
