"""Applies `x-mcp.arguments` to an operation's inputs, and joins them into one schema."""

from __future__ import annotations

from collections import Counter, defaultdict

from ..diagnostics import Diagnostics, did_you_mean
from ..runtime.catalog.schemas import CONDITIONS, Definitions, resolve, validator_for
from ..spec.extension import CORRECTIONS, ArgumentKeys
from ..spec.model import Operation
from .exact import ExactSchema, levels_to_inline
from .inputs import RESERVED, Input


def find_input(inputs: list[Input], name: str) -> Input | None:
    named = [each for each in inputs if each.name == name]
    return next(iter(named or [each for each in inputs if each.key == name]), None)


def customise(
    operation: Operation, inputs: list[Input], definitions: Definitions, diagnostics: Diagnostics
) -> list[Input]:
    """The inputs as `x-mcp.arguments` leaves them."""
    block = operation.block.place("arguments")
    targets = {name: find_input(inputs, name) for name in operation.keys.arguments}
    for name, keys in operation.keys.arguments.items():
        target = targets[name]
        if target is None and _corrects_a_member(keys, inputs):
            continue
        if target is None:
            remedy = (
                did_you_mean(name, (each.name for each in inputs)) or "Correct it, or add `in`."
            )
            message = f'{operation.route} has no argument "{name}"'
            diagnostics.error("invalid-value", block[name], message, remedy)
        elif problem := _apply(keys, target, definitions):
            diagnostics.error("invalid-value", block[name], f'the argument "{name}" {problem}')
        elif keys.hidden and not target.fixed:
            inputs = [each for each in inputs if each is not target]
    claimed = [name for each in inputs if not each.fixed for name in (each.name, *each.aliases)]
    for name, uses in Counter([*claimed, *RESERVED]).items():
        if uses > 1:
            message = f'"{name}" is reserved, or names two arguments of {operation.route}'
            diagnostics.error("name-clash", block, message, "Choose another name.")
    return inputs


def _corrects_a_member(keys: ArgumentKeys, inputs: list[Input]) -> bool:
    """Corrections also reach the fields of a body that is one argument. Other keys don't."""
    only_corrects = keys.corrects_document and keys.model_fields_set <= CORRECTIONS
    in_body = keys.location in (None, "body") and any(each.location == "body" for each in inputs)
    return only_corrects and in_body


def _apply(keys: ArgumentKeys, target: Input, definitions: Definitions) -> str | None:
    target.name, target.aliases = keys.name or target.name, tuple(keys.aliases)
    if keys.description:
        target.schema = {**target.schema, "description": keys.description}
    if keys.required is not None and not target.fixed:
        target.required, target.default = keys.required, None
    if "value" in keys.model_fields_set:
        if not validator_for(target.schema, definitions).is_valid(keys.value):
            # References are not followed here, or a recursive union would give countless errors.
            shallow = validator_for(resolve(target.schema, definitions), defaultdict(dict))
            error = next(shallow.iter_errors(keys.value), None)
            reason = error.message[:200] if error else "one of its nested values is wrong"
            return f"has a value that its schema refuses: {reason}"
        target.default, target.fixed = keys.value, True
    elif keys.hidden and target.default is not None:
        target.fixed = True
    elif keys.hidden and target.required:
        return "is required, so it can be hidden only with a `value`"
    return None


def join_inputs(
    inputs: list[Input], body_required: bool, rules: ExactSchema, definitions: Definitions
) -> ExactSchema:
    offered = [each for each in inputs if not each.fixed]
    fields = [each.name for each in offered if each.location == "field"]
    needed = [each.name for each in offered if each.required and each.location == "field"]
    required = [
        each.name
        for each in offered
        if each.required and (body_required or each.name not in needed)
    ]
    schema: ExactSchema = {
        "type": "object",
        "properties": {each.name: each.schema for each in offered},
    }
    if required:
        schema["required"] = required
    if not any(each.aliases for each in offered):
        schema["additionalProperties"] = False
    conditions: list[ExactSchema] = []
    sentences = []
    if needed and not body_required and len(fields) > 1:
        conditions.append({"required": needed})
        sentences.append(f"With any body field, also give {', '.join(needed)}.")
    # The rules name the body's keys, so they apply only if no field is renamed or fixed.
    if rules and all(
        each.name == each.key and not each.fixed for each in inputs if each.location == "field"
    ):
        conditions.append(_unclosed(rules, definitions, levels_to_inline(rules, definitions, 5)))
        choices = [branch.get("required") for branch in conditions[-1].get("anyOf", ())]
        if choices and all(choices):
            sentences.append(f"Give {', or '.join(' and '.join(each) for each in choices)}.")
    if conditions and not body_required:
        any_field = {"anyOf": [{"required": [name]} for name in fields]}
        conditions = [{"if": any_field, "then": {"allOf": conditions}}] if fields else []
    if conditions:
        schema["allOf"] = conditions
    if sentences:
        schema["description"] = " ".join(sentences)
    return schema


def _unclosed(rule: ExactSchema, definitions: Definitions, levels: int) -> ExactSchema:
    """A rule on the body, less the keywords that would also count or forbid the parameters."""
    counting = ("additionalProperties", "maxProperties", "propertyNames")
    rule = {key: each for key, each in resolve(rule, definitions).items() if key not in counting}
    for key in ("anyOf", "allOf", *CONDITIONS):
        if key in rule and not levels:
            del rule[key]
        elif key in ("anyOf", "allOf") and key in rule:
            rule[key] = [_unclosed(each, definitions, levels - 1) for each in rule[key]]
        elif key in rule:
            rule[key] = _unclosed(rule[key], definitions, levels - 1)
    return rule
