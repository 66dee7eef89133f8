"""Runs one script in a pydantic-monty process of its own, and answers what the script asks for.

A thread drives monty's synchronous interface. The asynchronous one calls into Python from threads
that nothing joins, which can abort the server as it exits.
"""

from __future__ import annotations

import asyncio
import difflib
import json
import os
import re
import signal
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from importlib.resources import files
from typing import Any

import pydantic_monty as monty

from ..errors import ToolError
from . import limits
from .host import ScriptHost
from .limits import LimitError
from .source import loop_variable_setup, to_json, without_async_for

_PRELUDE = files(__name__.rpartition(".")[0]).joinpath("prelude.py").read_text("utf-8")
# Monty numbers what it is fed: the prelude, the setup of this script, then the script.
_SCRIPT_FILE = "<python-input-2>"
_NO_METHOD = re.compile(r"AttributeError: 'Api' object has no attribute '(\w+)'")
_MAX_MESSAGE_CHARS = 6000
_MAX_LINE_CHARS = 200
# A call pauses the script twice. The rest is room for sleeps and imports.
_PAUSES_PER_CALL = 10


class _Host:
    """Stands for the server in the sandbox. Calls of its methods arrive as snapshots."""


def check_installation() -> None:
    """Raises unless a sandbox process can start."""
    with monty.Monty(max_processes=1):
        pass


