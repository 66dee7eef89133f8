"""What `init` judges of each operation: its effect, its secrets and its name."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.support.api import Answer
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.projects import init, save, xmcpgen

FLAG = {"type": "boolean"}
NAMED = record(name=TEXT)


def told(name="", summary="", *parameters, body=None, reply=None, **more):
    more = {"summary": summary, **more}
    return operation(name, *parameters, exposed=None, body=body, reply=reply, more=more)


def choice(**fields):
    return record(*fields, **{name: {**TEXT, "enum": values} for name, values in fields.items()})


def listing(schema):
    return {"type": "array", "items": schema}


def by_route(project):
    return {
        f"{tool['endpoint']['method']} {tool['endpoint']['path']}": tool
        for tool in project.tools.values()
    }


def effect(tool):
    if tool.get("requires_confirmation"):
        return "asks"
    if tool.get("read_only"):
        return "reads"
    return tool.get("confirm_when") or ("edits" if tool.get("destructive") else "adds")


WRITES = {
    "POST /pets": (told("createPet"), "adds"),
    "POST /toys": (told(), "adds"),
    "POST /pets/{id}/notes": (told("notes_create", "Adds a note"), "adds"),
    "PATCH /pets/{id}": (told("patch_pet", "Patch Pet"), "edits"),
    "PUT /toys/{id}": (told(), "edits"),
    "POST /toys/{id}": (told("", "Create or update a toy"), "edits"),
    "PUT /pets/{id}/settings": (told("updateSettings"), "edits"),
    "PATCH /orders/{id}": (told("updateOrder"), "edits"),
    "POST /pets/{id}/groom": (told("groomPet"), "asks"),
    "POST /pets/{id}/yank": (told("yankChange"), "asks"),
    "POST /pets/{id}/photos": (told("createPhoto", "Burn the old photos"), "asks"),
    "PUT /pets/{id}/home": (told("updateHome", "Update and restart the home"), "asks"),
    "POST /toys/upload": (told("recoverFromUpload"), "asks"),
    "POST /trash/empty": (told(), "asks"),
    "PUT /pets": (told("updatePets"), "asks"),
    "POST /bowls": (told("createBowls", body=listing(NAMED)), "asks"),
    "PATCH /bowls/state": (told("setState", body=record(ids=listing(TEXT))), "asks"),
    "POST /batch": (told("create"), "asks"),
    "POST /proxy/{path}": (told("createThing"), "asks"),
    "POST /orders": (told("createOrder"), "asks"),
    "POST /messages": (told("createMessage"), "asks"),
    "POST /pets/{id}/runs": (told("createRun"), "asks"),
    "PATCH /subscriptions/{id}": (told("updateSubscription"), "asks"),
    "POST /subscriptions/{id}/extras": (told("createExtra"), "asks"),
    "POST /pets/{id}/copies": (told("createCopy", description="It cannot be undone."), "asks"),
    "POST /toys/{id}/update": (told("updateFirmware"), "asks"),
    "GET /pets/{id}/restart": (told(), "asks"),
    "POST /pets/{id}/actions": (
        told("act", body=choice(type=["rename", "reboot", "set_password"])),
        {"type": ["*", "!rename"]},
    ),
    "POST /toys/{id}/actions": (told("play", body=choice(action=["melt", "stop"])), "asks"),
    "PATCH /visits/{id}": (
        told("updateVisit", body=choice(status=["open", "cancelled"])),
        {"status": ["*", "!open"]},
    ),
    "POST /books/{id}/pages/edit": (told("editPages", body=record(function=TEXT)), "asks"),
    "PATCH /books/{id}/index": (told("updateIndex", body=record(where=TEXT)), "asks"),
    "POST /books/update": (told("updateBookByQuery", body=NAMED), "asks"),
    "POST /views": (told("createView", body=record(filter=TEXT)), "adds"),
    "PATCH /views/{id}": (told("updateView", body=record(filter=TEXT)), "edits"),
    "POST /users/{id}/roles": (told("addUserRole", body=NAMED), "asks"),
    "PUT /books/{id}/collaborators/{user}": (told("addCollaborator"), "asks"),
    "PUT /groups/{id}/users/{user}": (told("addUserToGroup"), "asks"),
    "POST /users/{id}/keys": (told("createPublicKey", body=NAMED), "asks"),
    "POST /books/{id}/keys": (told("createTranslationKey", body=NAMED), "adds"),
    "POST /books/{id}/deploy_keys": (told("createDeployKey", body=NAMED), "asks"),
    "PATCH /editors/{id}": (
        told("editEditor", body=record(editor=record(password=TEXT), note=TEXT)),
        {"editor.password": ["<given>"]},
    ),
    "POST /readers": (told("createReader", body=record("password", password=TEXT)), "adds"),
    "PATCH /readers/{id}": (
        told("editReader", body=record(name=TEXT, new_password=TEXT, password_hint=TEXT)),
        {"new_password": ["<given>"]},
    ),
    "POST /users": (told("createUser", body=record("role", role=TEXT)), "asks"),
    "PATCH /users/{id}": (
        told("updateUser", body=record(name=TEXT, role_id=TEXT, isAdmin=TEXT)),
        {"role_id": ["<given>"], "isAdmin": ["<given>"]},
    ),
}
POSTS_THAT_READ = {
    "POST /indexes/{id}/search": told("indexes.documents.search", "Search"),
    "POST /multi-search": told("multi_search_with_post", "Perform a multi-search"),
    "POST /pets/search": told(),
    "POST /pets/filter": told("read_pets_pets_filter_post", "Read Pets"),
    "POST /pets/count": told("countPets"),
    "POST /pets.list": told("pets_list"),
    "POST /rules/validate": told("validateRule", body=NAMED),
    "POST /runs/history": told("run_history", description="Query for the history of runs."),
}
POSTS_THAT_SEEM_TO = {
    "POST /subtitles/search": told("searchSubtitles", "Downloads a remote subtitle"),
    "POST /releases/search": told("searchReleases", "Search for a release and download it"),
    "POST /streams/lookup": told("", "Opens a media source"),
    "POST /plans/dry-run": told("", "[Beta] Starts a dry run"),
    "POST /searches": told("", "Search"),
    "POST /calculations": told("", "Calculates tax"),
    "POST /filter": told(),
    "POST /list": told("", "Create a list"),
    "POST /items/list": told("listItem", "List an item for sale"),
    "POST /notifications/read": told("readNotifications"),
    "POST /invoices/{id}/validate": told("validateInvoice"),
    "POST /codes/check": told("checkCode", "Check if a code is valid", body=NAMED),
    "POST /guests/check-in": told("checkIn", body=NAMED),
    "POST /users/find": told("findOrCreateUser"),
    "POST /tasks/next": told("getNextTask"),
    "POST /query": told("query", body=record(query=TEXT)),
    "POST /tables/query": told("queryTables", description="Takes any SQL."),
    "POST /mail/search": told("searchMail", description="Finds mail and marks it as seen."),
    "POST /logs/search": told("searchLogs", responses={"202": {"description": "Started"}}),
    "POST /pets/search/delete": told("searchDelete"),
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    operations = {route: declared for route, (declared, _) in WRITES.items()}
    spec = document(operations | POSTS_THAT_READ | POSTS_THAT_SEEM_TO)
    return init(tmp_path_factory.mktemp("judged"), spec, "--writes")


def test_a_write_asks_unless_it_is_plain(judged):
    tools = by_route(judged)
    assert {route: effect(tools[route]) for route in WRITES} == {
        route: expected for route, (_, expected) in WRITES.items()
    }
    text = (judged.folder / "overlay.yaml").read_text()
    assert "requires_confirmation: true  # spends (order)\n" in text
    assert "destructive: false  # creates one record\n" in text


def test_only_a_post_that_plainly_reads_is_a_read(judged):
    posts = {route: tool for route, tool in by_route(judged).items() if route.startswith("POST")}
    assert {route for route, tool in posts.items() if tool.get("read_only")} == {*POSTS_THAT_READ}


def test_lint_finds_no_fault_with_a_draft_s_safety_or_names(judged):
    said = xmcpgen("lint", cwd=judged.folder)
    for code in ("unconfirmed-write", "credential-endpoint", "tool-name"):
        assert code not in said.stdout + said.stderr


def generated(folder, spec, *flags):
    save(folder / "api.json", spec)
    xmcpgen("generate", "api.json", "--name", "acme", "--out", "out", *flags, cwd=folder)
    tools = json.loads(next((folder / "out").rglob("tools.json")).read_text())["tools"]
    return {f"{each['endpoint']['method']} {each['endpoint']['path']}": each for each in tools}


@pytest.mark.parametrize(("root", "flags"), [(None, ["--all"]), ({"exposed": True}, [])])
def test_a_write_that_nobody_has_looked_at_is_judged_alike(tmp_path, root, flags):
    operations = {route: declared for route, (declared, _) in WRITES.items()}
    operations["POST /pets/search"] = told()
    operations["POST /named/restart"] = operation("restartNamed")
    operations["POST /waived"] = operation("waive", exposed=None, requires_confirmation=False)
    tools = generated(tmp_path, document(operations, mcp=root), *flags)
    assert {route: effect(tool) for route, tool in tools.items()} == {
        **{route: expected for route, (_, expected) in WRITES.items()},
        "POST /pets/search": "asks",
        "POST /named/restart": "edits",
        "POST /waived": "edits",
    }


def test_lint_warns_of_a_write_exposed_by_name_and_suggests_a_name(tmp_path):
    operations = {
        "POST /pets/{id}/groom": operation("groom_pet_pets__id__groom_post"),
        "POST /pets": operation("createPet"),
        "POST /pets/{id}/feed": operation("feedPet", requires_confirmation=False),
    }
    save(tmp_path / "api.json", document(operations))
    result = xmcpgen("lint", "api.json", cwd=tmp_path)
    said = " ".join((result.stdout + result.stderr).split())
    assert said.count("needs no confirmation") == 1
    assert "groom_pet_pets_id_groom_post needs no confirmation" in said
    assert said.count("reads better as") == 1 and "reads better as groom_pet " in said


def test_secrets_are_masked_or_their_operation_left_out(tmp_path, api):
    site = record(name=TEXT, password=TEXT, db=record(connection_string=TEXT), parent=ref("Site"))
    key = record(id=TEXT, value=TEXT)
    reveal = parameter("include_secrets", schema={**FLAG, "default": True})
    operations = {
        "GET /sites/{id}": told("getSite", "", reveal, reply=ref("Site")),
        "POST /sites/search": told("searchSites", body=record(show_password=FLAG, name=TEXT)),
        "GET /api-keys": told("listApiKeys", reply=listing(key)),
        "POST /api-keys": told("createApiKey", reply=key),
        "GET /sites/{id}/token": told("getSiteToken"),
        "POST /login": told("login", reply=NAMED),
        "GET /tokens": told("listTokens", reply=record(ids=listing(TEXT), next_page_token=TEXT)),
        "GET /tokens/usage": told("getTokenUsage", reply=record(total_tokens=INTEGER)),
        "DELETE /tokens/{id}": told("deleteToken"),
    }
    project = init(tmp_path, document(operations, schemas={"Site": site}), "--writes")
    assert {name: bool(tool.get("mask")) for name, tool in project.tools.items()} == {
        "get_site": True,
        "search_sites": False,
        "list_api_keys": True,
        "list_tokens": False,
        "get_token_usage": False,
        "delete_token": False,
    }
    inner = {"name": "shop", "password": "hunter2", "db": {"connection_string": "hunter3"}}
    api.default = Answer(body={**inner, "parent": {"parent": inner}})
    with project.stdio(api) as client:
        result = client.call("get_site", id="1")
        assert "shop" in result.text and "hunter" not in result.text
        assert api.only.target == "/sites/1?include_secrets=false"
        assert client.call("get_site", id="1", include_secrets=True).failed
        assert client.call("search_sites", show_password=True).failed


NAMES = {
    "GET /pulls/{id}.{type}": (
        told("repoDownloadPullDiffOrPatch", "Get a pull request diff or patch"),
        "get_pull_request_diff",
    ),
    "GET /projects/counts": (
        told(**{"x-fern-sdk-group-name": "projects", "x-fern-sdk-method-name": "counts"}),
        "list_project_counts",
    ),
    "POST /flows/filter": (told("read_flows_flows_filter_post"), "read_flows"),
    "GET /pets": (told("pets_list"), "list_pets"),
    "POST /pets": (told("post_pet"), "create_pet"),
    "GET /pets/{id}": (told("getPetUsingGET_1"), "get_pet"),
    "PUT /pets/{id}": (told("updatePet"), "update_pet"),
    "PATCH /pets/{id}": (told("patchPet"), "edit_pet"),
    "POST /issues/{id}/comments": (told("issues/create-comment"), "create_issue_comment"),
    "POST /pets/{id}/copy": (told("post_pets_id_copy", "Copy a pet"), "copy_pet"),
    "POST /api/files/{path}/checkpoints/{id}": (
        told("", "Restore a file to a particular checkpointed state"),
        "restore_checkpoint",
    ),
    "GET /toys": (told(), "list_toys"),
    "GET /pets/{id}/toys": (told(), "list_pet_toys"),
    "GET /x1": (
        told("op17", **{"x-fern-sdk-group-name": ["bowls"], "x-fern-sdk-method-name": "list"}),
        "list_bowls",
    ),
}


def test_names_are_a_verb_and_a_noun(tmp_path):
    spec = document({route: declared for route, (declared, _) in NAMES.items()})
    tools = by_route(init(tmp_path, spec, "--writes"))
    assert {route: tool["name"] for route, tool in tools.items()} == {
        route: name for route, (_, name) in NAMES.items()
    }
    assert tools["GET /toys"]["description"] == "List toys."


def test_a_prefix_a_common_header_and_internal_parts_are_left_out(tmp_path, api):
    version = parameter("X-Version", "header", {**TEXT, "default": "0.1"})
    common = (version, parameter("If-Match", "header"), parameter("debug", **{"x-internal": True}))
    operations = {f"GET /{n}": told(f"acme_cloud_get_{n}", "", *common) for n in ("ants", "bees")}
    operations["GET /cats"] = told("acme_cloud_get_cats", "", *common, **{"x-internal": True})
    project = init(tmp_path, document(operations))
    assert list(project.tools) == ["get_ants", "get_bees"]
    assert list(project.tools["get_ants"]["input_schema"]["properties"]) == ["If-Match"]
    with project.stdio(api) as client:
        assert not client.call("get_ants").failed
    assert "X-Version" not in api.only.headers
    actions = yaml.safe_load((project.folder / "overlay.yaml").read_text())["actions"]
    assert actions[-1]["update"]["x-mcp"]["exposed"] is False


def test_html_reaches_the_model_as_text(tmp_path):
    prose = (
        '<p>Lists <b>pets</b> &amp; <a href="https://acme.example/toys">toys</a> by '
        "<code>id</code>.</p><ul><li>Send Bearer <token></li><li>`<b>` is kept</li></ul>"
    )
    kind = parameter("kind", description="One<br>or two")
    spec = document({"GET /pets": told("listPets", "", kind, description=prose)})
    tool = init(tmp_path, spec).tools["list_pets"]
    assert tool["description"] == (
        "Lists pets & toys (https://acme.example/toys) by `id`.\n\n"
        "- Send Bearer <token>\n- `<b>` is kept"
    )
    assert tool["input_schema"]["properties"]["kind"]["description"] == "One\nor two"


def test_a_name_that_is_taken_is_told_apart_by_a_word(tmp_path):
    spec = document({"GET /toys": told(), "GET /pets/{id}/toys": told()})
    spec["paths"]["/toys"]["get"]["x-mcp"] = {"tool_name": "list_toys"}
    assert set(init(tmp_path, spec).tools) == {"list_toys", "list_pet_toys"}


def test_an_sdk_name_that_two_operations_share_is_not_used(tmp_path):
    spec = document({"GET /pets": told("pets_list"), "GET /pets/counts": told("pets_counts_list")})
    for item in spec["paths"].values():
        item["get"] |= {"x-fern-sdk-group-name": "pets", "x-fern-sdk-method-name": "counts"}
    assert set(init(tmp_path, spec).tools) == {"list_pets", "list_pets_counts"}


def test_a_long_drafts_own_tests_pass(tmp_path):
    project = init(tmp_path, document({f"GET /p{n}": told(f"getPart{n}") for n in range(41)}))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "listed"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_no_paging_is_drafted_on_an_argument_that_the_draft_hides(tmp_path):
    def paged(name, **marks):
        return told(name, "", {**parameter("page", schema=INTEGER), **marks}, reply=listing(NAMED))

    spec = document(
        {"GET /pets": paged("listPets"), "GET /toys": paged("listToys", **{"x-internal": True})}
    )
    tools = by_route(init(tmp_path, spec))
    assert tools["GET /pets"]["pagination"]["argument"] == ["page"]
    assert "pagination" not in tools["GET /toys"]
