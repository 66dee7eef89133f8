"""MCP clients that show the raw messages, and hold each one to its revision's types."""

import itertools
import json
import queue
import subprocess
import threading

import httpx2
from mcp_types import jsonrpc_message_adapter, methods

MODERN, LEGACY = "2026-07-28", "2025-11-25"
WEB = httpx2.Client(trust_env=False, timeout=60)


def agree(question):
    return {"action": "accept", "content": {"confirm": True}}


def decline(question):
    return {"action": "decline"}


def check_message(message, version, method):
    jsonrpc_message_adapter.validate_python(message, by_name=False)
    if "result" in message:
        methods.validate_server_result(method, version, message["result"])
    elif "method" in message:
        parse = (
            methods.parse_server_request if "id" in message else methods.parse_server_notification
        )
        parse(message["method"], version, message.get("params"))
    else:
        code = message["error"]["code"]
        assert code not in (-32002, -32042) and not -32099 <= code <= -32023, message


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Outcome(dict):
    @property
    def failed(self):
        return self.get("isError", False)

    @property
    def body(self):
        return self["content"][0]["text"]

    @property
    def json(self):
        assert not self.failed, self.text
        return json.loads(self.body)

    @property
    def text(self):
        return "\n".join(block.get("text", "") for block in self["content"])

    @property
    def next_arguments(self):
        """The JSON that the notes end with: for `read_result`, the next page or a job's read."""
        last = self["content"][-1]["text"].splitlines()[-1] if len(self["content"]) > 1 else ""
        return json.loads(last[last.index("{") :]) if last.endswith("}") else None

    @property
    def token(self):
        return self.text.partition('"confirmation_token": "')[2].partition('"')[0]


class Client:
    """`person` answers the questions; without one, the client declares no elicitation."""

    def __init__(self, version, person):
        self.version, self.person = version, person
        self.notifications, self.questions = [], []
        self._ids = itertools.count(1)

    @property
    def capabilities(self):
        return {"elicitation": {}} if self.person else {}

    def message(self, method, params=None):
        params = dict(params or {})
        if self.version == MODERN:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
                **params.get("_meta", {}),
            }
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    def ask(self, method, params=None):
        answer = self.exchange(self.message(method, params))
        if "error" in answer:
            raise RpcError(answer["error"])
        return answer["result"]

    def tools(self):
        """Without `read_result`, which every server lists."""
        listed = self.ask("tools/list")["tools"]
        return {tool["name"]: tool for tool in listed if tool["name"] != "read_result"}

    def call(self, tool, /, **arguments):
        params = {"name": tool, "arguments": arguments}
        result = self.ask("tools/call", params)
        if result.get("resultType") == "input_required":
            answers = {k: self.answer(v["params"]) for k, v in result["inputRequests"].items()}
            retry = {"inputResponses": answers, "requestState": result["requestState"]}
            result = self.ask("tools/call", {**params, **retry})
        return Outcome(result)

    def answer(self, question):
        self.questions.append(question["message"])
        return self.person(question)


class StdioClient(Client):
    def __init__(self, command, environment, version, person, start=subprocess.Popen):
        super().__init__(version, person)
        pipe = subprocess.PIPE
        self.process = start(command, env=environment, stdin=pipe, stdout=pipe)
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def __enter__(self):
        if self.version != MODERN:
            hello = {"protocolVersion": self.version, "capabilities": self.capabilities}
            hello["clientInfo"] = {"name": "tests", "version": "1"}
            self.instructions = self.ask("initialize", hello).get("instructions", "")
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def exchange(self, request):
        self.send(request)
        while line := self._lines.get(timeout=60):
            message = json.loads(line)
            if "method" not in message and message["id"] != request["id"]:
                continue
            check_message(message, self.version, request["method"])
            if "method" not in message:
                return message
            if "id" in message:
                self.send(
                    {
                        "jsonrpc": "2.0",
                        "id": message["id"],
                        "result": self.answer(message["params"]),
                    }
                )
            else:
                self.notifications.append(message)
        raise AssertionError("the server exited")


class HttpClient(Client):
    def __init__(self, url, version, person, token):
        super().__init__(version, person)
        self.url, self.token = url, token

    def headers(self, message):
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": self.version,
        }
        if self.version == MODERN:
            headers["Mcp-Method"] = message["method"]
            if name := message["params"].get("name") or message["params"].get("uri"):
                headers["Mcp-Name"] = name
        return {**headers, "Authorization": f"Bearer {self.token}"} if self.token else headers

    def post(self, message, **headers):
        """The HTTP response, for tests of statuses and headers."""
        extra = {name.replace("_", "-"): value for name, value in headers.items()}
        response = WEB.post(self.url, json=message, headers={**self.headers(message), **extra})
        for each in messages_in(response):
            check_message(each, self.version, message["method"])
        return response

    def attempt(self, tool, /, **arguments):
        return self.post(self.message("tools/call", {"name": tool, "arguments": arguments}))

    def exchange(self, request):
        *earlier, answer = messages_in(self.post(request))
        self.notifications += earlier
        return answer


def messages_in(response):
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        lines = response.text.splitlines()
        return [
            json.loads(line[5:]) for line in lines if line.startswith("data:") and line[5:].strip()
        ]
    return [response.json()] if response.content else []
