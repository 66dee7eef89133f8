"""A project that `init` made follows its document: the copy, and the drafted overlay."""

import json
import re
import shutil
import tomllib

import pytest
import yaml

from tests.support.documents import INTEGER, TEXT, document, operation, overlay, parameter, record
from tests.support.projects import Project, generate, save, snapshot, xmcpgen


def plain(name, *parameters, tag="Shop", reply=None):
    return operation(name, *parameters, exposed=None, reply=reply, more={"tags": [tag]})


FIRST = {
    "GET /orders": plain("listOrders"),
    "GET /orders/{id}": plain("getOrder"),
    "GET /staff": plain("listStaff", tag="Staff"),
}
GAINED = {
    "GET /refunds": plain("listRefunds"),
    "POST /orders/{id}/cancel": plain("cancelOrder"),
    "GET /shifts": plain("listShifts", tag="Staff"),
}


class Started(Project):
    def __init__(self, folder):
        super().__init__(folder / "p")
        self.origin, self.copy = folder / "vendor.json", self.folder / "spec/vendor.json"
        self.overlay, self.settings = self.folder / "overlay.yaml", self.folder / "pyproject.toml"

    def __call__(self, *arguments, status=0):
        return xmcpgen(*arguments, cwd=self.folder, status=status)

    def gain(self, operations=GAINED):
        save(self.copy, document(FIRST | operations))

    @property
    def blocks(self):
        actions = yaml.safe_load(self.overlay.read_bytes())["actions"]
        return {each["target"]: each["update"]["x-mcp"] for each in actions}


def start(folder, spec, *flags):
    save(folder / "vendor.json", spec)
    xmcpgen("init", "vendor.json", "p", *flags, cwd=folder)
    return Started(folder)


def edit(path, old, new):
    assert old in path.read_text()
    save(path, path.read_text().replace(old, new))


def named(result):
    return re.findall(r"(?m)^  ([A-Z]+ /.*)", result.stdout)


@pytest.fixture(scope="module")
def original(folder):
    start(folder, document(FIRST), "--tag", "shop")
    return folder


