"""Answers `call_unchecked`, the way on where the API's document is wrong."""

from __future__ import annotations

import logging

from ..calls.corrections import advice
from ..calls.pipeline import Pipeline
from ..calls.unchecked import unchecked_copy
from ..catalog.built_ins import CALL_UNCHECKED
from ..catalog.model import CONFIRMATION_TOKEN, Json
from ..errors import InvalidArgumentsError
from ..results.blocks import Result
from ..values.caller import RequestContext
from .finding import tool_named

logger = logging.getLogger(__name__)


def allows_unchecked_calls(pipeline: Pipeline) -> bool:
    """Only on a person's own server. A tool of the same name keeps its name."""
    settings = pipeline.project.settings
    is_barred = (
        settings.read_only or settings.auth or CALL_UNCHECKED.name in pipeline.registry.by_name
    )
    return pipeline.project.catalog.unchecked_calls and not is_barred


async def call_unchecked(
    pipeline: Pipeline, given: dict[str, Json], context: RequestContext
) -> Result:
    tool = tool_named(pipeline, given["name"], context.caller)
    if tool.endpoint is None:
        raise InvalidArgumentsError(
            f"{tool.name} is not one request to the API, so call it itself."
        )
    copy, values = unchecked_copy(tool, given)
    token = {CONFIRMATION_TOKEN: given.get(CONFIRMATION_TOKEN)}
    result = await pipeline.call(copy, values | token, context)
    if not result.is_error:
        if tool.pagination:
            result.notes.append("This is one page of a list, and there may be more.")
        if lines := advice(tool, copy, values, pipeline.registry.definitions(tool)):
            logger.warning(lines)
    return result
