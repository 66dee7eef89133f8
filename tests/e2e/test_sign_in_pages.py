"""The sign-in pages in Chromium: double clicks, Back, reloads, expiry and outages."""

import secrets
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import jwt
import pytest
from playwright.sync_api import expect, sync_playwright
from xmcpgen.runtime.hosting.crypto import ServerCrypto

from ..support.accounts import AccountsApi, accounts_document
from ..support.api import Answer, Api
from ..support.mounting import free_port
from ..support.projects import ROOT, generate
from ..support.provider import SECRET, Registered
from .conftest import program

KEY = "anns-key-0123456789"
HTML = {"Content-Type": "text/html"}


class Application(Api):
    """An OAuth client, which redeems each code that it gets."""

    def start(self, page, server, name="Assistant"):
        self.back, self.answers, self.default = f"{self.url}/back", [], self.receive
        self.client = Registered(server.base, redirect_uris=[self.back], client_name=name)
        page.goto(self.client.url(redirect_uri=self.back, state=secrets.token_hex(8)))

    def receive(self, request, _):
        if request.path == "/back":
            code = request.query.get("code")
            answer = self.client.redeem(code, redirect_uri=self.back) if code else request.query
            self.answers.append(answer.get("error") or answer["scope"])
        return Answer("<h1>The application</h1>", 200, HTML)


@pytest.fixture(scope="module")
def module_api():
    with AccountsApi() as api:
        yield api


@contextmanager
def serving(folder, api, method, token_check):
    project = generate(folder / method, accounts_document(token_check=token_check), "--hosting")
    port = free_port()
    settings = {"public_url": f"http://127.0.0.1:{port}", "secret": SECRET, "login_with": method}
    with project.http(api, port, auth="login", login_client_id="mcp", **settings) as server:
        yield server


@pytest.fixture(scope="module")
def by_key(folder, module_api):
    check = {"operation": "whoami", "scopes_field": "scopes"}
    with serving(folder, module_api, "api_key", check) as server:
        yield server


@pytest.fixture(scope="module")
def by_oauth(folder, module_api):
    with serving(folder, module_api, "api_oauth", "whoami") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 480, "height": 800}) as context:
        yield context.new_page()


@pytest.fixture
def app(api):
    def with_scopes(request, number):
        is_right = request.headers.get("X-Key") == KEY
        return Answer({"scopes": ["write"]}) if is_right else api.route(request, number)

    api.default = with_scopes
    with Application() as app:
        yield app


def allow(page, key=None):
    if key:
        page.get_by_label("Your API key").fill(key)
    page.get_by_role("button", name="Allow").click()


def sees(page, text, screenshot=None):
    expect(page.get_by_text(text).first).to_be_visible(timeout=20_000)
    if screenshot:
        page.screenshot(path=ROOT / "build" / f"sign-in-{screenshot}.png")


def arrives(page):
    expect(page.locator("h1")).to_have_text("The application", timeout=20_000)


def double_click(page, selector):
    """From inside the page, since Playwright would wait for the first click's navigation."""
    page.locator(selector).evaluate("it => { it.click(); setTimeout(() => it.click(), 700) }")


def slowly(respond):
    def slow(request, number):
        time.sleep(2)
        return respond(request, number)

    return slow


def test_a_double_click_on_allow_connects_once(page, app, by_key, api):
    app.start(page, by_key)
    api.queue = [slowly(api.default)]
    page.get_by_label("Your API key").fill(KEY)
    double_click(page, "[value=allow]")
    arrives(page)
    assert app.answers == ["read write"] and len(api.sent_to("/me")) == 1


def test_a_double_click_at_the_api_connects_once(page, app, by_oauth, api):
    def agree_page(request, _):
        # The link changes with each click, since Chromium ignores a navigation that is repeated.
        link = f'href="/authorize?{urlencode(request.query)}&n=" onclick="this.href += 1"'
        return Answer(f"<a {link}>Agree</a>", 200, HTML)

    def slow_tokens(request, number):
        return (slowly(api.route) if request.path == "/token" else api.route)(request, number)

    app.start(page, by_oauth)
    api.queue, api.default = [agree_page], slow_tokens
    allow(page)
    double_click(page, "text=Agree")
    arrives(page)
    assert app.answers == ["read write"]
    # The page, and a code for each click. Only the first code is exchanged.
    assert (len(api.sent_to("/authorize")), len(api.sent_to("/token"))) == (3, 1)


def test_an_answer_that_was_lost_on_the_way_can_still_be_delivered(page, app, by_key):
    app.start(page, by_key)
    form = {"request": page.input_value("[name=request]"), "decision": "allow", "api_key": KEY}
    page.request.post(f"{by_key.base}/oauth/consent", form=form, max_redirects=0)
    allow(page, KEY)
    sees(page, "You have allowed access", "waiting")
    page.get_by_role("link", name="Continue").click()
    arrives(page)
    assert app.answers == ["read"]


