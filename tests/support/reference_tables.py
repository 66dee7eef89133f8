"""The reference's tables and the JSON Schema of x-mcp, from the models that define them."""

from collections import defaultdict

import click
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from xmcpgen.cli import main
from xmcpgen.diagnostics import CODES
from xmcpgen.output.setup_guide import variables_of
from xmcpgen.project.job import Recorded
from xmcpgen.runtime.calls import arguments, confirmation, paged_results, questions
from xmcpgen.runtime.catalog import listing, portable
from xmcpgen.runtime.config.settings import Settings
from xmcpgen.runtime.hosting import gate
from xmcpgen.runtime.hosting.settings import HostingSettings
from xmcpgen.runtime.results import blocks as results
from xmcpgen.runtime.results import files, kept, selection, sizes
from xmcpgen.runtime.results.brief import view
from xmcpgen.runtime.server import connections
from xmcpgen.runtime.upstream import delivery, download, transport, workload
from xmcpgen.spec import extension as keys
from xmcpgen.spec import limits
from xmcpgen.spec.document import METHODS


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', chr(92) + '|') for c in r)} |" for r in lines)


def _kind(schema):
    if "anyOf" in schema:
        return " or ".join(_kind(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if "const" in schema:
        return f"`{str(schema['const']).lower()}`"
    names = {"string": "text", "array": "list", "object": "mapping", None: "any"}
    kind = "object" if "$ref" in schema else schema.get("type")
    return names.get(kind, kind)


# How the keys inside each of these are spelt, and the model that defines them.
_NESTED = {
    "success": ("success.", keys.SuccessKeys),
    "pagination": ("pagination.", keys.PaginationKeys),
    "wait": ("wait.", keys.WaitKeys),
    "preview": ("preview.", keys.PreviewKeys),
    "arguments": ("arguments.NAME.", keys.ArgumentKeys),
    "token_check": ("token_check.", keys.TokenCheckKeys),
    "prompts": ("prompts[].", keys.PromptKeys),
    "prompts[].arguments": ("prompts[].arguments[].", keys.PromptArgumentKeys),
}


def _key_rows(model, prefix="", inherited=()):
    schema = model.model_json_schema()
    for name, each in schema["properties"].items():
        if name not in inherited:
            kind = _kind(each) + ", required" * (name in schema.get("required", ()))
            yield [f"`{prefix}{name}`", kind, each["description"]]
            if prefix + name in _NESTED:
                inner_prefix, inner_model = _NESTED[prefix + name]
                yield from _key_rows(inner_model, inner_prefix)


def _keys(model, inherited=()):
    return table(["Key", "Type", "Meaning"], _key_rows(model, inherited=inherited))


def _settings(model):
    rows = [
        [f"`{each.name}`", each.description + f" Default: `{each.default}`." * bool(each.default)]
        for each in variables_of(model.model_fields, "")
    ]
    return table(["Variable", "Meaning"], rows)


def _commands():
    """A table of the commands, and one of their options, in which a shared option stands once."""
    commands, takers = [], defaultdict(list)
    for name, command in main.commands.items():
        context = click.Context(command)
        _, *arguments = command.collect_usage_pieces(context)
        commands.append([f"`{' '.join([name, *arguments])}`", command.help])
        for each in command.params:
            if isinstance(each, click.Option):
                takers[each.get_help_record(context)].append(name)
    options = [
        [f"`{option}`", ", ".join(names), meaning]
        for (option, meaning), names in sorted(takers.items())
    ]
    return "\n\n".join(
        [table(["Command", "Job"], commands), table(["Option", "Commands", "Meaning"], options)]
    )


def _limits(*rows):
    return table(["What", "Limit"], rows)


def _kept(count, size):
    return f"{count:,}, or {size >> 20} MiB as stored"


def tables():
    inherited = keys.InheritedKeys.model_fields
    return {
        "inherited": _keys(keys.InheritedKeys),
        "operation": _keys(keys.OperationKeys, inherited),
        "root": _keys(keys.RootKeys, inherited),
        "recorded": _keys(Recorded),
        "settings": _settings(Settings),
        "hosting": _settings(HostingSettings),
        "commands": _commands(),
        "diagnostics": table(["Code", "Meaning"], [[f"`{k}`", v] for k, v in CODES.items()]),
        "document_limits": _limits(
            ["Size, with all the files that it refers to", f"{limits.MAX_BYTES >> 20} MiB"],
            ["Files", f"{limits.MAX_FILES:,}"],
            ["Nesting", f"{limits.MAX_NESTING} levels"],
            ["Values copied by aliases, references or overlays", f"{limits.MAX_COPIED_VALUES:,}"],
            ["Named schemas that the tools need", f"{limits.MAX_SCHEMAS:,}"],
            ["Fetching a file", f"{limits.FETCH_SECONDS} s"],
        ),
        "server_limits": _limits(
            ["A reply, decompressed", f"{transport.MAX_REPLY_BYTES >> 20} MiB"],
            [
                f"Replies over {workload.LARGE_REPLY_BYTES >> 20} MiB held at once; more wait",
                str(workload.MAX_LARGE_REPLIES),
            ],
            ["A reply that is shown in brief; a longer one is cut", f"{view.MAX_BYTES >> 20} MiB"],
            [
                "What `_select` builds",
                f"{selection.ROOM_FACTOR} times the reply, "
                f"up to {selection.MAX_BUILT_BYTES >> 20} MiB",
            ],
            ["An HTTP request's headers", f"{connections.MAX_HEADER_BYTES >> 10} KiB"],
            [
                "Time to send an HTTP request, plus 1 s for each 8 kB",
                f"{connections.REQUEST_SECONDS} s",
            ],
            [
                "A part of a result, as JSON; half with structured content",
                f"{sizes.BYTES_PER_CHAR} times `MAX_RESULT_CHARS`, in bytes",
            ],
            ["An error result, with its notes", f"{sizes.MAX_ERROR_BYTES:,} bytes"],
            ["A file in a result", f"{results.MAX_BINARY_BYTES >> 20} MiB"],
            [
                "A download to `FILES_DIR`; with an `after_call` hook",
                f"{download.MAX_DOWNLOAD_BYTES >> 30} GiB; {download.MAX_LOADED_BYTES >> 20} MiB",
            ],
            [
                "Time for a download, with no pause longer than `timeout`",
                f"`timeout`, plus 1 s for each {download.SLOWEST_BYTES_PER_SECOND // 1000} kB",
            ],
            ["A file read from `FILES_DIR`", f"{files.MAX_UPLOAD_BYTES >> 20} MiB"],
            ["Time that a cut result is kept", f"{kept.LIFETIME_SECONDS // 60} minutes"],
            ["Kept results of one caller; the oldest make way", _kept(*kept.MAX_FOR_CALLER)],
            ["Kept results in all", _kept(*kept.MAX_IN_ALL)],
            [
                "Brief results' whole replies, counted separately: per caller; overall",
                "about " + "; ".join(_kept(*each) for each in kept.MAX_BEHIND_BRIEF),
            ],
            [
                "One call with `_all_pages`; it then says how to go on",
                f"{paged_results.MAX_PAGES} pages, {paged_results.MAX_JOINED_BYTES >> 20} MiB, "
                "or the tool's `timeout`",
            ],
            ["Looking up a preview", f"{questions.PREVIEW_SECONDS} s"],
            ["Nesting of arguments", f"{arguments.MAX_NESTING} levels"],
            ["A published schema; more is cut", f"{portable.MAX_BYTES:,} bytes"],
            ["A description; more is cut", f"{listing.MAX_DESCRIPTION:,} characters"],
            ["Attempts at a read", str(delivery.ATTEMPTS)],
            ["Time to confirm", f"{confirmation.LIFETIME_SECONDS // 60} minutes"],
            ["Messages in a batch, with `--hosting`", str(gate.MAX_BATCH)],
        ),
    }


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema):
        return False

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        return self.generate_inner(schema["schema"])


def editor_schema():
    models = [
        (each, "validation") for each in (keys.RootKeys, keys.InheritedKeys, keys.OperationKeys)
    ]
    _, defined = models_json_schema(models, schema_generator=_ForEditors)

    def block(*names):
        return {"x-mcp": {"anyOf": [{"$ref": f"#/$defs/{name}"} for name in names]}}

    operation = {"properties": block("OperationKeys")}
    path_item = {"properties": {**block("InheritedKeys"), **dict.fromkeys(METHODS, operation)}}
    update = {"properties": block("OperationKeys", "RootKeys")}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The x-mcp blocks of an OpenAPI document or overlay",
        "properties": {
            **block("RootKeys"),
            "paths": {"additionalProperties": path_item},
            "actions": {"items": {"properties": {"update": update}}},
        },
        **defined,
    }
