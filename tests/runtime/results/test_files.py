"""FILES_DIR: files go by path, and nothing outside the folder or already in it is touched."""

import base64
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import pytest
from xmcpgen.runtime.errors import InvalidArgumentsError
from xmcpgen.runtime.results.files import FilesFolder, leaves_the_drive

from tests.support.api import Answer
from tests.support.documents import TEXT, document, operation, record, request_body
from tests.support.multipart import parts_of
from tests.support.projects import generate, save

BINARY = {"type": "string", "format": "binary"}
SPEC = document(
    {
        "PUT /raw": operation("raw", body=request_body(BINARY, "application/octet-stream")),
        "POST /form": operation(
            "form",
            body=request_body(
                record(files={"type": "array", "items": BINARY}), "multipart/form-data"
            ),
        ),
        "PUT /json": operation(
            "in_json",
            body=record(content={"type": "string", "format": "byte"}, to=record(path=TEXT)),
        ),
        "GET /file": operation("download", resource="acme://file"),
        "GET /vault": operation("vault", mask=["pin"]),
    }
)
CUSTOM = '''
from .runtime.extend import File, tool


@tool(read_only=True)
async def chart() -> bytes:
    """Draws a chart."""
    return b"\\x89PNG\\0"


@tool(read_only=True)
async def export() -> File:
    """Exports everything."""
    return File(b"PK\\3\\4", "all.zip")
'''
ZIP = b"PK\3\4\0\xff"
TOKEN = "secret-token-1234"


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def files(folder):
    save(folder / "files" / "sub" / "a.bin", ZIP)
    (folder / "files" / "link").symlink_to(folder / "config.json")
    (folder / "files" / "door").symlink_to(folder)
    return folder / "files"


@pytest.fixture(scope="module")
def client(project, module_api, files):
    with project.stdio(module_api, files_dir=files, max_result_chars=1000, token=TOKEN) as client:
        yield client


def test_a_file_argument_may_be_a_path(client, api):
    file = {"path": "sub/a.bin"}
    assert "path" in client.tools()["raw"]["inputSchema"]["properties"]["body"]["properties"]
    client.call("raw", body=file), client.call("form", files=[file])
    client.call("in_json", content=file, to=file)
    raw, form, in_json = api.seen
    assert raw.body == ZIP and parts_of(form) == [["files", True, ZIP.decode("latin-1")]]
    assert b'filename="a.bin"' in form.body
    assert in_json.json == {"content": base64.b64encode(ZIP).decode(), "to": file}


@pytest.mark.parametrize(
    "path", ["../config.json", "link", "door/config.json", "sub", "a\0b", None]
)
def test_nothing_outside_the_folder_is_read(client, api, folder, path):
    assert client.call("raw", body={"path": path or str(folder / "config.json")}).failed
    assert not api.seen


def test_a_binary_reply_is_saved_and_overwrites_nothing(client, api, files):
    api.default = Answer(ZIP, headers={"Content-Disposition": 'attachment; filename="../link"'})
    said = [client.call("download").text for _ in range(2)]
    assert 'Saved as "link-2"' in said[0] and 'Saved as "link-3"' in said[1]
    assert (files / "link-3").read_bytes() == ZIP and (files / "link").read_text().startswith("{")
    (content,) = client.ask("resources/read", {"uri": "acme://file"})["contents"]
    assert base64.b64decode(content["blob"]) == ZIP


def test_a_kept_result_can_be_saved(client, api, files):
    api.default = Answer({"content": base64.b64encode(ZIP * 500).decode()})
    place = client.call("download").next_arguments
    client.call("read_result", **place, save="../whole.zip", decode_base64=True)
    client.call("read_result", result=place["result"], save="reply.json")
    assert (files / "whole.zip").read_bytes() == ZIP * 500
    assert (files / "reply.json").read_bytes() == api.default.content


def saved(client, files, tool, name):
    client.call("read_result", result=client.call(tool).next_arguments["result"], save=name)
    return (files / name).read_bytes()


XML = '<?xml version="1.0" encoding="ISO-8859-1"?><a>' + "<n>Müller</n>" * 200 + "{}</a>"


@pytest.mark.parametrize(
    ("name", "content_type", "body"),
    [
        ("latin.xml", "application/xml", XML.format("").encode("latin-1")),
        ("wide.csv", "text/csv", ("Müller;1\r\n" * 200).encode("utf-16")),
        ("marked.csv", "text/csv", ("Müller;1\r\n" * 200).encode("utf-8-sig")),
        ("stray.txt", "text/plain; charset=utf-8", b"a b \xe2\x82 " * 200),
        ("indented.json", "application/json", b"[\n" + b'  "\\u00fc",\n' * 300 + b"  1.10\n]\n"),
    ],
)
def test_a_saved_text_has_the_bytes_that_came(client, api, files, name, content_type, body):
    api.default = Answer(body, headers={"Content-Type": content_type})
    assert saved(client, files, "download", name) == body


def test_a_saved_text_lacks_what_was_masked_and_still_parses(client, api, files):
    body = XML.format(f"<t>{TOKEN}</t>").encode("latin-1")
    api.default = Answer(body, headers={"Content-Type": "application/xml"})
    root = ElementTree.fromstring(saved(client, files, "download", "masked.xml"))
    assert (root[0].text, root[-1].text) == ("Müller", "[redacted]")
    api.default = Answer({"pin": "4711-0815", "rows": [*range(900)]})
    assert b"4711-0815" not in saved(client, files, "vault", "masked.json")


@pytest.mark.parametrize("root", ["C:\\files", "/srv/files", "\\\\own\\share\\files"])
def test_a_network_path_is_known_by_its_text(root):
    for name in (r"\\host\share\x", "//host/share/x", r"/\host\share", r"\\?\UNC\host\share\x"):
        assert leaves_the_drive(root, name), name
    for name in ("a.txt", r"sub\a.txt", f"{root.upper()}/a.txt"):
        assert not leaves_the_drive(root, name), name
    assert leaves_the_drive(root, "Z:x") == (root != "/srv/files")


def test_a_network_path_is_refused_before_it_is_resolved():
    with pytest.raises(InvalidArgumentsError, match="is not a file in"):
        # A pure path has no `resolve`, so this fails in another way if it gets that far.
        FilesFolder(PureWindowsPath("C:/files")).read(r"\\host\share\x")


def test_custom_tools_return_images_and_files(project, client, files):
    assert 'Saved as "all.zip"' in client.call("export").text and (files / "all.zip").exists()
    with project.stdio() as plain:
        assert plain.call("chart")["content"][0]["mimeType"] == "image/png"
        assert plain.call("export")["content"][0]["resource"]["mimeType"] == "application/zip"
        assert (
            "path" not in str(plain.tools()["raw"]) and plain.call("raw", body={"path": "x"}).failed
        )


def test_a_server_with_auth_refuses_the_setting(project, files):
    assert "ACME_MCP_AUTH" in project.run("--http", auth="none", files_dir=files, status=1).stderr
    assert "not a folder" in project.run(files_dir=files / "none", status=1).stderr
