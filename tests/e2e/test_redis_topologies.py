"""A failover, an outage and a cluster, with real Redis processes."""

import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import pytest
from redis import Redis

from ..support.clients import WEB
from ..support.hosted import SPEC, add_key
from ..support.mounting import free_port
from ..support.projects import eventually, generate, save
from ..support.redis_server import running_redis
from .conftest import program


class PrimaryEndpoint(ThreadingTCPServer):
    """As a managed Redis's address: new connections go to the primary, and open ones stay put."""

    daemon_threads = True

    def __init__(self, primary):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.primary, self.url = primary, f"redis://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, request, client_address):
        """The primary is killed on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(address_of(self.server.primary)) as redis:
            peers = {redis: self.request, self.request: redis}
            while data := (source := select.select(peers, [], [])[0][0]).recv(65536):
                peers[source].sendall(data)


def address_of(redis):
    return "127.0.0.1", urlsplit(redis.url).port


def follow(replica, primary):
    with Redis(*address_of(primary)) as leader, Redis(*address_of(replica)) as follower:
        leader.config_set("repl-diskless-sync-delay", 0)
        leader.replicaof("NO", "ONE")
        follower.replicaof(*address_of(primary))
        eventually(lambda: follower.info("replication")["master_link_status"] == "up")


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


def test_the_server_follows_a_failover_and_an_outage(project, redis, api, tmp_path_factory):
    key = add_key(project, "ann", redis_url=redis.url)
    with (
        running_redis(program("redis-server"), tmp_path_factory.mktemp("standby")) as standby,
        PrimaryEndpoint(redis) as endpoint,
        project.http(api, auth="keys", redis_url=endpoint.url) as server,
    ):

        def statuses():
            probes = [WEB.get(f"{server.base}/{path}").status_code for path in ("ready", "health")]
            return [server.client(key).attempt("list_pets").status_code, *probes]

        follow(standby, redis)
        assert statuses() == [200, 200, 200]
        # The old primary stays up, as a replica, with the server's connections still open.
        follow(redis, standby)
        assert statuses() == [503, 503, 200]
        endpoint.primary = standby
        assert statuses() == [200, 200, 200]

        standby.process.kill()
        standby.process.wait()
        assert statuses() == [503, 503, 200]
        with Redis(*address_of(redis)) as survivor:
            survivor.replicaof("NO", "ONE")
        endpoint.primary = redis
        assert statuses() == [200, 200, 200]


def test_a_cluster_is_refused_at_start(project, tmp_path):
    options = f"--cluster-enabled yes --cluster-port {free_port()}"
    node = save(tmp_path / "node", f'#!/bin/sh\nexec "{program("redis-server")}" "$@" {options}\n')
    node.chmod(0o755)
    with running_redis(node, tmp_path) as redis:
        for command in (["--http", "--port", "0"], ["keys", "list"]):
            done = project.run(*command, auth="keys", redis_url=redis.url, status=1)
            assert "ACME_MCP_REDIS_URL names a Redis cluster" in done.stderr