class Sandbox:
    """One run of a script. `run` blocks a thread, and `stop` ends it from the event loop."""

    def __init__(self, code: str, host: ScriptHost) -> None:
        self.code, self.host, self._loop = code, host, asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._stopped = False
        self._worker: int | None = None
        self._settled = threading.Event()
        self._started: list[Future[Any]] = []
        self._pending: dict[int, Future[Any]] = {}
        self._awaiting_line = 0
        self.printed = ""
        """What the script printed, up to one character past the limit."""
        self.gave_json = False

    def run(self) -> str | None:
        """The last expression's value: a text as it is, and otherwise its JSON."""
        resources: monty.ResourceLimits = {
            "max_feed_duration_secs": limits.CPU_SECONDS,
            "max_memory": limits.MAX_MEMORY_BYTES,
            "max_suspensions": _PAUSES_PER_CALL * (limits.MAX_CALLS + limits.MAX_PLAN_CALLS),
        }
        try:
            with (
                monty.Monty(min_processes=0, max_processes=1) as pool,
                pool.checkout(limits=resources, os_policy={"sleep": "call_host"}) as session,
            ):
                value = self._evaluate(session)
        except monty.MontyError as error:
            raise self._explained(error) from None
        # The second is what `files.write` gives, which needs no `await`.
        if value is None or value == "<coroutine object _nothing>":
            return None
        text, self.gave_json = to_json(value, "the result"), not isinstance(value, str)
        return text if self.gave_json else value

    def stop(self) -> None:
        """Ends the script and its requests, if they are still running."""
        with self._lock:
            self._stopped = True
            for each in self._started:
                each.cancel()
            if self._worker is not None:
                with suppress(OSError):
                    os.kill(self._worker, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _evaluate(self, session: monty.MontySession) -> Any:
        session.feed_run(_PRELUDE)
        inputs = {"_host": monty.ClassInstance(_Host()), "_names": list(self.host.methods)}
        setup = f"api, files = Api(_host, _names), Files(_host)\n{loop_variable_setup(self.code)}"
        session.feed_run(setup, inputs=inputs)
        with self._lock:
            if self._stopped:
                raise CancelledError
            self._worker = session.worker_pid
        try:
            code = without_async_for(self.code)
            step = session.feed_start(code, print_callback=self._print)
            while not isinstance(step, monty.MontyComplete):
                if isinstance(step, monty.FunctionSnapshot):
                    step = self._answer_call(step)
                elif isinstance(step, monty.FutureSnapshot):
                    self._note_line(step.position, code)
                    step = step.resume(self._first_settled(step.pending_call_ids))
                else:
                    step = step.resume()
            return step.output
        finally:
            # The pool is about to end the process, and then its id may be given to another.
            with self._lock:
                self._worker = None

    def _answer_call(self, step: monty.FunctionSnapshot) -> monty.SyncSnapshot:
        name, host = step.function_name, self.host
        if step.is_os_function and name not in ("asyncio.sleep", "time.sleep"):
            return step.resume_not_handled()
        work: Coroutine[Any, Any, Any]
        match step.is_os_function or step.object_id is not None, name, step.args:
            case True, "asyncio.sleep" | "time.sleep", [float(seconds)]:
                work = asyncio.sleep(seconds)
            case True, "call" | "open_pages", [str(method), dict(given)] if method in host.methods:
                try:
                    arguments = json.loads(to_json(given, "an argument"))
                except ToolError as error:
                    return step.resume({"exception": TypeError(str(error))})
                answer = host.call if name == "call" else host.open_pages
                work = answer(host.methods[method], arguments)
            case True, "next_page", [int(number)] if host.has_list(number):
                work = host.next_page(number)
            case True, "read_file", [str(file), bool(binary)] if host.files:
                work = host.files.read(file, binary)
            case True, "write_file", [str(file), str() | bytes() as data] if host.files:
                work = host.files.write(file, data)
            case True, "read_file" | "write_file", _:
                return step.resume({"exception": RuntimeError("This server has no FILES_DIR.")})
            case _:
                return step.resume({"exception": NameError(f"name '{name}' is not defined")})
        future = self._start(work)
        if name not in ("call", "asyncio.sleep"):
            return step.resume(_outcome(future))
        self._pending[step.call_id] = future
        future.add_done_callback(lambda _: self._settled.set())
        return step.resume({"future": ...})

    def _start(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        with self._lock:
            if self._stopped:
                work.close()
                raise CancelledError
            self._started = [each for each in self._started if not each.done()]
            self._started.append(asyncio.run_coroutine_threadsafe(work, self._loop))
            return self._started[-1]

    def _first_settled(self, ids: list[int]) -> dict[int, monty.ExternalSettledResult]:
        # Unlike `concurrent.futures.wait`, a callback hears of a cancellation too.
        while not (done := [each for each in ids if self._pending[each].done()]):
            self._settled.wait()
            self._settled.clear()
        return {each: _outcome(self._pending.pop(each)) for each in done}

    def _print(self, _: str, text: str) -> None:
        self.printed += text[: limits.MAX_PRINTED_CHARS + 1 - len(self.printed)]

    def _note_line(self, position: monty.SourceRange, code: str) -> None:
        """A call that fails inside `gather` has no line of its own, so this one is given."""
        in_script = position.filename == _SCRIPT_FILE
        line = code.encode()[: position.start].count(b"\n") + 1
        self._awaiting_line = line if in_script else 0

    def _explained(self, error: monty.MontyError) -> Exception:
        too_long = LimitError(f"a script may compute for at most {limits.CPU_SECONDS:g} s")
        if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
            if isinstance(error, monty.MontyCrashedError) and error.timed_out:
                return too_long
            return ToolError(f"The script's sandbox failed: {error}")
        message = error.display("type-msg")[:_MAX_MESSAGE_CHARS]
        if message.startswith("TimeoutError: feed time limit"):
            return too_long
        if message.startswith("MemoryError"):
            return LimitError(f"a script may hold at most {limits.MAX_MEMORY_BYTES >> 20} MiB")
        if message.startswith("RuntimeError: suspension limit"):
            return LimitError(f"a script may make at most {limits.MAX_CALLS} calls, and few sleeps")
        if missing := _NO_METHOD.fullmatch(message):
            nearest = difflib.get_close_matches(missing[1], self.host.methods, 1)
            hint = f"Did you mean api.{nearest[0]}?" if nearest else "Find one with search_tools."
            message = f"AttributeError: api has no method {missing[1]}. {hint}"
        is_about_files = message.endswith("named 'io'") or message.startswith("PermissionError")
        if self.host.files and is_about_files:
            message += ". Use files.read, files.write, files.read_csv or files.write_csv."
        numbers = [frame.line for frame in error.traceback() if frame.filename == _SCRIPT_FILE]
        lines = dict(enumerate(re.split(r"\r\n?|\n", self.code), 1))
        places = [
            f"Line {number}: {lines.get(number, '').strip()[:_MAX_LINE_CHARS]}"
            for number in dict.fromkeys(numbers[-5:] or [self._awaiting_line])
            if number
        ]
        return ToolError("\n".join([*places, message]))


def _outcome(future: Future[Any]) -> monty.ExternalSettledResult:
    try:
        return {"return_value": future.result()}
    except ToolError as error:
        return {"exception": RuntimeError(str(error))}
