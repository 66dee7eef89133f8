"""The prompts that the document declares."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ..catalog.model import Json, Prompt
from ..errors import ProtocolError

PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)\}")


def listed_prompt(prompt: Prompt) -> Json:
    return prompt.model_dump(mode="json", exclude={"text"}, exclude_none=True)


def filled_prompt(prompts: Sequence[Prompt], name: str, given: Mapping[str, str]) -> Json:
    prompt = next((each for each in prompts if each.name == name), None)
    if prompt is None:
        raise ProtocolError(f'Unknown prompt "{name[:100]}".')
    values = {each.name: given.get(each.name, "") for each in prompt.arguments}
    if unknown := given.keys() - values.keys():
        raise ProtocolError(f'The prompt {name} has no argument "{min(unknown)[:100]}".')
    if missing := [a.name for a in prompt.arguments if a.required and not values[a.name]]:
        raise ProtocolError(f"The prompt {name} needs {', '.join(missing)}.")
    text = PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), prompt.text)
    message = {"role": "user", "content": {"type": "text", "text": text}}
    return {"description": prompt.description, "messages": [message]}
