"""Proxies, certificates, and what a first call says when it goes astray."""

import pytest

from tests.support.api import Answer, Api
from tests.support.certificates import TlsApi
from tests.support.documents import document, operation
from tests.support.mounting import free_port
from tests.support.projects import generate
from tests.support.proxies import SocksProxy, tunnel_to

SPEC = document(
    {
        "GET /pets": operation("listPets"),
        "POST /pets": operation("addPet"),
        "GET /brief": operation("brief", timeout=0.3),
    },
    servers=[{"url": "/portal"}],
)
CUSTOM = """
import asyncio

from .api import Api
from .runtime.extend import tool


@tool(read_only=True)
async def dawdle(api: Api) -> None:
    await asyncio.sleep(20)
"""


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def secured(folder):
    with TlsApi(folder) as api:
        yield api


def failure(project, tool, api, **variables):
    return project.run("call", tool, api=api, plain=variables, status=1).stderr


def hang(_, handler):
    handler.rfile.read(1)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy_is_spoken_to_as_one(project, api, scheme):
    with SocksProxy(api) as proxy:
        plain = {"ALL_PROXY": f"{scheme}://ann:pw%401@{proxy.address}"}
        project.run("call", "add_pet", base_url=f"http://localhost:{free_port()}", plain=plain)
    assert proxy.hosts == ["localhost"] and api.only.target == "/pets"


def test_certificates_are_checked_behind_both_kinds_of_proxy(project, secured, api):
    api.default = tunnel_to(secured)
    with SocksProxy(secured) as socks:
        for proxy in (f"socks5://ann:pw%401@{socks.address}", api.url):
            said = failure(project, "add_pet", secured, HTTPS_PROXY=proxy)
            assert "not trusted" in said and "through the proxy" in said
            plain = {"HTTPS_PROXY": proxy, "SSL_CERT_FILE": str(secured.certificate)}
            project.run("call", "add_pet", api=secured, plain=plain)
    assert len(socks.hosts) == len(api.seen) == 2


def test_a_proxy_that_is_down_or_refuses_is_named_without_its_password(project, secured, api):
    api.default, closed = Answer("", 407), f"127.0.0.1:{free_port()}"
    with SocksProxy(secured) as socks:
        for scheme, address in [
            ("http", closed),
            ("socks5", closed),
            ("socks5", socks.address),
            ("http", api.url.removeprefix("http://")),
        ]:
            said = failure(project, "add_pet", secured, ALL_PROXY=f"{scheme}://ann:hush@{address}")
            assert f"the proxy {scheme}://{address}" in said
            assert "Nothing was sent" in said and "hush" not in said
    assert "HTTP 407" in said


def test_a_proxys_own_error_or_silence_is_not_blamed_on_the_api(project, api):
    with Api() as proxy:
        proxy.queue = [Answer("No route", 502), hang]
        for tool in ("add_pet", "brief"):
            assert f"the proxy {proxy.url}" in failure(project, tool, api, HTTP_PROXY=proxy.url)


@pytest.mark.parametrize("proxy", ["ftp://ann:hush@127.0.0.1:9", "http://ann:hush@127.0.0.1:x"])
def test_an_unusable_proxy_is_refused_and_not_bypassed(project, api, proxy):
    said = failure(project, "add_pet", api, HTTP_PROXY=proxy)
    assert "HTTP_PROXY is not" in said and "hush" not in said and not api.seen


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"),
    [("a.example, ::1/128, 127.0.0.0/8", True), ("127.0.0.1", True), ("10.0.0.0/8,x/y", False)],
)
def test_no_proxy_takes_ranges(project, api, no_proxy, is_direct):
    with Api() as proxy:
        plain = {"HTTP_PROXY": proxy.url, "NO_PROXY": no_proxy}
        project.run("call", "list_pets", api=api, plain=plain)
    assert (bool(api.seen), bool(proxy.seen)) == (is_direct, not is_direct)


def test_the_systems_certificates_serve_where_python_has_none(project, secured):
    """The patch gives truststore a system store that holds the API's certificate."""
    bare = "import ssl; ssl.get_default_verify_paths = lambda: ssl.DefaultVerifyPaths(*[None] * 6)"
    store = (
        f"import truststore._openssl as s; s._CA_FILE_CANDIDATES = [{str(secured.certificate)!r}]"
    )
    assert "not trusted" in failure(project.patched(bare), "add_pet", secured)
    project.patched(f"{bare}\n{store}").run("call", "add_pet", api=secured)


def test_a_404_that_is_not_the_apis_own_shows_the_path(project, api):
    api.queue = [Answer("Not Found", 404), Answer({"error": "No such pet."}, 404)]
    with project.stdio(base_url=f"{api.url}/bot123456:abcdefghijklmnop/v2") as client:
        said = client.call("list_pets").text
        assert "GET /.../v2/pets" in said and "BASE_URL" in said and "/portal in the doc" in said
        assert "BASE_URL" not in client.call("list_pets").text


@pytest.mark.parametrize(
    ("server", "repeated"),
    [("https://a.example/api/v1", "/v1"), ("/v1", "/v1"), ("https://v1", None), ("/v1/v", None)],
)
def test_generate_warns_of_a_base_path_that_the_paths_repeat(tmp_path, server, repeated):
    paths = {f"GET {path}": operation(path[-1]) for path in ("/v1/a", "/v1/b", "/v/c")}
    said = generate(tmp_path, document(paths, servers=[{"url": server}])).result.stderr
    assert ("[base-path]" in said) == bool(repeated)
    assert not repeated or f"requests go to {server}/v1/a" in said


def test_the_timeout_setting_is_for_tools_without_their_own(project, api):
    api.default = hang
    with project.stdio(api, timeout="0.2") as client:
        assert "timed out after 0.2 s" in client.call("list_pets").text
        assert "timed out after 0.2 s" in client.call("dawdle").text
        assert "timed out after 0.3 s" in client.call("brief").text
    assert "ACME_MCP_TIMEOUT" in project.run("list", timeout="0", status=1).stderr
