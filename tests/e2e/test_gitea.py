"""A server generated from the Swagger document of a real Gitea, against that Gitea."""

import base64

from ..support.clients import WEB, agree, decline
from ..support.projects import Project, xmcpgen


def test_a_repository_from_creation_to_deletion(gitea, tmp_path):
    xmcpgen("generate", f"{gitea.url}/swagger.v1.json", "--all", cwd=tmp_path)
    project, repo = Project(tmp_path / "gitea-mcp", "gitea"), {"owner": gitea.user, "repo": "notes"}
    # No base URL is set: the document's own must lead back to this Gitea.
    assert project.tools["repo_get"]["endpoint"]["server"] == f"{gitea.url}/api/v1"
    with project.stdio(person=decline, base_url=None, token=gitea.token) as client:
        assert (
            client.call("create_current_user_repo", name="notes", auto_init=True).json["name"]
            == "notes"
        )

        file, text = {**repo, "filepath": "docs/día 1.txt"}, "Hello, 世界\n"
        content = base64.b64encode(text.encode()).decode()
        assert (
            client.call("repo_create_file", **file, content=content).json["content"]["path"]
            == file["filepath"]
        )
        assert client.call("repo_get_raw_file", **file).body == text

        issue = client.call("issue_create_issue", **repo, title="Typo", body="See above").json
        upload = {"base64": "AAEC/w==", "filename": "dump.zip"}
        attached = client.call(
            "issue_create_issue_attachment", **repo, index=issue["number"], attachment=upload
        )
        assert issue["body"] == "See above" and attached.json["name"] == "dump.zip"
        assert WEB.get(attached.json["browser_download_url"]).content == b"\x00\x01\x02\xff"

        assert (
            client.call("repo_delete", **repo).failed and not client.call("repo_get", **repo).failed
        )
        client.person = agree
        assert not client.call("repo_delete", **repo).failed
        assert "404" in client.call("repo_get", **repo).text
