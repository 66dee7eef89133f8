"""The program that runs the sentence model. Only this file needs the `search` extra.

It answers each line of JSON with another. It loads the model that the first names, and embeds the
tools' texts that the second holds. Then it answers each request with a score for each tool.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from typing import Any

# Both libraries report their use by default, and read these variables when they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

import huggingface_hub as hub  # noqa: E402
import numpy as np  # noqa: E402
import onnxruntime  # type: ignore[import-untyped]  # noqa: E402
from numpy.typing import NDArray  # noqa: E402
from tokenizers import Tokenizer, Truncation  # noqa: E402

Vector = NDArray[np.float32]
Report = dict[str, object]

_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 128
_SAVE_EVERY = 100


class SentenceModel:
    """Turns a text into a vector of length 1."""

    def __init__(self, folder: Path) -> None:
        if not (weights := _weights_in(folder)) or not (folder / _TOKENIZER).exists():
            raise FileNotFoundError(f"{folder} must hold {_TOKENIZER} and an ONNX model")
        self._tokenizer = Tokenizer.from_file(folder / _TOKENIZER).compile()
        options = onnxruntime.SessionOptions()
        # More threads would spin while idle, and take the server's cores.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        pooling_file = folder / _POOLING
        pooling = json.loads(pooling_file.read_bytes()) if pooling_file.exists() else {}
        self._pools_first_token = bool(pooling.get("pooling_mode_cls_token"))
        self.fingerprint = bytes([self._pools_first_token])
        for path in (weights, folder / _TOKENIZER):
            with path.open("rb") as file:
                self.fingerprint += hashlib.file_digest(file, "sha256").digest()

    def embed(self, text: str) -> Vector:
        """One at a time: a quantized model's result depends on the rest of its batch."""
        text = text.encode(errors="replace").decode()
        encoding = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS))
        ids = np.array([encoding.ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {each.name: known[each.name] for each in self._session.get_inputs()}
        tokens = np.atleast_2d(self._session.run(None, inputs)[0][0])
        vector = tokens[0] if self._pools_first_token else tokens.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def _weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).exists()), None)


def _model_folder(model: str) -> Path:
    """The hub is asked only for a model that is not on this machine yet."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+(@.+)?", model):
        raise FileNotFoundError("it is neither a folder nor a hub id such as owner/name")
    repository, _, revision = model.partition("@")
    revision = revision or "main"
    cached = hub.try_to_load_from_cache(repository, _TOKENIZER, revision=revision)
    if isinstance(cached, str) and _weights_in(Path(cached).parent):
        return Path(cached).parent
    listing = hub.model_info(repository, revision=revision, timeout=10)
    offered = {each.rfilename for each in listing.siblings or ()}
    weights = [name for name in _WEIGHTS if name in offered][:1]
    if not weights or _TOKENIZER not in offered:
        raise FileNotFoundError(f"it must have {_TOKENIZER} and one of {', '.join(_WEIGHTS)}")
    # The tokenizer comes last, because its presence is taken to mean that the rest is there.
    for name in (*offered & {_POOLING}, *weights, _TOKENIZER):
        path = hub.hf_hub_download(repository, name, revision=revision)
    return Path(path).parent


def _embed_through_cache(
    path: str, texts: dict[bytes, str], model: SentenceModel, vectors: dict[bytes, Vector]
) -> int:
    """Fills `vectors`, as far as the cache on disk works. Returns how many of them it lacked."""
    with closing(sqlite3.connect(path)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
        for key in texts:
            for (stored,) in cache.execute("SELECT vector FROM vectors WHERE key = ?", (key,)):
                vectors[key] = np.frombuffer(stored, np.float32)
        missing = [key for key in texts if key not in vectors]
        # Saved in parts, so that a server that is stopped early leaves less for the next to do.
        for start in range(0, len(missing), _SAVE_EVERY):
            part = {key: model.embed(texts[key]) for key in missing[start : start + _SAVE_EVERY]}
            vectors |= part
            rows = [(key, vector.tobytes()) for key, vector in part.items()]
            with cache:
                cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    return len(missing)


def _embed_all(texts: list[str], model: SentenceModel, cache_name: str) -> tuple[Vector, Report]:
    """A row for each text. The cache goes by the content of the model and the text."""
    keys = [hashlib.sha256(model.fingerprint + json.dumps(t).encode()).digest() for t in texts]
    by_key, vectors, path = dict(zip(keys, texts, strict=True)), dict[bytes, Vector](), ""
    try:
        path = str(hub.cached_assets_path("xmcpgen", cache_name) / "vectors.db")
        report = {"embedded": _embed_through_cache(path, by_key, model, vectors), "cache": path}
    except (OSError, ValueError, sqlite3.Error) as error:
        # Search works without the cache.
        report = {"cache_error": f"Can't keep the vectors in {path or 'the cache'}: {error}"}
        vectors |= {key: model.embed(text) for key, text in by_key.items() if key not in vectors}
    return np.array([vectors[key] for key in keys]), report


def _serve(messages: SimpleQueue[Any]) -> None:
    model = SentenceModel(_model_folder(messages.get()))
    _send(loaded=True)
    job = messages.get()
    groups = job["texts"]
    texts = [text for group in groups for text in group]
    vectors, report = _embed_all(texts, model, job["cache_name"])
    _send(**report)
    starts = np.cumsum([0, *map(len, groups)])[:-1]
    while True:
        request = model.embed(messages.get())
        # A tool scores as its nearest text does. `@` would wake BLAS threads, which then spin.
        by_text = np.einsum("ij,j", vectors, request) if groups else vectors
        _send(scores=np.maximum.reduceat(by_text, starts).tolist())


def _send(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _read_until_closed(messages: SimpleQueue[Any]) -> None:
    try:
        for line in sys.stdin.buffer:
            messages.put(json.loads(line))
    finally:
        # The server has gone, so whatever is under way is of no use.
        os._exit(0)


def main() -> None:
    messages: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_read_until_closed, args=[messages]).start()
    try:
        _serve(messages)
    except Exception as error:
        # The libraries' errors share no base class.
        _send(error=" ".join(str(error).split())[:400] or type(error).__name__)
    finally:
        # A normal exit would wait for the thread that reads.
        os._exit(1)


if __name__ == "__main__":
    main()
