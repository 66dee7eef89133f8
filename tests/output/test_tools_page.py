"""TOOLS.md as the vendor's public page."""

import base64
import json
import re
import shlex
from urllib.parse import parse_qs, urlsplit

import pytest
from bs4 import Comment
from hypothesis import example, given, settings
from hypothesis import strategies as st
from xmcpgen.output.escaping import markdown_line
from xmcpgen.output.markdown import blocks_of, on_one_line, prose

from tests.support.documents import (
    INTEGER,
    TEXT,
    document,
    operation,
    parameter,
    record,
    request_body,
)
from tests.support.pages import as_on_github, broken_links, example_calls, read_page
from tests.support.projects import generate, refusal, save, xmcpgen

URL = "https://mcp.acme.example/mcp"
ONE_READ = {"GET /a": operation("a")}


def write_page(folder, spec, *flags):
    save(folder / "config.json", spec)
    xmcpgen("docs", *flags, cwd=folder)
    return folder / "TOOLS.md"


def page_of(folder, spec, *flags):
    return read_page(write_page(folder, spec, *flags))


def code_under(page, anchor):
    return page.find(id=anchor).find_next("pre").text.strip()


def install_link(page, label):
    query = parse_qs(urlsplit(page.find("a", string=label)["href"]).query)
    assert query["name"] == ["acme"]
    return query["config"][0]


def test_it_opens_with_what_the_server_is(tmp_path):
    spec = document(ONE_READ, externalDocs={"url": "https://acme.example/docs"})
    spec["info"]["description"] = "# Intro\n\nSells **anvils**.\n\n# Limits\n\nTen a day."
    page = page_of(tmp_path, spec)
    assert page.h1.find_next("p").strong.text == "anvils"
    assert page.find("a", string="API documentation")["href"] == "https://acme.example/docs"
    assert page.text.index("Connect") < page.text.index("Ten a day")
    assert "xmcpgen" not in page.text and "xmcpgen" in page.find(
        string=lambda s: type(s) is Comment
    )


@pytest.mark.parametrize("written", [URL, f"{URL}/", "https://mcp.acme.example"])
def test_remote_set_up(tmp_path, written):
    page = page_of(tmp_path, document(ONE_READ, mcp={"public_url": written}))
    assert code_under(page, "connect") == URL and page.find(id="chatgpt")
    assert code_under(page, "claude-code") == f"claude mcp add --transport http acme {URL}"
    assert code_under(page, "codex") == f"codex mcp add acme --url {URL}"
    assert json.loads(base64.b64decode(install_link(page, "Add to Cursor"))) == {"url": URL}
    assert json.loads(install_link(page, "Add to VS Code")) == {"type": "http", "url": URL}
    assert "ACME_MCP_TOKEN" not in page.text


def test_local_set_up_fetches_a_package_only_if_it_is_published(tmp_path):
    spec = document(ONE_READ, servers=[{"url": "https://api.acme.example"}])
    environment = {"ACME_MCP_TOKEN": "YOUR_TOKEN"}
    page = page_of(tmp_path, spec)
    servers = json.loads(code_under(page, "claude-desktop"))["mcpServers"]
    assert servers == {"acme": {"command": "acme-mcp", "env": environment}}
    assert "uvx" not in page.text and "login" not in page.text
    page = page_of(tmp_path, {**spec, "x-mcp": {"registry_name": "example.acme/acme"}})
    assert shlex.split(code_under(page, "codex"))[-3:] == ["--", "uvx", "acme-mcp"]
    entry = {"type": "stdio", "command": "uvx", "args": ["acme-mcp"], "env": environment}
    assert json.loads(code_under(page, "vs-code")) == {"servers": {"acme": entry}}


def test_an_oauth_api_shows_login_and_its_scopes(tmp_path):
    flow = {"authorizationUrl": "https://a.example/a", "tokenUrl": "https://a.example/t"}
    schemes = {"o": {"type": "oauth2", "flows": {"authorizationCode": {**flow, "scopes": {}}}}}
    old = operation("a", scopes="pay", more={"deprecated": True, "security": [{"o": ["a:view"]}]})
    text = page_of(tmp_path, document({"GET /a": old}, schemes=schemes)).text
    for wanted in ("acme-mcp login", "Scopes: pay", "at the API: a:view", "Deprecated."):
        assert wanted in text


@pytest.mark.parametrize(
    "keys",
    [
        {"public_url": "mcp.acme.example"},
        {"public_url": "http://mcp.acme.example"},
        {"public_url": "https://me:secret@mcp.acme.example"},
        {"public_url": "https://mcp.acme.example/$(id)"},
        {"registry_name": "acme"},
    ],
)
def test_a_wrong_address_or_name_is_refused(tmp_path, keys):
    assert "must be" in refusal(tmp_path, document(ONE_READ, mcp=keys))


def test_a_readme_can_include_the_set_up(tmp_path):
    part = '{% include "partials/_client_setup.md.j2" %}'
    save(tmp_path / "own/README.md.j2", "{% set setup = local_setup(catalog, uvx=true) %}" + part)
    project = generate(tmp_path, document(ONE_READ), "--templates", "own")
    assert code_under(read_page(project.folder / "README.md"), "codex").endswith("uvx acme-mcp")


