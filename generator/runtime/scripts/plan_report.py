"""What became of a plan: what was done, what failed and why, and what was not sent."""

from __future__ import annotations

import base64
from contextlib import suppress

import msgspec

from ..calls.lists.repeats import ID_NAMES
from ..calls.operations import PreparedCall
from ..calls.pipeline import SCHEMA_DOUBT_STATUSES, Pipeline
from ..catalog.model import Json
from ..errors import Outcome, StoreUnavailableError, ToolError
from ..results.blocks import Result, text_block
from ..results.kept import Kept
from ..results.notes import notes_on
from ..values import jsontext
from ..values.caller import Caller
from ..values.raw_json import RawJson
from ..values.reply import Reply
from . import limits
from .plan_text import counts_of, in_brief
from .plans import keep_plan

_MAX_IDS_CHARS = 1500
_MAX_FAILURE_CHARS = 1500


class PlanReport:
    """Hears how each call ended, in order."""

    def __init__(self, calls: list[PreparedCall]) -> None:
        self._calls, self._done, self._unsent = calls, 0, list[PreparedCall]()
        self._replies: list[Json] = []
        self._keys: list[Json] = []
        self._ids: dict[str, list[str]] = {}
        self._bytes = self._accepted = 0
        self._stop = ""
        self.outcome = Outcome.OK

    @property
    def summary(self) -> str:
        """It holds nothing of the calls' arguments or replies."""
        counts = f": {counts_of(self._calls[: self._done])}" if self._done else ""
        unknown = " The outcome of the next is unknown." * (self.outcome is Outcome.UNKNOWN)
        return f"{self._done} of {len(self._calls)} calls are done{counts}.{unknown}"

    def add(self, reply: Reply) -> None:
        call = self._calls[self._done]
        notes = notes_on(reply, call.tool)
        entry = {"tool": call.tool.name, "status": reply.status, "reply": self._content(reply)}
        if reply.started_by:
            entry["started_by"] = self._content(reply.started_by)
        self._replies.append({**entry, "notes": notes} if notes else entry)
        if reply.failure or reply.job_unfinished:
            body = reply.text[:_MAX_FAILURE_CHARS] if reply.is_text else ""
            outcome = reply.outcome if reply.failure else Outcome.UNKNOWN
            return self.stop(" ".join([*notes, body]).strip(), outcome, stays=False)
        self._done += 1
        self._accepted += reply.status == 202 and not reply.started_by
        if call.tool.issues_credential:
            # The API shows a new key once, so it must not expire unread.
            self._keys.append(entry)
        if new_id := _new_id(call, reply.started_by or reply):
            self._ids.setdefault(call.tool.name, []).append(new_id)

    def stop(self, reason: str, outcome: Outcome, stays: bool) -> None:
        """With `stays`, the call was not sent, and is the first of the new plan."""
        number, call = self._done + 1, self._calls[self._done]
        self.outcome, self._unsent = outcome, self._calls[number - stays :]
        if stays:
            self._stop = f"It stopped before call {number}. {reason}"
        else:
            self._stop = f"It stopped at call {number}, {in_brief(call)}\n{reason}"

    async def result(self, pipeline: Pipeline, caller: Caller) -> Result:
        lines = [self.summary]
        if self._accepted:
            lines.append(f"The API only accepted {self._accepted} (HTTP 202): they may yet fail.")
        for name, ids in self._ids.items():
            start = (whole := ",".join(ids))[: _MAX_IDS_CHARS + 1].rpartition(",")[0]
            shown = whole if len(whole) <= _MAX_IDS_CHARS else f"{start},… ({len(ids)} in all)"
            lines.append(f"New ids from {name}: {shown}")
        tools = dict.fromkeys(call.tool.name for call in self._calls)
        waits = {call.tool.wait.tool for call in self._calls if call.tool.wait}
        result = Result(None, outcome=self.outcome, sources=[*tools, *waits])
        if self._replies:
            if pipeline.schema_hint and self._replies[-1]["status"] in SCHEMA_DOUBT_STATUSES:
                result.notes.append(pipeline.schema_hint)
            result.notes += await self._about_replies(pipeline, result, caller)
        if self._unsent:
            result.notes.append(f"Not sent: {counts_of(self._unsent)}.")
            # What was done must be told even if the store has failed.
            with suppress(ToolError):
                result.way_on = await keep_plan(pipeline, self._unsent, caller)
        result.first = text_block("\n".join(filter(None, [*lines, self._stop])))
        return result

    async def _about_replies(self, pipeline: Pipeline, result: Result, caller: Caller) -> list[str]:
        replies, handle = RawJson.of(self._replies), None
        if not pipeline.project.settings.max_result_chars:
            return [f"The replies: {replies.text}"]
        with suppress(StoreUnavailableError):
            handle = await pipeline.kept.keep(Kept(replies, result.sources), caller)
        reading = f"call {pipeline.reader.name} with {jsontext.dumps({'result': handle})}"
        notes = [f"For the replies, {reading}" if handle else "The replies could not be kept."]
        keys = [f"New credentials: {RawJson.of(self._keys).text}"] if self._keys else []
        return [*keys, *notes]

    def _content(self, reply: Reply) -> Json:
        if self._bytes + len(reply.body) > limits.MAX_PLAN_REPLY_BYTES:
            return f"[{len(reply.body)} bytes, which are too many to keep]"
        self._bytes += len(reply.body)
        if reply.raw_json:
            return msgspec.Raw(bytes(reply.raw_json.data))
        if reply.is_text:
            return reply.text or None
        return {"base64": base64.b64encode(reply.body).decode()}


def _new_id(call: PreparedCall, reply: Reply) -> str | None:
    """As JSON: the id in the reply or in its envelope, if the call may have created a record."""
    if reply.status != 201 and call.tool.endpoint and call.tool.endpoint.method != "POST":
        return None
    keys = list(reply.raw_json.members) if reply.raw_json else []
    places = ["", "data.", "result.", *(f"{key}." for key in keys if len(keys) == 1)]
    paths = [place + name for place in places for name in (*ID_NAMES, "key", "number")]
    found = [*map(reply.field, paths), reply.headers.get("location")]
    new = next((each for each in found if type(each) in (str, int)), None)
    # Many APIs change a record with a POST to its path, and answer with that record.
    edited = [str(call.arguments.get(a.name)) for a in call.tool.arguments if a.location == "path"]
    is_echo = reply.status != 201 and str(new) in edited
    return None if new is None or is_echo else jsontext.dumps(new)
