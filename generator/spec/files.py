"""The files of one document: which may be read, and from where."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from ..diagnostics import DiagnosticError, FilePlace, Place, shown
from ..runtime.catalog.model import Json
from ..runtime.upstream.addresses import origin_of
from .limits import MAX_BYTES, MAX_FILES
from .source import Source


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def read_file(path: Path, max_bytes: int = MAX_BYTES) -> Source:
    try:
        if path.exists() and not path.is_file():
            raise DiagnosticError(
                "unreadable", path, "this is not a file", "Name the document itself."
            )
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            content = b"" if too_large else file.read()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise DiagnosticError(
            "unreadable", path, f"can't read it: {reason}", "Check the path."
        ) from None
    if too_large:
        raise _too_large(path)
    return Source(Path(os.path.abspath(path)).as_uri(), shown(path), content)


def _too_large(place: Place | Path) -> DiagnosticError:
    return DiagnosticError(
        "limit", place, f"the document is past the limit of {MAX_BYTES >> 20} MiB"
    )


def mirror_path(url: str) -> Path:
    """Where a fetched file is kept, below the folder of copies. It can't lead out of it."""
    parts = urlsplit(url)
    names = [re.sub(r"[^\w .-]", "_", unquote(name)) for name in parts.path.split("/")]
    file = Path(names[-1].strip(". ") or "openapi")
    if parts.query:
        file = file.with_stem(f"{file.stem}-{hashlib.sha256(parts.query.encode()).hexdigest()[:8]}")
    return Path(*(name for name in names[:-1] if name.strip(". ")), file)


@dataclass(frozen=True)
class Location:
    """Where a document is read from."""

    spec: str
    """A path or a URL."""
    fetched_from: str | None = None
    """The URL of which `spec` is a copy."""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """Sent only to the origin of `spec`."""

    @property
    def mirror(self) -> Path:
        depth = len(mirror_path(self.fetched_from or "").parts)
        parents = Path(os.path.abspath(self.spec)).parents
        return parents[min(depth, len(parents)) - 1]


class Files:
    """A document's entry file, and those that it refers to, loaded on first use."""

    def __init__(self, location: Location, paths: set[Path]) -> None:
        """`paths` gathers every local file that is tried, for `--watch`."""
        self._location, self._paths = location, paths
        self.sources: dict[str, Source] = {}
        self._failures: dict[str, DiagnosticError] = {}
        self._room = MAX_BYTES
        if is_url(location.spec):
            self.entry = self._fetch(location.spec, any_origin=True)
        else:
            self.entry = self._read(Path(location.spec))
            self.entry.uri = location.fetched_from or self.entry.uri
        self.sources[self.entry.uri] = self.entry

    def get(self, uri: str, referrer: Place) -> Source:
        if uri not in self.sources:
            if uri in self._failures:
                raise self._failures[uri]
            try:
                source = self._load(uri, referrer)
            except DiagnosticError as error:
                self._failures[uri] = self._as_reference(error, referrer)
                raise self._failures[uri] from None
            source.uri = uri
            _make_absolute(source.data, uri)
            self.sources[uri] = source
        return self.sources[uri]

    def _as_reference(self, error: DiagnosticError, referrer: Place) -> DiagnosticError:
        diagnostic = error.diagnostic
        if diagnostic.code != "unreadable":
            return error
        message = f"this refers to {diagnostic.place.where()[0]}: {diagnostic.message}"
        return DiagnosticError(
            "reference", referrer, message, "Correct the reference, or add the file."
        )

    def _load(self, uri: str, referrer: Place) -> Source:
        if len(self.sources) >= MAX_FILES:
            raise DiagnosticError(
                "limit", referrer, f"the document has more than {MAX_FILES:,} files"
            )
        if not is_url(self.entry.uri):
            if not uri.startswith("file:///"):
                message = f"a local document fetches nothing, and this refers to {uri}"
                raise DiagnosticError(
                    "reference", referrer, message, "Download it, and refer to the copy."
                )
            from urllib.request import url2pathname

            return self._read(Path(url2pathname(urlsplit(uri).path)))
        if not is_url(uri) or origin_of(uri) != origin_of(self.entry.uri):
            message = f"a document from a URL may refer only to its own origin, not to {uri}"
            raise DiagnosticError(
                "reference", referrer, message, "Download the files, and give a path."
            )
        if self._location.fetched_from:
            return self._read(self._location.mirror / mirror_path(uri))
        return self._fetch(uri, any_origin=False)

    def _read(self, path: Path) -> Source:
        self._paths.add(Path(os.path.abspath(path)))
        source = read_file(path, self._room)
        self._room -= len(source.content)
        return source

    def _fetch(self, url: str, any_origin: bool) -> Source:
        from .fetching import fetch

        is_own = url == self._location.spec or origin_of(url) == origin_of(self._location.spec)
        final, content = fetch(
            url, self._room, any_origin, self._location.headers if is_own else {}
        )
        self._room -= len(content)
        if self._room < 0:
            raise _too_large(FilePlace(url))
        return Source(final, url, content)


def _make_absolute(value: Json, base: str) -> None:
    """Makes references absolute, so they still resolve when copied into the entry file."""
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            value["$ref"] = joined(base, value["$ref"])
        discriminator = value.get("discriminator")
        mapping = discriminator.get("mapping") if isinstance(discriminator, dict) else None
        for key, target in mapping.items() if isinstance(mapping, dict) else ():
            if isinstance(target, str) and is_reference(target):
                mapping[key] = joined(base, target)  # type: ignore[index]
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _make_absolute(child, base)


def is_reference(target: str) -> bool:
    """A discriminator maps to a reference or to a schema's name."""
    return "#" in target or "/" in target or target.endswith((".json", ".yaml", ".yml"))


def joined(base: str, reference: str) -> str:
    address, mark, fragment = reference.partition("#")
    try:
        return (urljoin(base, address.replace("\\", "/")) if address else base) + mark + fragment
    except ValueError:
        return reference
