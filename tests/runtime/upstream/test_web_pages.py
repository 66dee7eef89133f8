"""A web page in place of the API's answer is a failure, and an attached page is a file."""

import pytest

from tests.support.api import Answer
from tests.support.certificates import TlsApi
from tests.support.documents import document, operation
from tests.support.projects import generate

SPEC = document(
    {
        "GET /typed": operation("typed", reply={"type": "object"}),
        "GET /judged": operation("judged", success={"field": "ok", "values": [True]}),
        "GET /download": operation("download"),
    }
)
PAGE = "<!DOCTYPE html><html><title>Sign in</title></html>"
# Downloads go only to public hosts; here, the test's second server stands in for one.
ANY_HOST_IS_PUBLIC = """
from acme_mcp.runtime.upstream import public_hosts
public_hosts.is_public = lambda address: True
"""


@pytest.fixture(scope="module")
def other_host(tmp_path_factory):
    with TlsApi(tmp_path_factory.mktemp("other_host")) as server:
        yield server


@pytest.fixture(scope="module")
def client(folder, module_api, other_host):
    project = generate(folder, SPEC).patched(ANY_HOST_IS_PUBLIC)
    with project.stdio(module_api, plain={"SSL_CERT_FILE": str(other_host.certificate)}) as client:
        yield client


@pytest.fixture
def fails(client, api, other_host):
    def call(tool, body, headers):
        api.default = other_host.default = Answer(body, headers=headers)
        if tool == "download":
            api.default = Answer("", 302, {"Location": f"{other_host.url}/file"})
        return client.call(tool).failed

    return call


@pytest.mark.parametrize("tool", ["typed", "judged", "download"])
@pytest.mark.parametrize(
    ("media_type", "disposition", "is_failure"),
    [
        ("text/html", "inline", True),
        ("application/xhtml+xml", "inline", True),
        ("text/html", 'inline; filename="attachment.html"', True),
        ("text/html", "attachment", False),
        ("text/html", 'Attachment; filename="report.html"', False),
    ],
)
def test_only_an_attached_page_is_a_success(fails, tool, media_type, disposition, is_failure):
    headers = {"Content-Type": media_type, "Content-Disposition": disposition}
    assert fails(tool, PAGE, headers) == is_failure


@pytest.mark.parametrize(
    ("tool", "is_failure"), [("typed", False), ("judged", True), ("download", True)]
)
def test_the_label_alone_counts_only_where_success_is_in_doubt(fails, tool, is_failure):
    assert fails(tool, "OK", {"Content-Type": "text/html"}) == is_failure