@pytest.fixture
def project(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return Started(tmp_path)


def test_new_operations_are_named_and_drafted_within_the_filters(project, api):
    assert not named(project("generate"))
    project.gain()
    new = ["GET /refunds", "POST /orders/{id}/cancel"]
    assert named(project("generate")) == named(project("generate", "--check")) == new
    assert named(project("draft")) == new
    assert not named(project("generate", "--check"))
    before = snapshot(project.folder)
    assert "Nothing to add" in project("draft").stdout and snapshot(project.folder) == before
    edit(project.overlay, "exposed: false", "exposed: true")
    project("generate")
    assert project.tools["cancel_order"]["requires_confirmation"]
    with project.stdio(api) as client:
        assert not client.call("list_refunds").failed and api.only.target == "/refunds"


def test_many_are_named_briefly_and_a_path_filter_holds(tmp_path):
    project = start(tmp_path, document(FIRST), "--path", "/orders*")
    project.gain(GAINED | {f"GET /orders/v{n}": plain(f"get{n}") for n in range(40)})
    said = project("generate")
    assert len(named(said)) == 8 and "41 operations" in said.stdout and "33 more" in said.stdout


def test_an_overlay_that_init_did_not_draft_is_left_alone(tmp_path):
    save(
        tmp_path / "o.json", overlay({"target": "$.paths['/staff'].get", "update": {"x-mcp": True}})
    )
    project = generate(tmp_path, document(FIRST), "--overlay", "o.json")
    assert "mention" not in project.result.stdout
    assert "no overlay that" in xmcpgen("draft", cwd=project.folder, status=1).stderr
    assert "--project" in xmcpgen("draft", cwd=tmp_path, status=2).stderr


def test_an_overlay_is_drafted_only_if_the_settings_name_it(project):
    edit(project.settings, 'drafted = "overlay.yaml"\n', "")
    project.gain()
    assert not named(project("generate"))
    assert "name it as `drafted`" in project("draft", status=1).stderr


def test_names_clash_with_no_tool_alias_or_custom_tool(project):
    edit(project.overlay, "name: list_orders", "name: list_refunds\n        aliases: [list_vans]")
    custom = project.package / "custom.py"
    save(
        custom, f'{custom.read_text()}\n@tool()\nasync def list_bins() -> None:\n    """Bins."""\n'
    )
    project.gain({f"GET /{n}": plain(f"list_{n}") for n in ("refunds", "vans", "bins")})
    project("draft")
    edit(project.overlay, "exposed: false", "exposed: true")
    project("generate")
    assert len(project.tools) == 5 and not {"list_vans", "list_bins"} & set(project.tools)
    assert project.tools["list_refunds"]["endpoint"]["path"] == "/orders"


def test_what_the_user_set_for_many_operations_stands(project):
    project.gain(GAINED | {"POST /mail": plain("sendMail")})
    rules = (
        "  - {target: $.paths.*.get, update: {x-mcp: {exposed: true}}}\n"
        "  - {target: $.paths.*.post, update: {x-mcp: {requires_confirmation: false}}}\n"
    )
    save(project.overlay, project.overlay.read_text() + rules)
    assert named(project("draft")) == ["POST /orders/{id}/cancel", "POST /mail"]
    assert "requires_confirmation" not in project.blocks["$.paths['/mail'].post"]


def test_draft_says_when_it_hides_a_tool(project):
    project.gain({"POST /mail": operation("sendMail", more={"tags": ["Shop"]})})
    assert "hides 1 tool" in project("draft").stdout
    project("generate")
    assert "send_mail" not in project.tools


def test_a_new_reply_without_the_envelope_is_excepted_from_its_rule(tmp_path):
    wrapped = record(ok={"type": "boolean"}, data=record())
    operations = {f"GET /{n}": plain(n, reply=wrapped) for n in "abc"}
    project = start(tmp_path, document(operations))
    save(project.copy, document(operations | {"GET /d": plain("d", reply=record(name=TEXT))}))
    project("draft")
    assert project.blocks["$.paths['/d'].get"]["success"] is False


def test_new_lists_get_paging_of_their_own_and_the_root_gets_none(project):
    offset, reply = parameter("offset", schema=INTEGER), {"type": "array", "items": TEXT}
    project.gain({f"GET /{n}": plain(n, offset, reply=reply) for n in "abc"})
    project("draft")
    assert "pagination" not in project.blocks["$"]
    assert project.blocks["$.paths['/c'].get"]["pagination"]["argument"] == "offset"


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.rstrip(),
    "a last comment with no newline": lambda text: text + "        # timeout: 5",
    "unindented": lambda text: re.sub(r"(?m)^  (?!title|version)", "", text),
    "four spaces": lambda text: re.sub(r"(?m)^  ", "    ", text),
    "keys after": lambda text: text + "\n# About ü\nx-team:\n  - ours",
    "document markers": lambda text: f"---\n{text}...\n",
    "block text": lambda text: text + "        description: |\n          One\n          # two\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_draft_keeps_every_byte(project, form):
    project.gain()
    before = save(project.overlay, SAVED_AS[form](project.overlay.read_text())).read_bytes()
    old = project.blocks
    project("draft")
    after, blocks = project.overlay.read_bytes(), project.blocks
    cut = before.find(b"\n# About") if form == "keys after" else len(before)
    cut -= 4 * (form == "document markers")
    assert after.startswith(before[:cut]) and after.endswith(before[cut:])
    assert form != "crlf" or after.count(b"\n") == after.count(b"\r\n")
    assert {target: blocks.pop(target) for target in old} == old
    assert [each["exposed"] for each in blocks.values()] == [False, False]


@pytest.mark.parametrize(
    ("rewrite", "reason"),
    [
        (lambda text: json.dumps(yaml.safe_load(text)), "a dash before each"),
        (lambda text: text + "        description: |+\n          One\n", "would change the text"),
        (lambda text: f"\ufeff{text}".encode("utf-16-be"), "encoding"),
        (lambda text: text + "  - [", "not valid YAML"),
    ],
)
def test_where_it_cant_append_it_says_why_and_changes_nothing(project, rewrite, reason):
    project.gain()
    save(project.overlay, rewrite(project.overlay.read_text()))
    before = snapshot(project.folder)
    assert reason in project("draft", status=1).stderr and snapshot(project.folder) == before


def test_a_changed_origin_is_noticed_and_copied_again(project):
    assert (
        tomllib.loads(project.settings.read_text())["tool"]["xmcpgen"]["origin"] == "../vendor.json"
    )
    save(project.origin, project.origin.read_bytes().replace(b"\n", b"\r\n"))
    project("generate", "--check")
    save(project.origin, document(FIRST | GAINED))
    before = snapshot(project.folder)
    assert "vendor.json: warning: this has changed" in project("generate").stderr
    said = project("generate", "--check", status=1).stdout
    assert '"/refunds"' in said and "Run `xmcpgen generate --refresh`" in said
    assert snapshot(project.folder) == before
    assert "GET /refunds" in named(project("generate", "--refresh"))
    assert project.copy.read_bytes() == project.origin.read_bytes()
    assert not project("generate", "--check").stderr


def test_edits_to_the_copy_are_used_and_never_lost(project):
    project.gain({"GET /orders": plain("listOrders", parameter("mine"))})
    assert not project("generate").stderr
    project("generate", "--refresh")
    project("generate", "--check")
    assert "mine" in str(project.tools["list_orders"])
    save(project.origin, document(FIRST | GAINED))
    before = snapshot(project.folder)
    assert "this file was edited" in project("generate", "--refresh", status=1).stderr
    assert snapshot(project.folder) == before
    project("generate", "--refresh", "--force")
    assert project.copy.read_bytes() == project.origin.read_bytes()


def test_nothing_fails_where_the_origin_does_not_exist(project):
    project.origin.unlink()
    assert not any(project(*each).stderr for each in (["generate", "--check"], ["draft"]))
    assert "not on this machine" in project("generate", "--refresh").stderr


def test_every_file_of_a_document_is_followed(tmp_path):
    def referring_to(name):
        return document({"GET /a": plain("a", parameter("q", schema={"$ref": name}))})

    save(tmp_path / "parts/q.json", TEXT)
    project = start(tmp_path, referring_to("parts/q.json"))
    save(tmp_path / "parts/q.json", {"type": "integer"})
    assert "q.json: warning" in project("generate", "--check", status=1).stderr
    project("generate", "--refresh")
    assert "integer" in str(project.tools["a"])
    (tmp_path / "parts/q.json").rename(tmp_path / "r.json")
    save(project.origin, referring_to("r.json"))
    project("generate", "--refresh")
    assert set(snapshot(project.folder / "spec")) == {"vendor.json", "r.json"}
    project("generate", "--check")


def test_the_diff_of_a_minified_document_is_short_and_shows_each_change(tmp_path):
    schemas = {f"S{n}": record(**{f"field{n}": TEXT}) for n in range(3000)}
    schemas["Long"] = {"description": "word " * 5000 + "early"}
    text = json.dumps(document(FIRST, schemas=schemas), separators=(",", ":"))
    project = start(tmp_path, text)
    for old, new in (('"S1":', '"Extra":{},"S1":'), ("field2900", "renamed"), ("early", "late")):
        text = text.replace(old, new)
    save(project.origin, text)
    said = project("generate", "--refresh", "--check", status=1).stdout
    added = re.findall(r"(?m)^\+(?!\+).*", said)
    assert len(said) < 3000 and "@@ line 1, column " in said
    assert all(word in "".join(added) for word in ("Extra", "renamed", "late")) and len(added) <= 4
