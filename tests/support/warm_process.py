"""A program that imports the servers' dependencies once, and forks to run each server.

Importing the SDK and compiling the copied runtime are most of what a start costs. Nothing of a
project is imported before the fork, so each server still loads its own files and settings.
`forking.py` starts this program and sends it the requests.
"""

import gc
import importlib
import json
import os
import runpy
import socket
import struct
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

# Not the optional extras, which tests hide, nor libraries that start threads on import.
DEPENDENCIES = """
    aiohttp argparse cryptography.fernet filelock jinja2 jmespath jsonschema_rs jwt
    mcp.server.lowlevel mcp.server.stdio mcp.server.streamable_http_manager msgspec
    pydantic_settings sqlite3 starlette.middleware.cors uvicorn.lifespan.on
    uvicorn.protocols.http.httptools_impl
""".split()  # noqa: SIM905

code_by_source = {}


def compile_runtime(folder):
    for path in Path(folder).glob("*/runtime/**/*.py"):
        if (source := path.read_bytes()) not in code_by_source:
            code_by_source[source] = compile(source, path, "exec", dont_inherit=True)


def with_filename(code, path):
    constants = (with_filename(c, path) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(constants))


def get_code(loader, name, compile_as_usual=SourceFileLoader.get_code):
    """A file with the very bytes of one that was compiled before needs no compiling."""
    code = code_by_source.get(loader.get_data(loader.path))
    return with_filename(code, loader.path) if code else compile_as_usual(loader, name)


def fork_for_each(requests):
    """Returns only in a new process, with the request that it is to run."""
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        *streams, channel = descriptors
        with socket.socket(fileno=channel) as connection, connection.makefile("rb") as lines:
            request = json.loads(lines.readline())
            compile_runtime(request["environment"]["PYTHONPATH"])
            if os.fork() == 0:
                requests.close()
                fork_and_report(connection, streams)
                return request
        for stream in streams:
            os.close(stream)
        reap()
    reap()
    sys.exit()


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def fork_and_report(connection, streams):
    """Returns in the child. Only a parent learns an exit status, so this one waits to send it."""
    pid = os.fork()
    for number, stream in enumerate(streams):
        if pid == 0:
            os.dup2(stream, number)
        os.close(stream)
    if pid:
        try:
            connection.sendall(struct.pack("i", pid))
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            connection.sendall(struct.pack("i", status))
        finally:
            os._exit(0)


def run(arguments, environment, cwd):
    """Does what `python -m MODULE ...` or `python -c CODE ...` would."""
    option, target, *rest = arguments
    os.chdir(cwd)
    os.environ.update(environment)
    sys.path[:0] = [cwd, *environment["PYTHONPATH"].split(os.pathsep)]
    sys.argv = [option, *rest]
    if option == "-m":
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        exec(target, {"__name__": "__main__"})


if __name__ == "__main__":
    gc.disable()
    for dependency in DEPENDENCIES:
        importlib.import_module(dependency)
    gc.freeze()
    gc.enable()
    SourceFileLoader.get_code = get_code
    run(**fork_for_each(socket.socket(fileno=int(sys.argv[1]))))
