"""The files of one document: which may be read, and from where."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from ..diagnostics import DiagnosticError, FilePlace, Place, shown
from ..runtime.catalog.model import Json
from ..runtime.upstream.addresses import origin_of
from .limits import MAX_BYTES, MAX_FILES
from .source import Source
from .trees import objects_in

_TOO_LARGE = f"the document is past the limit of {MAX_BYTES >> 20} MiB"


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def read_file(path: Path, max_bytes: int = MAX_BYTES) -> Source:
    try:
        if path.exists() and not path.is_file():
            message = "this is not a file"
            raise DiagnosticError("unreadable", path, message, "Name the document itself.")
        if path.stat().st_size > max_bytes:
            raise DiagnosticError("limit", path, _TOO_LARGE)
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        message = f"can't read it: {getattr(error, 'strerror', error)}"
        raise DiagnosticError("unreadable", path, message, "Check the path.") from None
    return Source(Path(os.path.abspath(path)).as_uri(), shown(path), content)


def reference_error(place: Place, message: str, remedy: str = "") -> DiagnosticError:
    return DiagnosticError("reference", place, message, remedy)


def mirror_path(url: str) -> Path:
    """Where a fetched file is kept, below the folder of copies. It can't lead out of it."""
    parts = urlsplit(url)
    names = [re.sub(r"[^\w .-]", "_", unquote(name)) for name in parts.path.split("/")]
    file = Path(names[-1].strip(". ") or "openapi")
    if parts.query:
        file = file.with_stem(f"{file.stem}-{hashlib.sha256(parts.query.encode()).hexdigest()[:8]}")
    return Path(*(name for name in names[:-1] if name.strip(". ")), file)


class Files:
    """A document's entry file, and those that it refers to, loaded on first use."""

    def __init__(
        self,
        spec: str,
        fetched_from: str | None = None,
        headers: Mapping[str, str] | None = None,
        paths: set[Path] | None = None,
    ) -> None:
        """`spec` is a path, perhaps of a copy of `fetched_from`, or a URL, whose origin alone gets
        the `headers`. `paths` gathers every local file that is tried, for `--watch`.
        """
        self._spec, self._fetched_from, self._headers = spec, fetched_from, headers or {}
        self._paths = set() if paths is None else paths
        self.sources: dict[str, Source] = {}
        self._failures: dict[str, DiagnosticError] = {}
        self._room = MAX_BYTES
        if is_url(spec):
            self.entry = self._fetch(spec, any_origin=True)
        else:
            self.entry = self._read(Path(spec))
            self.entry.uri = fetched_from or self.entry.uri
        self.sources[self.entry.uri] = self.entry

    def get(self, uri: str, referrer: Place) -> Source:
        if uri in self._failures:
            raise self._failures[uri]
        if uri not in self.sources:
            try:
                source = self._load(uri, referrer)
            except DiagnosticError as error:
                self._failures[uri] = _blaming_referrer(error, referrer)
                raise self._failures[uri] from None
            source.uri = uri
            for _, value in objects_in(source.data):
                _make_absolute(value, uri)
            self.sources[uri] = source
        return self.sources[uri]

    def _load(self, uri: str, referrer: Place) -> Source:
        if len(self.sources) >= MAX_FILES:
            message = f"the document has more than {MAX_FILES:,} files"
            raise DiagnosticError("limit", referrer, message)
        if not is_url(self.entry.uri):
            if not uri.startswith("file:///"):
                message = f"a local document fetches nothing, and this refers to {uri}"
                raise reference_error(referrer, message, "Download it, and refer to the copy.")
            from urllib.request import url2pathname

            return self._read(Path(url2pathname(urlsplit(uri).path)))
        if not is_url(uri) or origin_of(uri) != origin_of(self.entry.uri):
            message = f"a document from a URL may refer only to its own origin, not to {uri}"
            raise reference_error(referrer, message, "Download the files, and give a path.")
        if self._fetched_from:
            depth = len(mirror_path(self._fetched_from).parts)
            parents = Path(os.path.abspath(self._spec)).parents
            return self._read(parents[min(depth, len(parents)) - 1] / mirror_path(uri))
        return self._fetch(uri, any_origin=False)

    def _read(self, path: Path) -> Source:
        self._paths.add(Path(os.path.abspath(path)))
        source = read_file(path, self._room)
        self._room -= len(source.content)
        return source

    def _fetch(self, url: str, any_origin: bool) -> Source:
        from .fetching import fetch

        is_own = url == self._spec or origin_of(url) == origin_of(self._spec)
        final, content = fetch(url, self._room, any_origin, self._headers if is_own else {})
        self._room -= len(content)
        if self._room < 0:
            raise DiagnosticError("limit", FilePlace(url), _TOO_LARGE)
        return Source(final, url, content)


def _blaming_referrer(error: DiagnosticError, referrer: Place) -> DiagnosticError:
    if error.diagnostic.code != "unreadable":
        return error
    message = f"this refers to {error.diagnostic.place.where()[0]}: {error}"
    return reference_error(referrer, message, "Correct the reference, or add the file.")


def _make_absolute(value: Json, base: str) -> None:
    """Makes references absolute, so they still resolve when copied into the entry file."""
    if isinstance(value.get("$ref"), str):
        value["$ref"] = joined(base, value["$ref"])
    match value.get("discriminator"):
        case {"mapping": dict(mapping)}:
            for key, target in mapping.items():
                if isinstance(target, str) and is_reference(target):
                    mapping[key] = joined(base, target)


def is_reference(target: str) -> bool:
    """A discriminator maps to a reference or to a schema's name."""
    return "#" in target or "/" in target or target.endswith((".json", ".yaml", ".yml"))


def joined(base: str, reference: str) -> str:
    address, mark, fragment = reference.partition("#")
    try:
        return (urljoin(base, address.replace("\\", "/")) if address else base) + mark + fragment
    except ValueError:
        return reference
