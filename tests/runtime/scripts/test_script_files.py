"""With FILES_DIR, a script reads and writes the files of that folder, and no others."""

import csv
import io

import pytest

from tests.support.api import Answer
from tests.support.documents import document, operation
from tests.support.projects import generate, save

AWKWARD = ['a,"b"', "two\nlines", "cr\r\nlf", " é\u2028\x0b\x85 ", "", "007"]


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, document({"GET /rows": operation("list_rows")}))


@pytest.fixture(scope="module")
def files(folder):
    save(folder / "outside.txt", "private")
    (folder / "files").mkdir()
    return folder / "files"


@pytest.fixture(scope="module")
def run(project, module_api, files):
    with project.stdio(module_api, tool_mode="code", files_dir=files) as client:
        assert "files.read_csv" in client.tools()["run_script"]["description"]
        yield lambda code: client.call("run_script", code=code)


@pytest.mark.parametrize("data", [b"\x89PNG\0\xff", "é\r\n".encode(), b"caf\xe9", b""])
def test_a_copy_has_the_same_bytes(run, files, data):
    save(files / (name := f"x{data.hex()}"), data)
    result = run(f"await files.write('{name}.copy', await files.read('{name}'))")
    assert f'Saved as "{name}.copy"' in result.text
    assert (files / f"{name}.copy").read_bytes() == data


def test_a_forgotten_await_loses_no_file(run, files):
    assert not run("files.write_csv('plain.csv', [['a', 1]])\n1").failed
    assert (files / "plain.csv").read_bytes() == b"a,1\r\n"


def test_text_is_read_as_bytes_on_request(run, files):
    save(files / "marked.txt", "\ufeffé")
    code = "[await files.read('marked.txt'), len(await files.read('marked.txt', binary=True))]"
    assert run(code).json == ["é", 5]


def test_nothing_is_overwritten_or_reached_outside_the_folder(run, files):
    save(files / "taken.txt", "first")
    result = run("await files.write('taken.txt', 'second')\nawait files.read('taken.txt')")
    assert result.body == "second" and "taken-2.txt" in result.text
    assert (files / "taken.txt").read_text() == "first"
    assert "is not a file in" in run("await files.read('../outside.txt')").body
    run("await files.write('../escaped.txt', 'x')")
    assert not (files.parent / "escaped.txt").exists()


def test_an_export_is_quoted_as_pythons_csv_reads_it(run, files, api):
    rows = [{"id": n, "text": AWKWARD[n % 6]} for n in range(600)]
    api.default = Answer([*rows, {"id": None, "tags": ["é"], "done": True}])
    assert not run("await files.write_csv('out.csv', await api.list_rows())").failed
    *read, last = csv.DictReader(io.StringIO((files / "out.csv").read_bytes().decode(), ""))
    assert [row["text"] for row in read] == [row["text"] for row in rows]
    assert last == {"id": "", "text": "", "tags": '["é"]', "done": "true"}


@pytest.mark.parametrize("ending", ["\r\n", "\n"])
def test_an_import_reads_what_pythons_csv_wrote(run, files, ending):
    writer = csv.writer(text := io.StringIO(), delimiter=";", lineterminator=ending)
    writer.writerows([("n", "text"), *enumerate(AWKWARD)])
    save(files / "in.csv", "\ufeff" + text.getvalue())
    rows = run("await files.read_csv('in.csv', delimiter=';')").json
    assert rows == [{"n": str(n), "text": each} for n, each in enumerate(AWKWARD)]


@pytest.mark.parametrize(
    "content, words",
    [
        (b"a,b\n1,2,3", "row 2"),
        (b'a\n"open', "end of data"),
        (b"a,a\n1,2", "one name"),
        (b"a\ncaf\xe9", "not UTF-8"),
    ],
)
def test_a_broken_table_is_an_error(run, files, content, words):
    save(files / "broken.csv", content)
    result = run("await files.read_csv('broken.csv')")
    assert result.failed and words in result.body


def test_mistakes_and_limits_are_explained(run, files):
    save(files / "large.txt", "x" * 20_000_000)
    assert "read_csv" in run("import csv, io").body
    assert "text or bytes" in run("await files.write('a.json', {})").body
    assert "128 MiB" in run("for n in range(9):\n    await files.read('large.txt')").body


def test_without_the_folder_there_are_no_files(project):
    with project.stdio(tool_mode="code") as client:
        assert "files" not in client.tools()["run_script"]["description"]
        assert "no FILES_DIR" in client.call("run_script", code="await files.read('a')").body