def test_every_tool_that_the_server_adds_is_listed(tmp_path):
    project = generate(tmp_path, document({"POST /a": operation("a", title="Act")}))
    table = read_page(project.folder / "TOOLS.md").find(id="built-in-tools").find_next("table")
    with project.stdio(tool_mode="code") as client:
        tools = {tool["name"]: tool for tool in client.ask("tools/list")["tools"]}
    assert tools.keys() == {code.text for code in table.select("code")} - {"server_info"}
    assert all(tool["annotations"]["title"] == tool["title"] for tool in tools.values())


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("See [it](https://a.example/p_(1)).", 'See <a href="https://a.example/p_%281%29">it</a>.'),
        ("[it][1]\n\n[1]: mailto:a@b.example", '<a href="mailto:a@b.example">it</a>'),
        ("[a](javascript:alert(1)) [b](/docs) [c](#d) ftp://e.example", "a b c ftp://e.example"),
        ("![a chart](https://a.example/c.png)<!-- todo -->", "a chart"),
        ("Send Bearer <token>, `<b>`", "Send Bearer &lt;token&gt;, <code>&lt;b&gt;</code>"),
        ("At https://a.example/_b.", 'At <a href="https://a.example/_b">https://a.example/_b</a>.'),
        ("_One_ and __two__", "<em>One</em> and <strong>two</strong>"),
        ("> [!NOTE]\n> Mind.", "<strong>Note:</strong> Mind."),
    ],
)
def test_markdown_is_rendered(written, shown):
    assert as_on_github(prose(written)).p.decode_contents() == shown


def test_lists_and_headings_keep_their_places(tmp_path):
    order = parameter("order", description="Either `a|b` or:\n- `new`\n  - by day\n- `old`")
    described = operation("errors", order, description="# Errors\n\n## More\n\n3. Three\n4. Four")
    later = operation("more", more={"tags": ["Connect"]})
    tags = [{"name": "Connect", "description": "In *cents*."}]
    path = write_page(tmp_path, document({"GET /a": described, "GET /b": later}, tags=tags))
    page = read_page(path)
    assert (page.h4.text, page.h5.text, page.ol["start"]) == ("Errors", "More", "3")
    table = page.h5.find_next("table")
    assert table.select("td")[3].text == "Either a|b or: More under the table."
    assert table.find_next("ul").ul.li.text == "by day"
    targets = {a.text: page.find(id=a["href"][1:]) for a in page.select("td a")}
    assert targets["more"].name == "h3" and targets["Connect"].find_next("em").text == "cents"
    assert not broken_links(path)


PIECES = [
    *("`", "``", "```", "~~~", "\n", "\n\n", "  \n", " ", "    ", "<img src=x>", "<", "\\", "|"),
    *("|a|\n|-|\n|", "!", "[", "](", ")", "[a](http://a.b)", "[](x)", "![](x)", "[`x`](y)"),
    *("](javascript:x)", "*", "_", "# ", "- ", "1. ", "> ", "===", "---", "&lt;", "&#10;", "&#96;"),
    *("a", "http://a.b/c", "www.a.b", "ftp://a.b", "<!--", "\u202e", "[r]: http://x", "[r]"),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join))
@example("http://a.b/c<img src=x> www.a.b<img src=x>")
@example("`a`[](x)`` `<img src=x> ``")
@example("![](x)![](x)\\![a](http://a.b)")
def test_no_description_breaks_out(text):
    for block, cell in ((prose(text), on_one_line(blocks_of(text))), (markdown_line(text),) * 2):
        page = as_on_github(f"{block}\n\n### End\n\n| a | b |\n| - | - |\n| {cell} | last |\n")
        assert [each.text for each in page.select("h1, h2, h3, hr, img")] == ["End"]
        assert page.select("td")[-1].text == "last" and "<!--" not in str(page)
        assert all(re.match("https?://|mailto:", link["href"]) for link in page.select("a"))


def test_example_calls_are_worth_making(tmp_path):
    illustrated = request_body(record(name=TEXT, size=INTEGER))
    illustrated["content"]["application/json"]["example"] = {"name": "Rex", "size": 3}
    old = {**TEXT, "deprecated": True}
    operations = {
        "PUT /a/{id}": operation("whole", body=illustrated),
        "PATCH /b": operation("fields", body=record(a=TEXT, b={**TEXT, "example": "Bee"})),
        "PATCH /c": operation("first", body=record(old=old, new=INTEGER)),
        "POST /d": operation("free", body={"type": "object", "additionalProperties": INTEGER}),
        "POST /e": operation("deep", body=record("a", a=record("b", b={**TEXT, "example": "B"}))),
        "GET /f": operation("plain", parameter("q")),
    }
    calls = example_calls(write_page(tmp_path, document(operations)))
    assert {call["name"]: call["arguments"] for call in calls} == {
        "whole": {"id": "example", "name": "Rex", "size": 3},
        "fields": {"b": "Bee"},
        "first": {"new": 1},
        "free": {"body": {"key": 1}},
        "deep": {"a": {"b": "B"}},
        "plain": {},
    }