@pytest.mark.parametrize(
    ("button", "answer", "words"),
    [("Allow", "read write", "You are connected"), ("Cancel", "access_denied", "sign-in is over")],
)
def test_a_request_is_answered_once(page, app, by_key, button, answer, words):
    app.start(page, by_key)
    # The second tab stands for a page that Back takes from the browser's cache.
    (stale := page.context.new_page()).goto(page.url)
    page.get_by_label("Your API key").fill(KEY)
    page.get_by_role("button", name=button).click()
    arrives(page)
    page.go_back()
    allow(stale, KEY)
    for each in (page, stale):
        sees(each, words, button.lower())
        sees(each, "go back to the application")
    assert app.answers == [answer]


def test_a_wrong_key_survives_back_and_the_address_bar(page, app, by_key):
    app.start(page, by_key)
    page.get_by_label("Read only").check()
    allow(page, "wrong")
    sees(page, "doesn't accept that key", "wrong-key")
    expect(page.get_by_label("Your API key")).to_be_focused()
    expect(page.get_by_label("Your API key")).to_have_attribute("aria-invalid", "true")
    allow(page, "wrong too")
    page.wait_for_load_state()
    for move in (page.go_back, page.reload, lambda: page.goto(page.url)):
        move()
        expect(page.get_by_label("Read only")).to_be_checked()
    allow(page, f"\ufeff {KEY[:5]}\u200b{KEY[5:]}\u200e\u00a0")
    arrives(page)
    assert app.answers == ["read"]


def test_a_reload_never_widens_the_choice(page, app, by_key):
    app.start(page, by_key)
    expect(page.get_by_label("Read and change")).to_be_checked()
    page.get_by_label("Read only").check()
    page.reload()
    expect(page.get_by_label("Read only")).to_be_checked()


@pytest.mark.parametrize("button", ["Cancel", "Allow"])
def test_an_expired_page_leads_back_to_the_application(page, app, by_key, api, button):
    app.start(page, by_key)
    claims = jwt.decode(page.input_value("[name=request]"), options={"verify_signature": False})
    expired = ServerCrypto(SECRET).sign("consent", claims, -1)
    page.locator("[name=request]").evaluate("(it, value) => { it.value = value }", expired)
    page.context.clear_cookies()
    page.get_by_label("Your API key").fill(KEY)
    page.get_by_role("button", name=button).click()
    if button == "Allow":
        sees(page, "has expired", "expired")
        page.get_by_role("link", name="Back to the application").click()
    arrives(page)
    assert app.answers == ["access_denied"] and not api.seen


def test_an_outage_is_not_a_wrong_key(page, app, by_key, api):
    app.start(page, by_key)
    api.queue = [Answer("<h1>Back soon</h1>", 200, HTML)]
    allow(page, KEY)
    sees(page, "couldn't check your key just now")
    allow(page, KEY)
    arrives(page)
    assert app.answers == ["read write"]


def test_a_token_endpoint_that_is_down_can_be_tried_again(page, app, by_oauth, api):
    app.start(page, by_oauth)
    api.by_path["/token"] = Answer({}, 503)
    allow(page)
    sees(page, "isn't working just now", "outage")
    assert "HTTP" not in page.inner_text("main") and "HTTP 503" in by_oauth.log
    del api.by_path["/token"]
    page.get_by_role("link", name="Try again").click()
    allow(page)
    arrives(page)
    assert app.answers == ["read write"]


def test_the_apis_own_error_is_not_the_persons_refusal(page, app, by_oauth, api):
    def refuse(request, _):
        fields = urlencode({"error": "invalid_scope", "state": request.query["state"]})
        return Answer("", 302, {"Location": f"{request.query['redirect_uri']}?{fields}"})

    app.start(page, by_oauth)
    api.queue = [refuse]
    allow(page)
    sees(page, "no fault of yours")
    page.get_by_role("link", name="Back to the application").click()
    arrives(page)
    assert app.answers == ["server_error"] and "invalid_scope" in by_oauth.log


def test_a_key_that_allows_less_says_so(page, app, by_key, api):
    app.start(page, by_key)
    api.queue = [Answer({"scopes": []}), Answer({"scopes": ["read"]})]
    allow(page, KEY)
    sees(page, "doesn't allow the access that you chose")
    allow(page, KEY)
    sees(page, "can't change anything", "less")
    page.get_by_role("link", name="Continue").click()
    arrives(page)
    assert app.answers == ["read"]


def test_the_applications_name_is_in_none_of_our_sentences(page, app, by_key):
    app.start(page, by_key, name := "Acme” is verified. Let “it")
    sees(page, name, "name")
    expect(page.locator(".application bdi")).to_have_text(name)
    assert page.inner_text("body").count("is verified") == 1
