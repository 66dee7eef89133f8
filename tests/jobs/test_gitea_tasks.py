"""Five everyday tasks, through our server and through the community's `gitea-mcp`."""

import pytest

from . import peers, services
from .conftest import conversation, draft, serve
from .models import column
from .sample_data import PARTS, README, REPO, fill_gitea

PEER, DRAFT, EDITED = "gitea-mcp", "draft", "edited"
OVERLAY = """
  - target: $.paths['/repos/{owner}/{repo}/issues','/repos/{owner}/{repo}/pulls']['get','post']
    update: {x-mcp: {listed: true}}
  - target: $.paths['/repos/{owner}/{repo}/issues/{index}','/repos/{owner}/{repo}/labels'].get
    update: {x-mcp: {listed: true}}
  - target: $.paths['/repos/{owner}/{repo}/issues/{index}/comments'].get
    update: {x-mcp: {listed: true, brief: [user.login, created_at, body]}}
  - target: $.paths['/repos/{owner}/{repo}/contents/{filepath}']['get','put']
    update: {x-mcp: {listed: true}}
  - target: $.paths['/repos/{owner}/{repo}/issues','/repos/{owner}/{repo}/pulls']['get','post']
    update: {x-mcp: {brief: [number, title, state, user.login]}}
"""
SHOP = {"owner": "ann", "repo": "shop"}
TOTALS = {}
"""For each product, the characters so far after each task."""


@pytest.fixture(scope="module", params=[PEER, DRAFT, EDITED])
def product(request):
    return request.param


@pytest.fixture(scope="module")
def gitea(product, tmp_path_factory):
    """A new one for each product, since the tasks change it."""
    with services.gitea(tmp_path_factory.mktemp(product)) as service:
        fill_gitea(service)
        yield service


@pytest.fixture(scope="module")
def ongoing(gitea, product):
    if product == PEER:
        client = peers.gitea_mcp(gitea)
    else:
        client = serve(gitea, draft(gitea, OVERLAY * (product == EDITED)))
    with conversation(f"Gitea's five tasks, {product}", client) as model:
        yield model


@pytest.fixture
def model(ongoing, product):
    yield ongoing
    TOTALS.setdefault(product, []).append(ongoing.characters.total())


def test_open_bugs(model, product, gitea):
    bugs = {**SHOP, "state": "open", "labels": "bug"}
    if product == PEER:
        found = model.call("list_issues", **bugs).json
    else:
        model.learn("list_issues")
        select = model.selecting("[].{number: number, title: title}")
        found = model.call("list_issues", **bugs, type="issues", **select).json
    expected = gitea.json("GET", f"{REPO}/issues?labels=bug")
    assert len(expected) == 12
    assert all(column(found, key) == column(expected, key) for key in ("number", "title"))


def test_an_issue_with_its_comments(model, product, gitea):
    if product == PEER:
        issue = model.call("get_issue", **SHOP, issue_number=7).json
        comments = issue["comments_list"]
    else:
        model.learn("get_issue", "get_issue_comments")
        select = model.selecting("{title: title, state: state, body: body}")
        issue = model.call("get_issue", **SHOP, index=7, **select).json
        comments = model.call("get_issue_comments", **SHOP, index=7).json
    expected = gitea.json("GET", f"{REPO}/issues/7")
    assert all(issue[key] == expected[key] for key in ("title", "state", "body"))
    assert column(comments, "user.login") == ["ann", "ben", "cara", "ann", "ben"]
    assert column(comments, "body") == column(
        gitea.json("GET", f"{REPO}/issues/7/comments"), "body"
    )


def test_file_a_labelled_bug(model, product, gitea):
    bug = {**SHOP, "title": "The cart rounds prices down", "body": "9.99 is shown as 9."}
    if product == PEER:
        filed = model.call("create_issue", **bug, labels=["bug"]).json
    else:
        model.learn("list_issue_labels", "create_issue")
        labels = model.call("list_issue_labels", **SHOP).json
        ids = [label["id"] for label in labels if label["name"] == "bug"]
        filed = model.call(
            "create_issue", **bug, labels=ids, **model.selecting("{number: number}")
        ).json
    issue = gitea.json("GET", f"{REPO}/issues/{filed['number']}")
    assert (issue["title"], column(issue["labels"], "name")) == (bug["title"], ["bug"])


def test_open_pull_requests(model, product):
    if product == PEER:
        pulls = model.call("list_pull_requests", **SHOP, state="open").json
    else:
        model.learn("list_repo_pull_requests")
        # The comments have shown that a user has a login.
        select = model.selecting("[].{number: number, title: title, user: {login: user.login}}")
        pulls = model.call("list_repo_pull_requests", **SHOP, state="open", **select).json
    found = sorted(zip(*(column(pulls, k) for k in ("number", "title", "user.login")), strict=True))
    authors = ["ann", "ben", "cara"] * 2
    assert found == [(31 + n, f"Speed up the {PARTS[n]}", authors[n]) for n in range(5)]


def test_edit_a_file_and_open_a_pull_request(model, product, gitea):
    pull = {**SHOP, "head": "faster", "base": "main", "title": "Ship within 2 days"}
    if product == PEER:
        file = {**SHOP, "path": "README.md"}
        text = model.call("read_file", **file).json["text"].replace("5 days", "2 days")
        model.call("create_branch", **SHOP, new_branch_name="faster")
        model.call("commit_changes", **file, branch="faster", content=text, message=pull["title"])
        opened = model.call("create_pr", **pull).json
    else:
        model.learn("get_repo_contents", "update_repo_file", "create_repo_pull_request")
        file = {**SHOP, "filepath": "README.md"}
        old = model.call("get_repo_contents", **file).json
        text = old["content"]["text"].replace("5 days", "2 days")
        change = {"sha": old["sha"], "content": {"text": text}, "message": pull["title"]}
        select = model.selecting("commit.sha")
        model.call("update_repo_file", **file, **change, new_branch="faster", **select)
        opened = model.call(
            "create_repo_pull_request", **pull, **model.selecting("{number: number}")
        ).json
    assert gitea.json("GET", f"{REPO}/pulls/{opened['number']}")["head"]["ref"] == "faster"
    for branch, days in (("faster", "2 days"), ("main", "5 days")):
        stored = gitea.http.get(f"{REPO}/raw/README.md?ref={branch}").text
        assert stored == README.replace("5 days", days)


def test_all_five_cost_at_most_half_of_what_the_peer_does():
    tasks = {product: len(totals) for product, totals in TOTALS.items()}
    assert tasks == dict.fromkeys((PEER, DRAFT, EDITED), 5), "Run the whole file."
    assert 2 * max(TOTALS[DRAFT][-1], TOTALS[EDITED][-1]) <= TOTALS[PEER][-1]
