"""Kinto: no security scheme, a cursor in an undeclared header, undeclared filters, and batches."""

import re

import pytest

from ..support.clients import agree, decline
from . import services
from .conftest import servers

OVERLAY = """
  - target: $.paths['/buckets/{bucket_id}/collections/{collection_id}/records'].get
    update:
      x-mcp:
        pagination: {style: next_url, next_header: Next-Page}
        arguments:
          where:
            in: query
            schema: {type: object}
            description: Field names, and the values that records must have.
"""
HOMES = {"bucket_id": "acme", "collection_id": "homes"}
RECORDS = "/buckets/acme/collections/homes/records"


@pytest.fixture(scope="module")
def kinto(folder):
    with services.kinto(folder) as service:
        user, password = service.http.auth = services.KINTO_LOGIN
        service.json("PUT", f"/accounts/{user}", {"data": {"password": password}}, auth=None)
        service.json("PUT", "/buckets/acme"), service.json("PUT", "/buckets/acme/collections/homes")
        for number in range(500):
            home = {
                "name": f"home-{number}",
                "city": "Oslo" if number % 50 else "Bergen",
                "beds": 2,
            }
            service.json("PUT", f"{RECORDS}/h{number}", {"data": home})
        yield service


@pytest.fixture(scope="module")
def clients(kinto):
    with servers(kinto, OVERLAY) as started:
        yield started


def test_read_500_records_by_the_cursor(job):
    with job() as model:
        result = model.call("get_records", **HOMES, _all_pages=True, _select="data[].name")
        assert sorted(result.json) == sorted(f"home-{number}" for number in range(500))
        assert "These are all" in result.text


def test_filter_by_a_field(job, kinto):
    with job() as model:
        found = model.call("get_records", **HOMES, where={"city": "Bergen"}).json["data"]
    assert len(found) == 10 and found == kinto.json("GET", f"{RECORDS}?city=Bergen")["data"]


def test_update_with_if_match(job, kinto):
    with job() as model:
        etag = re.search(r"(?im)^etag: (.*)", model.call("get_record", **HOMES, id="h7").text)[1]
        change = {**HOMES, "id": "h7", "If-Match": etag}
        assert not model.call("edit_record", **change, data={"beds": 3}).failed
        assert "412" in model.call("edit_record", **change, data={"beds": 4}).text
    assert kinto.json("GET", f"{RECORDS}/h7")["data"]["beds"] == 3


def test_get_asked_before_a_batch_deletes(job, clients, kinto):
    client, requests = clients["xmcpgen"], [{"method": "DELETE", "path": f"{RECORDS}/h1"}]
    with job() as model:
        for client.person, status in ((decline, 200), (agree, 404)):
            model.call("batch", requests=requests)
            assert "DELETE" in client.questions.pop()
            assert kinto.http.get(f"{RECORDS}/h1").status_code == status
