"""Claude Code and Codex, each driven by a stand-in model on loopback.

A script is a generator. It yields each tool call as `(name, arguments)`, and is sent the text
that the client then showed to the model.
"""

import json
import os
import subprocess

from tests.support.api import Answer, Api
from tests.support.projects import save

KEY = "made-up-key"


class Agent:
    def __init__(self, home, project, api, **settings):
        self.home, self.command = home, project.command
        self.server_environment = project.environment(api, **settings)

    def run(self, script):
        """Returns the texts that the model was shown, one for each call."""
        self._script, self.shown = script, []
        with Api() as model, Api() as proxy:
            model.default, proxy.default = self._answer, Answer("", 403)
            command, environment = self.launch(model.url)
            # Whatever else the client tries to reach ends at a proxy that refuses it.
            proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), proxy.url)
            base = {"PATH": os.environ["PATH"], "HOME": str(self.home), "NO_PROXY": "127.0.0.1"}
            done = subprocess.run(
                command,
                env=base | proxies | environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=240,
            )
        assert done.returncode == 0 and self.shown, done.stdout[-2000:] + done.stderr[-2000:]
        return self.shown

    def next_call(self, results):
        """`results` holds every tool result of the conversation so far."""
        self.shown = results
        try:
            return self._script.send(results[-1] if results else None)
        except StopIteration:
            return None


class ClaudeCode(Agent):
    def launch(self, url):
        program, *arguments = self.command
        server = {"command": program, "args": arguments, "env": self.server_environment}
        config = save(self.home / "mcp.json", {"mcpServers": {"acme": server}})
        flags = ["--mcp-config", config, "--strict-mcp-config", "--allowedTools", "mcp__acme"]
        return ["claude", "--print", "Go.", *flags], {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def _answer(self, request, _):
        if request.path == "/v1/messages/count_tokens":
            # No tokenizer is public. Two bytes to a token is worse than real text gets.
            text = json.dumps(request.json["messages"], ensure_ascii=False)
            return Answer({"input_tokens": len(text.encode()) // 2})
        if request.path != "/v1/messages":
            return Answer({}, 404)
        contents = [each["content"] for each in request.json["messages"]]
        blocks = [block for each in contents if isinstance(each, list) for block in each]
        results = [_text(each["content"]) for each in blocks if each["type"] == "tool_result"]
        call = self.next_call(results) if request.json.get("tools") else None
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if call:
            name, number = f"mcp__acme__{call[0]}", f"toolu_{len(results)}"
            block = {"type": "tool_use", "id": number, "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant"}
        message |= {"model": request.json["model"], "content": [], "usage": usage}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        return _events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        )


class Codex(Agent):
    """With a model that calls tools itself."""

    model = "gpt-5.5"

    def item_for(self, name, arguments):
        call = {"namespace": "mcp__acme", "name": name, "arguments": json.dumps(arguments)}
        return {"type": "function_call", **call}

    def launch(self, url):
        program, *arguments = self.command
        variables = (f"{k} = {json.dumps(v)}" for k, v in self.server_environment.items())
        config = f"""
            model = "{self.model}"
            model_provider = "loopback"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            [model_providers.loopback]
            name = "loopback"
            base_url = "{url}/v1"
            env_key = "STAND_IN_KEY"
            [mcp_servers.acme]
            command = {json.dumps(program)}
            args = {json.dumps(arguments)}
            env = {{ {", ".join(variables)} }}
            required = true
            startup_timeout_sec = 60
            default_tools_approval_mode = "approve"
        """
        save(self.home / ".codex" / "config.toml", config)
        return ["codex", "exec", "--skip-git-repo-check", "Go."], {"STAND_IN_KEY": KEY}

    def _answer(self, request, _):
        if request.path != "/v1/responses":
            return Answer({}, 404)
        items = request.json["input"]
        results = [_text(x["output"]) for x in items if x.get("type", "").endswith("call_output")]
        done = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "content": done}
        if call := self.next_call(results):
            item = {**self.item_for(*call), "call_id": f"call_{len(results)}"}
        # Without a usage, Codex counts for itself, and compacts a long conversation.
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        response = {"id": f"resp_{len(results)}", "usage": usage}
        return _events(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        )


class CodexScripts(Codex):
    """With its default model, which calls tools from JavaScript and prints the whole result."""

    model = "gpt-6.3-astra"

    def item_for(self, name, arguments):
        code = f"text(await tools.mcp__acme__{name}({json.dumps(arguments)}))"
        return {"type": "custom_tool_call", "name": "exec", "input": code}


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)


def _events(*events):
    stream = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Answer(stream, headers={"Content-Type": "text/event-stream"})
