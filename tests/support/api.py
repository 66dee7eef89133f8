"""A loopback API that records what it receives, and answers as a test tells it to."""

import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    body: object = '{"ok": true}'
    status: int = 200
    headers: dict = field(default_factory=dict)

    @property
    def content(self):
        text = self.body if isinstance(self.body, str | bytes) else json.dumps(self.body)
        return text if isinstance(text, bytes) else text.encode()


class Api(ThreadingHTTPServer):
    """`queue` is answered first, then `default`.

    Each is an `Answer`, or a function of the request and its handler. One that returns None has
    dealt with the connection itself, which is then closed.
    """

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def reset(self):
        self.seen, self.queue, self.default = [], [], Answer()

    @property
    def only(self):
        assert len(self.seen) == 1, [each.target for each in self.seen]
        return self.seen[0]

    def handle_error(self, request, client_address):
        """Servers under test hang up on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.respond
        raise AttributeError(name)

    def respond(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.command, self.requestline.split(" ")[1], self.headers, body)
        self.server.seen.append(request)
        answer = self.server.queue.pop(0) if self.server.queue else self.server.default
        answer = answer(request, self) if callable(answer) else answer
        if answer is None:
            self.close_connection = True
            return
        self.send_response(answer.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(answer.content)}
        for name, value in {**headers, **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.content)

    def log_message(self, *_):
        pass
