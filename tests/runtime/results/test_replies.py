"""All that a reply says reaches the model: headers, redirects, text, images and streams."""

import codecs
import json

import pytest

from tests.support.api import Answer
from tests.support.certificates import TlsApi
from tests.support.documents import document, operation
from tests.support.projects import generate

SPEC = document(
    {
        "GET /read": operation("read"),
        "POST /search": operation("search", body={"type": "object"}, read_only=True),
        "PUT /put": operation("put", body={"type": "object"}),
        "GET /typed": operation("typed", reply={"type": "object"}),
        "POST /typed": operation("create", reply={"type": "object"}),
        "DELETE /typed": operation(
            "remove", requires_confirmation=False, more={"responses": {"204": {"description": ""}}}
        ),
        "GET /events": operation("events", timeout=1),
        "PUT /events": operation("build", timeout=1),
    }
)
SETTINGS = {"token": "secret-token", "headers": json.dumps({"X-Team": "blue", "Cookie": "a=1"})}


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, **SETTINGS) as client:
        yield client


def test_paging_headers_are_shown_and_secrets_are_not(client, api):
    shown = ["X-Total-Count", "Total-Objects", "X-Next-Page-Token", "X-Ms-Continuation"]
    shown += ["Content-Range", "X-Pagination-Pages", "X-Has-More"]
    hidden = ["Set-Cookie", "X-Next-Auth-Token", "X-Envoy-Attempt-Count", "X-Total-Time", "X-Trace"]
    api.default = Answer(headers={name: f"v{at}." for at, name in enumerate(shown + hidden)})
    notes = client.call("read")["content"][1]["text"]
    assert notes.splitlines() == [f"{name}: v{at}." for at, name in enumerate(shown)]


PAGE = "<!-- proxy -->\n<!DOCTYPE html><html><title>Sign in</title></html>"


@pytest.mark.parametrize(
    ("content_type", "body"),
    [("text/html", PAGE), ("text/html", "<h1>Back soon</h1>"), ("application/json", PAGE)],
)
def test_a_web_page_in_place_of_json_is_no_success(client, api, content_type, body):
    api.default = Answer(body, headers={"Content-Type": content_type})
    read = client.call("typed")
    assert read.failed and read.body == body and "outcome is unknown" not in read.text
    for write in (client.call("create"), client.call("remove")):
        assert write.failed and "outcome is unknown" in write.text
    assert not client.call("read").failed


@pytest.mark.parametrize(
    ("body", "disposition"), [("OK", ""), ('{"a": "<b>"}', ""), (PAGE, "attachment")]
)
def test_a_wrong_label_or_a_download_is_no_web_page(client, api, body, disposition):
    headers = {"Content-Type": "text/html", "Content-Disposition": disposition}
    api.default = Answer(body, headers=headers)
    assert not client.call("create").failed


XML = '<?xml version="1.0" encoding="{}"?><t>München</t>'


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/csv", "München".encode()),
        ("application/octet-stream", "München".encode("utf-16")),
        ("application/vnd.ms-excel; charset=ISO-8859-1", "München".encode("latin-1")),
        ("text/csv", "München".encode("cp1252")),
        ("text/csv; charset=nonsense", "München".encode()),
        ("text/plain; charset=latin-1", codecs.BOM_UTF8 + "München".encode()),
        ("text/plain; charset=utf-16le", "München".encode("utf-16-le")),
        ("text/plain; charset=utf-8", "München".encode() + b" \xe2\x82"),
        ("application/json", '"München"'.encode("utf-16")),
        ("application/xml", XML.format("cp850").encode("cp850")),
        ("image/png", "<p>No image of München</p>".encode()),
    ],
)
def test_text_is_text_whatever_its_label(client, api, content_type, body):
    api.default = Answer(body, headers={"Content-Type": content_type})
    text = client.call("read").body
    assert "München" in text and "\ufeff" not in text


@pytest.mark.parametrize(
    ("label", "body", "kind", "media_type"),
    [
        ("application/octet-stream", b"\xff\xd8\xff\xe0\0", "image", "image/jpeg"),
        ("text/plain", b"GIF89a\0", "image", "image/gif"),
        ("image/png", b"RIFF\0\0\0\0WEBPVP8", "image", "image/webp"),
        ("image/bmp", b"BM\0\0", "resource", "image/bmp"),
        ("image/png", b"II*\0", "resource", "application/octet-stream"),
        ("application/pdf", b"%PDF-1.4\n", "resource", "application/pdf"),
    ],
)
def test_only_four_kinds_of_image_are_image_blocks(client, api, label, body, kind, media_type):
    api.default = Answer(body, headers={"Content-Type": label})
    block = client.call("read")["content"][0]
    assert (block["type"], block.get("resource", block)["mimeType"]) == (kind, media_type)


@pytest.mark.parametrize(
    ("content_type", "whole", "rest"),
    [
        ("text/event-stream", "data: 1\n\ndata: 2\n\n", "data: 3\n"),
        ("application/x-ndjson", '{"n": 1}\n{"n": 2}\n', '{"n":'),
    ],
)
def test_a_stream_that_outlasts_the_timeout_gives_its_events(
    client, api, content_type, whole, rest
):
    def stream(_, handler):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n"
        handler.wfile.write(f"{head}{whole}{rest}".encode())
        handler.rfile.read(1)

    api.default = stream
    read, write = client.call("events"), client.call("build")
    assert read.body == write.body == whole and "still open after 1 s" in read.text
    assert not read.failed and write.failed and "outcome is unknown" in write.text


@pytest.mark.parametrize("status", [307, 308])
def test_a_write_follows_only_a_redirect_that_repeats_it(client, api, status):
    api.queue = [Answer("", status, {"Location": "/put/"})]
    assert not client.call("put", body={"a": 1}).failed
    assert [(each.method, each.path, each.json) for each in api.seen[1:]] == [
        ("PUT", "/put/", {"a": 1})
    ]
    for status_, place in ((301, "/put/"), (status, "http://localhost:9/put")):
        api.seen, api.default = [], Answer("", status_, {"Location": place})
        assert client.call("put", body={}).failed and api.only


def test_a_read_downloads_from_a_public_https_host_with_no_credentials(project, api, tmp_path):
    with TlsApi(tmp_path) as files:
        settings = {**SETTINGS, "plain": {"SSL_CERT_FILE": str(files.certificate)}}
        api.default = Answer("", 302, {"Location": f"{files.url}/log?sig=1"})
        with project.stdio(api, **settings) as client:
            assert "not followed" in client.call("read").text and not files.seen
        code = (
            "from acme_mcp.runtime.upstream import public_hosts as p; p.is_public = lambda _: True"
        )
        with project.patched(code).stdio(api, **settings) as client:
            files.default = Answer("all passed", headers={"Content-Type": "text/plain"})
            assert client.call("read").body == "all passed" and files.only.target == "/log?sig=1"
            assert set(files.only.headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}
            assert client.call("search", body={}).failed and client.call("put", body={}).failed
            for place in (
                f"https://127.0.0.1:{files.server_port}/",
                f"http://localhost:{api.server_port}/",
            ):
                api.queue = [Answer("", 302, {"Location": place})]
                assert client.call("read").failed and files.only
            files.default = Answer("<h1>Sign in</h1>", headers={"Content-Type": "text/html"})
            assert client.call("read").failed
