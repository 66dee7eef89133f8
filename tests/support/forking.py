"""Starts servers by forking `warm_process.py`, at a fraction of a new interpreter's cost."""

import atexit
import json
import os
import selectors
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path


@cache
def _warm_process():
    """The socket that takes requests. The process ends when it is closed."""
    ours, theirs = socket.socketpair()
    program = Path(__file__).with_name("warm_process.py")
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", program, str(theirs.fileno())],
            env={},
            pass_fds=[theirs.fileno()],
            # Python sets up its streams by their kind, and a fork keeps that: these aren't files.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours, process


class Forked:
    """What the tests use of `subprocess.Popen`, for `python -m` and `python -c`."""

    def __init__(self, command, env, cwd=None, stdin=None, stdout=None, stderr=None, text=False):
        self.args, self.returncode = command, None
        self._connection, theirs = socket.socketpair()
        requests, warm = _warm_process()
        with theirs, ExitStack() as far_ends:
            streams = enumerate([stdin, stdout, stderr])
            pairs = [_ends(number, each, text, far_ends) for number, each in streams]
            (self.stdin, self.stdout, self.stderr), descriptors = zip(*pairs, strict=True)
            socket.send_fds(requests, [b"."], [*descriptors, theirs.fileno()])
        request = {"arguments": command[1:], "environment": env, "cwd": cwd or Path.cwd()}
        self._connection.sendall(json.dumps(request, default=str).encode() + b"\n")
        try:
            self.pid = self._receive()
        except (struct.error, ConnectionError):
            raise AssertionError(warm.communicate(timeout=10)[1].decode()) from None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in filter(None, [self.stdin, self.stdout, self.stderr]):
            stream.close()
        self.wait()

    def communicate(self, input=None, timeout=None):
        """All three streams must be pipes. On a timeout, the process is killed."""

        def write():
            with suppress(BrokenPipeError), self.stdin:
                if input:
                    self.stdin.write(input)

        with ThreadPoolExecutor() as pool:
            pool.submit(write)
            outputs = pool.map(lambda stream: stream.read(), [self.stdout, self.stderr])
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(outputs)

    def _receive(self):
        return struct.unpack("i", self._connection.recv(4, socket.MSG_WAITALL))[0]

    def wait(self, timeout=None):
        if self.returncode is None:
            with selectors.DefaultSelector() as selector:
                selector.register(self._connection, selectors.EVENT_READ)
                if not selector.select(timeout):
                    raise subprocess.TimeoutExpired(self.args, timeout)
            with self._connection:
                self.returncode = self._receive()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _ends(number, stream, text, far_ends):
    """Our end of a standard stream if it is a pipe, and the descriptor that the child gets."""
    if stream is not subprocess.PIPE:
        return None, number if stream is None else stream.fileno()
    reading, writing = os.pipe()
    near, far = (writing, reading) if number == 0 else (reading, writing)
    far_ends.callback(os.close, far)
    mode = ("w" if number == 0 else "r") + ("t" if text else "b")
    return open(near, mode, encoding="utf-8" if text else None), far
