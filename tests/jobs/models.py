"""Scripted stand-ins for a model, which count the characters that it would read and write."""

import ast
import json
import re
from collections import Counter

OPAQUE_ID = re.compile(r"[0-9a-f-]{20,}")


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def words_in(text):
    return set(re.findall(r"\w+", text))


class Model:
    """Knows the tools beforehand, and calls an unlisted one the way that the server asks."""

    def __init__(self, client):
        self.client, self.calls, self.characters = client, 0, Counter()
        self.listed = {tool["name"]: tool for tool in client.ask("tools/list")["tools"]}
        self._index = None

    def call(self, tool, /, **arguments):
        if tool in self.listed:
            return self._send("work", tool, arguments)
        self._index = self._index or self._find("index", "search_tools").text.split()
        assert tool in self._index or f"{tool}*" in self._index, f"the index has no {tool}"
        route = "call_read_tool" if tool in self._index else "call_write_tool"
        return self._send("work", route, {"name": tool, "arguments": arguments})

    def _find(self, part, tool, **arguments):
        return self.client.call(tool, **arguments)

    def _send(self, part, tool, arguments):
        result = self.client.call(tool, **arguments)
        blocks = (each.get("text") or compact(each) for each in result["content"])
        self.calls += 1
        self.characters[part] += len(tool) + len(compact(arguments)) + sum(map(len, blocks))
        return result


class Newcomer(Model):
    """Knows only what the person and the server have said, and pays for finding out the rest."""

    def __init__(self, client):
        super().__init__(client)
        # Clients give a model these three parts of a tool, and keep the rest to themselves.
        self._explained = {
            name: compact({key: tool.get(key) for key in ("name", "description", "inputSchema")})
            for name, tool in self.listed.items()
        }
        self._shown = client.instructions + "".join(self._explained.values())
        self.characters["list"] = len(self._shown)
        self.whole_list = len(client.instructions + compact(list(self.listed.values())))

    def is_asked(self, request):
        self._shown += f"\n{request}\n"

    def describe(self, *tools):
        """Reads the index first, as the server says to, unless these tools are listed."""
        if not self._index and set(tools) - self.listed.keys():
            self._index = self._find("index", "search_tools").text.split()
        self._assert_shown(tools)
        for answer in self._find("descriptions", "describe_tool", name=list(tools)).json:
            self._explained[answer["name"]] = compact(answer)

    def learn(self, *tools):
        """Describes those of the tools whose arguments it doesn't know."""
        if unknown := [tool for tool in tools if tool not in self._explained]:
            self.describe(*unknown)

    def selecting(self, expression):
        """`_select`, once descriptions have shown replies' fields. A listed tool shows none."""
        return {"_select": expression} if self.characters["descriptions"] else {}

    def call(self, tool, /, **arguments):
        self._assert_explained(tool, arguments)
        self._assert_shown([*_keys_in(arguments), *OPAQUE_ID.findall(compact(arguments))])
        self._assert_shown(words_in(arguments.get("_select", "")))
        if tool == "run_script":
            self._check_script(arguments["code"])
        return super().call(tool, **arguments)

    def plan(self, code):
        """Runs a script that writes, and gives the arguments for `apply_plan`."""
        result = self.call("run_script", code=code)
        assert not result.failed, result.text
        return json.loads(result.text[result.text.rindex("{") :])

    def _check_script(self, code):
        for node in ast.walk(ast.parse(code)):
            match node:
                case ast.Subscript(slice=ast.Constant(str(field))):
                    self._assert_shown([field])
                case ast.Dict(keys):
                    self._assert_shown(key.value for key in keys if isinstance(key, ast.Constant))
                case ast.Attribute(ast.Name("api" | "files"), method):
                    self._assert_shown([method])
                case ast.Call(ast.Attribute(ast.Name("api"), method), given, keywords):
                    tool = given[0].attr if method == "pages" else method
                    self._assert_explained(tool, [each.arg for each in keywords if each.arg])

    def _assert_explained(self, tool, arguments):
        unknown = set(arguments) - words_in(self._explained.get(tool, ""))
        assert not unknown, f"nothing showed that {tool} takes {unknown}"

    def _assert_shown(self, names):
        unknown = words_in(" ".join(names)) - words_in(self._shown)
        assert not unknown, f"nothing showed {unknown}"

    def _find(self, part, tool, **arguments):
        return self._send(part, tool, arguments)

    def _send(self, part, tool, arguments):
        result = super()._send(part, tool, arguments)
        self._shown += f"\n{result.text}\n"
        return result


def _keys_in(value):
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _keys_in(each)


def column(items, path):
    """The value at a dotted path in each item of a list, which may be a brief result's table."""
    if isinstance(items, dict):
        rows = items.get("_items") or [
            dict(zip(items["_columns"], row, strict=True)) for row in items["_rows"]
        ]
        path = items.get("_same_as", {}).get(path, path)
        items = [items.get("_every_item", {}) | row for row in rows]
    return [_value_at(item, path) for item in items]


def _value_at(item, path):
    if path in item:
        return item[path]
    first, rest = path.split(".", 1)
    return _value_at(item[first], rest)
