"""A plain load balancer: each request goes to the next replica."""

import http.client
import itertools

from .api import Answer, Api


class RoundRobin(Api):
    def __init__(self):
        super().__init__()
        self.replicas, self._turns, self.default = [], itertools.count(), self.relay

    def relay(self, request, _):
        replica = self.replicas[next(self._turns) % len(self.replicas)]
        connection = http.client.HTTPConnection(replica.base.removeprefix("http://"), timeout=60)
        headers = {**request.headers, "X-Forwarded-For": "127.0.0.1"}
        connection.request(request.method, request.target, request.body, headers)
        with connection.getresponse() as response:
            own = ("Content-Length", "Transfer-Encoding", "Connection")
            kept = {k.title(): v for k, v in response.getheaders() if k.title() not in own}
            answer = Answer(response.read(), response.status, kept)
        connection.close()
        return answer
