"""Stand-ins for a SOCKS 5 proxy and for an HTTP proxy's tunnel. Both lead only to one test API."""

import select
import socket
import socketserver
import sys
import threading


def relay(client, api):
    with socket.create_connection(api.server_address) as upstream:
        other = {client: upstream, upstream: client}
        while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
            other[ready].sendall(data)


def tunnel_to(api):
    """An `Api`'s answer to CONNECT."""

    def answer(_, handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        relay(handler.connection, api)

    return answer


class SocksProxy(socketserver.ThreadingTCPServer):
    """It admits ann:pw@1, and notes each host that it is asked for."""

    daemon_threads, block_on_close = True, False

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _SocksHandler)
        self.faults = []
        self.api, self.hosts, self.address = api, [], f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, request, client_address):
        """Servers under test hang up on purpose, so only a wrong message is a fault."""
        if isinstance(error := sys.exception(), AssertionError):
            self.faults.append(error)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.faults


class _SocksHandler(socketserver.StreamRequestHandler):
    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def handle(self):
        assert self.rfile.read(1) == b"\5" and self.counted()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        if (self.counted(), self.counted()) != (b"ann", b"pw@1"):
            self.wfile.write(b"\1\1")
            return
        self.wfile.write(b"\1\0")
        assert self.rfile.read(4) == b"\5\1\0\3"
        self.server.hosts.append(self.counted().decode())
        self.rfile.read(2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        relay(self.connection, self.server.api)
