"""FILES_DIR: files go by path, and nothing outside the folder or already in it is touched."""

import base64
import time
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import pytest
from xmcpgen.runtime.errors import InvalidArgumentsError
from xmcpgen.runtime.results.files import FilesFolder, leaves_the_drive
from xmcpgen.runtime.upstream.download import MAX_DOWNLOAD_BYTES, MAX_LOADED_BYTES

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
        "GET /hasty": operation("hasty", timeout=0.3),
        "GET /picky": operation("picky", select=True),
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


def attachment(body, name, content_type="text/csv", **headers):
    disposition = f"attachment; {name}" if "=" in name else f'attachment; filename="{name}"'
    headers |= {"Content-Type": content_type, "Content-Disposition": disposition}
    return Answer(body, headers=headers)


def test_a_text_attachment_is_saved_and_its_first_lines_are_shown(client, api, files):
    table = "".join(f"{n};Müller\r\n" for n in range(600))
    api.default = attachment(table.encode("latin-1"), "t.csv", "text/csv; charset=latin-1")
    result = client.call("download")
    assert (files / "t.csv").read_bytes() == api.default.content and '"t.csv"' in result.text
    assert result.body.endswith("\r\n") and len(result.body) < len(table)
    assert table.startswith(result.body + client.call("read_result", **result.next_arguments).body)


def test_a_selection_and_a_resource_get_an_attachments_content(client, api, files):
    api.default = attachment({"rows": [1, 2]}, "unsaved.json", "application/json")
    assert client.call("picky", _select="rows").json == [1, 2]
    (content,) = client.ask("resources/read", {"uri": "acme://file"})["contents"]
    assert "rows" in content["text"] and not (files / "unsaved.json").exists()


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.CSV", "application/octet-stream"), ("b.csv", "text/plain"), ("c", "application/csv")],
)
def test_a_table_is_masked_however_it_is_labelled(client, api, name, kind):
    api.default = attachment("\ufeffpassword;user\nhunter2hunter2;ann\n".encode(), name, kind)
    text = client.call("download").text
    assert "[redacted];ann" in text and "holds secrets" in text


def test_a_file_with_secrets_is_saved_whole_and_never_read_back(client, api, files):
    api.default = attachment(b"user,password\nann,hunter2hunter2\n", "users.csv")
    assert "hunter2" not in client.call("download").text
    assert (files / "users.csv").read_bytes() == api.default.content
    for name in ("users.csv", "sub/../users.csv"):
        assert "holds secrets" in client.call("raw", body={"path": name}).text
    (files / "users.csv").rename(files / "released.csv")
    assert not client.call("raw", body={"path": "released.csv"}).failed


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("filename=____.zip; filename*=UTF-8''%D0%A1%D1%87%D0%B5%D1%82.zip", "Счет.zip"),
        ("filename*=UTF-8''%E0%A4%B0%E0%A4%BF.zip; filename=_.zip", "रि.zip"),
        ("filename=plain.zip; filename*=UTF-8''%FF.zip", "plain.zip"),
        ("filename*=UTF-8''" + "%E5%A0%B1" * 90 + ".zip", "報" * 72 + ".zip"),
        ("filename*=UTF-8''a%E2%80%AEb%0A.zip", "a_b_.zip"),
        ('filename="März.zip"', "März.zip"),
        ('filename="Grüße.zip"'.encode().decode("latin-1"), "Grüße.zip"),
        ('filename="=?UTF-8?B?w6k=?="', "é"),
        ("filename=100%.zip", "100_.zip"),
        ("filename=nul.zip", "_nul.zip"),
    ],
)
def test_a_file_keeps_its_name(client, api, files, given, name):
    api.default = attachment(ZIP, given, "application/zip")
    client.call("download")
    assert (files / name).read_bytes() == ZIP


@pytest.mark.parametrize(("size", "first"), [(3 << 20, b"a"), (MAX_LOADED_BYTES, b"{")])
def test_a_large_download_is_saved_whole(client, api, files, size, first):
    body = first + b"," + TOKEN.encode() * (first == b"{") + b"\n" + b"1,2\n" * (size // 4)
    api.default = attachment(body, "large.csv")
    result = client.call("download")
    assert not result.failed and TOKEN not in result.text and len(result.text) < 1500
    assert (files / "large.csv").read_bytes() == body and not [*files.glob("*.part")]
    (files / "large.csv").unlink()


def test_the_start_of_a_file_too_large_to_hold_is_masked(client, api, files):
    body = b"user,password\nann,hunter2hunter2\n" + b"b,\n" * (MAX_LOADED_BYTES // 3)
    api.default = attachment(body, "huge.csv")
    result = client.call("download")
    assert result.body.startswith("user,password\nann,[redacted]\n") and "first" in result.text
    assert (files / "huge.csv").stat().st_size == len(body)
    (files / "huge.csv").unlink()


def in_pieces(length, pieces, pause=0):
    def answer(_, handler):
        handler.send_response(200)
        handler.send_header("Content-Length", length)
        handler.send_header("Content-Disposition", "attachment; filename=pieces.bin")
        handler.end_headers()
        for _ in range(pieces):
            handler.wfile.write(bytes(1 << 20))
            time.sleep(pause)

    return answer


@pytest.mark.parametrize(
    ("tool", "answer", "said"),
    [
        ("download", in_pieces(9 << 20, 3), "broke"),
        ("hasty", in_pieces(9 << 20, 2, pause=1), "timed out"),
        ("download", in_pieces(MAX_DOWNLOAD_BYTES + 1, 1), "larger than 2,048 MiB"),
    ],
)
def test_a_download_that_fails_leaves_no_file(client, api, files, tool, answer, said):
    api.default, before = answer, {*files.iterdir()}
    result = client.call(tool)
    assert result.failed and said in result.text and {*files.iterdir()} == before


@pytest.mark.parametrize(
    "reply",
    [{"content": "aGk="}, {"a": [{"b": "data:text/plain;base64,aGk="}]}, '"aGk="'],
)
def test_short_base64_can_be_saved(client, api, files, reply):
    api.default = Answer(reply)
    client.call("read_result", **client.call("download").next_arguments | {"save": "hi.txt"})
    assert (files / "hi.txt").read_bytes() == b"hi"
    (files / "hi.txt").unlink()


def test_words_and_ids_are_not_taken_for_base64(client, api):
    api.default = Answer({"content": "Done", "node_id": "MDQ6VXNlcjE=", "data": "ab12" * 16})
    assert "base64" not in client.call("download").text
