"""Lists what the default masks hide in the examples of real documents, to be judged by reading.

python -m tests.corpus.masks DOCUMENT...
"""

import json
import sys
from pathlib import Path

import yaml
from xmcpgen.runtime.catalog.built_ins import built_in
from xmcpgen.runtime.masks.replies import masked
from xmcpgen.runtime.values.masked_values import MaskedValues
from xmcpgen.runtime.values.reply import Reply

PLAIN_TOOL = built_in("read", "A tool with no mask of its own.", {})


def examples(node, name="", in_properties=False):
    """Each example of a body, and each example of a property under that property's name."""
    if isinstance(node, list):
        for each in node:
            yield from examples(each, name)
    for key, value in node.items() if isinstance(node, dict) else ():
        if in_properties:
            yield from examples(value, str(key))
        elif key == "example":
            yield {name: value}
        elif key == "examples" and isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                yield {name: each.get("value", each) if isinstance(each, dict) else each}
        else:
            own = name if key in ("items", "allOf", "anyOf", "oneOf") else ""
            yield from examples(value, own, key == "properties")


def strings(true, shown, name=""):
    """Each text in an example, with its field's name and what is shown of it."""
    if isinstance(true, dict | list):
        names = true if isinstance(true, dict) else [name] * len(true)
        sides = (each.values() if isinstance(each, dict) else each for each in (true, shown))
        for key, *pair in zip(names, *sides, strict=True):
            yield from strings(*pair, key)
    elif isinstance(true, str) or true != shown:
        yield name, true, shown


def main(paths):
    count, hidden = 0, set()
    for path in map(Path, paths):
        text = path.read_text("utf-8-sig")
        document = json.loads(text) if path.suffix == ".json" else yaml.load(text, yaml.CBaseLoader)
        found = set()
        for example in {json.dumps(each) for each in examples(document)}:
            reply = Reply(200, example.encode(), {"content-type": "application/json"})
            shown = masked(reply, PLAIN_TOOL, MaskedValues()).json()
            found.update(strings(reply.json(), shown))
        count += len({each[:2] for each in found})
        hidden |= {(path.name, *each) for each in found if each[1] != each[2]}
    for document, name, true, shown in sorted(hidden, key=str):
        around = (
            shown[max(shown.find("[redacted]") - 40, 0) :][:70] if shown != "[redacted]" else ""
        )
        print(f"{document}\t{name}\t{str(true)[:50]!r}\t{around!r}")
    print(f"{len({each[:3] for each in hidden})} of {count} distinct example values are masked.")


if __name__ == "__main__":
    main(sys.argv[1:])
