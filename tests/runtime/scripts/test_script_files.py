"""With FILES_DIR, a script reads and writes the files of that folder, and no others."""

import base64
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
    assert not run("files.write_csv('plain.csv', [['a', 1]])").failed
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
        (b"a,b\n1,2,3", "header ['a', 'b'], but the row ['1', '2', '3']"),
        (b'a\n"open', "end of data"),
        (b"a,a\n1,2", "one name"),
        (b"a\ncaf\xe9", "not UTF-8"),
    ],
)
def test_a_broken_table_is_an_error(run, files, content, words):
    save(files / "broken.csv", content)
    result = run("await files.read_csv('broken.csv')")
    assert result.failed and words in result.body


@pytest.mark.parametrize(
    "content",
    [
        "a;b\n1;x, y\n",
        "sep=;\r\na;b\r\n1;x, y",
        "\na\tb \n1\tx, y\n  \n",
        'a, b\n1, "x, y"\n',
        'a,b,,\n1,"x, y",,\n,,,\n',
    ],
)
def test_a_table_is_read_as_people_save_it(run, files, content):
    save(files / "saved.csv", content)
    assert run("await files.read_csv('saved.csv')").json == [{"a": "1", "b": "x, y"}]


def test_a_formula_stays_text_and_is_read_back_as_it_was(run, files):
    formulas = ["=1+1", "@SUM(A1)", "-2+cmd|x!A0", " =A1", "'=A1"]
    others = ["-3.5", "+41 (79) 123-45", "'tis", "a=b"]
    code = f"rows = [{{'a': each}} for each in {formulas + others}]\n"
    code += "files.write_csv('f.csv', rows)\nfiles.write_csv('raw.csv', rows, escape=False)\n"
    result = run(code + "await files.read_csv('f.csv') == rows")
    assert result.json is True and "5 cells" in result.text
    escaped = [f"'{each}" for each in formulas]
    assert (files / "f.csv").read_text().splitlines() == ["a", *escaped, *others]
    assert (files / "raw.csv").read_text().splitlines() == ["a", *formulas, *others]


@pytest.mark.parametrize("last", ["text", "[text]", "print(text)"])
def test_a_secret_that_a_script_decodes_is_masked(run, api, last):
    api.default = Answer({"content": base64.b64encode(b"A=1\nDB_PASSWORD=hunter2-x9\n").decode()})
    code = "import base64\ntext = base64.b64decode((await api.list_rows())['content']).decode()\n"
    result = run(code + last)
    assert "DB_PASSWORD=[redacted]" in result.text and "hunter2" not in result.text


def test_next_takes_a_generator_expression(run):
    code = "g = (n for n in (1, 2))\n[next(g), next(g), next(g, None), next(iter('a'))]"
    assert run(code).json == [1, 2, None, "a"]


def test_mistakes_and_limits_are_explained(run, files):
    save(files / "large.txt", "x" * 20_000_000)
    assert "read_csv" in run("import csv, io").body
    assert "files.read" in run("open('large.txt')").body
    assert "text or bytes" in run("await files.write('a.json', {})").body
    assert "128 MiB" in run("for n in range(9):\n    await files.read('large.txt')").body


def test_without_the_folder_there_are_no_files(project):
    with project.stdio(tool_mode="code") as client:
        assert "files" not in client.tools()["run_script"]["description"]
        assert "no FILES_DIR" in client.call("run_script", code="await files.read('a')").body
