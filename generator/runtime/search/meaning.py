"""Compares a request with each tool by meaning, through the process in `embedder.py`."""

from __future__ import annotations

import asyncio
import json
import logging
import re
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE, Popen

from ..catalog.model import Json, Tool
from ..catalog.words import split_words
from ..errors import SettingsError

# The first two count from the server's start, so that a slow hub or a huge API delays only the
# earliest searches. Clients give up on a call after 60 s.
FETCH_WAIT_SECONDS = 20
EMBED_WAIT_SECONDS = 48
QUERY_WAIT_SECONDS = 5

_EXTRA_MODULES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_MARKUP = re.compile(r"\]\([^)]*\)|[\[`*>#]")
_log = logging.getLogger(__name__)


class MeaningIndex:
    """The tools' vectors, which are made in the background from the moment that it is created.

    The model runs in a process of its own. So it never stalls the event loop, and the server can
    exit in the middle of a download or of native code: that process ends when its input closes.
    """

    def __init__(self, tools: Sequence[Tool], model: str, cache_name: str) -> None:
        self._names = [tool.name for tool in tools]
        texts = [[_summary(tool), *tool.intent_examples] for tool in tools]
        self._started = time.monotonic()
        self._requests: SimpleQueue[tuple[str, Future[list[float]]]] = SimpleQueue()
        self._is_loaded = self._has_warned = False
        self._report: Json = None
        self._failure: str | None = None
        job = {"cache_name": cache_name, "texts": texts}
        threading.Thread(target=self._run, args=[model, job], daemon=True).start()

    async def similarities(self, request: str) -> dict[str, float]:
        """By tool name. Empty if the model can't be had, or is not ready in time."""
        while self._is_worth_waiting():
            await asyncio.sleep(0.05)
        scores: list[float] = []
        if self._report and not self._failure:
            answer: Future[list[float]] = Future()
            self._requests.put((request, answer))
            with suppress(TimeoutError):
                scores = await asyncio.wait_for(asyncio.wrap_future(answer), QUERY_WAIT_SECONDS)
        # Not logged by the thread: one that is writing to stderr at exit can abort Python.
        if self._failure and not self._has_warned:
            self._has_warned = True
            _log.warning("Searching by words only. %s", self._failure)
        return dict(zip(self._names, scores, strict=True)) if scores else {}

    def wait_until_saved(self) -> tuple[int, str]:
        """How many texts had to be embedded, and the file that now holds all the vectors."""
        while not (self._report or self._failure):
            time.sleep(0.05)
        if problem := self._failure or self._report.get("cache_error"):
            raise SettingsError(problem)
        return self._report["embedded"], self._report["cache"]

    def _is_worth_waiting(self) -> bool:
        patience = EMBED_WAIT_SECONDS if self._is_loaded else FETCH_WAIT_SECONDS
        return not (self._report or self._failure) and time.monotonic() < self._started + patience

    def _run(self, model: str, job: Json) -> None:
        if not all(map(find_spec, _EXTRA_MODULES)):
            self._failure = (
                'Search by meaning needs the extra: pip install ".[search]" '
                "(it is empty on an Intel Mac, Python 3.15, and Python 3.11 on Windows for ARM)"
            )
            return
        answer: Future[list[float]] | None = None
        try:
            with _start_embedder() as embedder:
                self._is_loaded = _ask(embedder, model)["loaded"]
                self._report = _ask(embedder, job)
                while True:
                    request, answer = self._requests.get()
                    if answer.set_running_or_notify_cancel():
                        answer.set_result(_ask(embedder, request)["scores"])
        except (OSError, ValueError) as error:
            self._failure = f"The model {model} can't be used: {error}"
            if answer and not answer.done():
                answer.set_result([])


def _start_embedder() -> Popen[bytes]:
    # -P keeps this folder's modules from hiding any that the libraries import.
    command = [sys.executable, "-P", str(Path(__file__).with_name("embedder.py"))]
    # A session of its own is out of reach of Ctrl-C, so it still answers while the server drains.
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)


def _ask(embedder: Popen[bytes], message: Json) -> Json:
    assert embedder.stdin and embedder.stdout
    embedder.stdin.write(json.dumps(message).encode() + b"\n")
    embedder.stdin.flush()
    if not (line := embedder.stdout.readline()):
        raise ChildProcessError(f"its process ended with status {embedder.wait()}")
    if "error" in (answer := json.loads(line)):
        raise ChildProcessError(answer["error"])
    return answer


def _summary(tool: Tool) -> str:
    """The title, the words of the path, and the first sentence. More text ranks no better."""
    place = re.sub(r"\{.*?\}", "", tool.endpoint.path) if tool.endpoint else tool.name
    prose = tool.description.removeprefix(tool.title).lstrip(". \n")[:1000]
    sentence = re.split(r"(?<=[.!?]) ", " ".join(_MARKUP.sub("", prose).split()))[0]
    return f"{tool.title}. {' '.join(split_words(place))}. {sentence[:200]}"
