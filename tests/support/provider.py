"""An OAuth and OpenID Connect provider on loopback, and a browser that signs in through it."""

import asyncio
import base64
import hashlib
import html
import re
import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.oauth import BrowserAuth

from .api import Answer, Api
from .clients import WEB

SECRET = "s" * 40
VERIFIER = "v" * 50
REDIRECT = "http://127.0.0.1:9/back"


def challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class Provider(Api):
    """It signs in whoever `person` describes, without asking."""

    def __init__(self):
        super().__init__()
        self.default, self.keys, self.codes, self.opaque = self.route, {}, {}, {}
        self.person = {"email": "ann@team.example", "email_verified": True}
        self.rotate()

    def rotate(self):
        self.key_id = secrets.token_hex(4)
        self.keys[self.key_id] = ec.generate_private_key(ec.SECP256R1())

    def claims(self, audience, **own):
        claims = {"iss": self.url, "aud": audience, "sub": "ann", "exp": int(time.time()) + 600}
        claims |= {"client_id": "approved-assistant", "scope": "read write", **own}
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, audience, header=None, **own):
        key, header = self.keys[self.key_id], {"kid": self.key_id, **(header or {})}
        return jwt.encode(self.claims(audience, **own), key, "ES256", header)

    def route(self, request, _):
        match request.path:
            case "/.well-known/openid-configuration" | "/.well-known/oauth-authorization-server":
                names = ("authorization", "token", "registration")
                endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
                offered = {
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }
                return Answer(
                    {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints, **offered}
                )
            case "/keys":
                to_jwk = jwt.algorithms.ECAlgorithm.to_jwk
                return Answer(
                    {
                        "keys": [
                            {**to_jwk(k.public_key(), True), "kid": i} for i, k in self.keys.items()
                        ]
                    }
                )
            case "/registration":
                return Answer({**request.json, "client_id": "approved-assistant"}, 201)
            case "/authorization":
                self.codes[code := secrets.token_hex(8)] = request.query
                answer = urlencode({"code": code, "state": request.query["state"]})
                return Answer("", 302, {"Location": f"{request.query['redirect_uri']}?{answer}"})
            case "/token":
                return self.exchange(request.form)
            case "/introspect":
                found = self.opaque.get(request.form["token"])
                return Answer({"active": True, **found} if found else {"active": False})
        return Answer({}, 404)

    def exchange(self, form):
        asked = self.codes.pop(form["code"], None)
        if not asked or asked["code_challenge"] != challenge_of(form["code_verifier"]):
            return Answer({"error": "invalid_grant"}, 400)
        identity = self.token(asked["client_id"], **{"nonce": asked.get("nonce"), **self.person})
        access = self.token(asked.get("resource", "other"), scope=asked.get("scope"))
        return Answer({"token_type": "Bearer", "access_token": access, "id_token": identity})

    def login_settings(self, public_url):
        return {
            "public_url": public_url,
            "secret": SECRET,
            "token": "the-api-token",
            "login_issuer": self.url,
            "login_client_id": "mcp",
            "login_client_secret": "mcp-secret",
        }


def consent_form(page, access="write", decision="allow", **typed):
    action, sealed = re.search(r'action="(.*?)".*?value="(.*?)"', page.text, re.DOTALL).groups()
    form = {"request": sealed, "access": access, "decision": decision, **typed}
    return html.unescape(action), form


def browse(url, **choices):
    """Follows a sign-in as a person would, to the parameters that the client is sent back with."""
    destination = query_of(url)["redirect_uri"]
    with httpx2.Client(trust_env=False) as browser:
        while not url.startswith(destination):
            response = browser.get(url)
            if onward := re.search(r'href="(.*?)">Continue', response.text):
                response = browser.get(onward[1])
            elif response.status_code == 200:
                action, form = consent_form(response, **choices)
                response = browser.post(action, data=form)
            assert response.is_redirect, response.text
            url = response.headers["location"]
    return query_of(url)


class Registered:
    """An OAuth client of the built-in sign-in, a step at a time."""

    def __init__(self, base, **metadata):
        self.base = base
        metadata = {"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none", **metadata}
        self.response = WEB.post(f"{base}/oauth/register", json=metadata)
        self.id = self.response.json().get("client_id")

    def url(self, **changes):
        asked = {"response_type": "code", "client_id": self.id, "redirect_uri": REDIRECT}
        asked |= {"state": "st", "code_challenge": challenge_of(VERIFIER)}
        asked |= {"code_challenge_method": "S256", **changes}
        return f"{self.base}/oauth/authorize?{urlencode({k: v for k, v in asked.items() if v})}"

    def post(self, endpoint, **form):
        return WEB.post(f"{self.base}/oauth/{endpoint}", data={"client_id": self.id, **form})

    def redeem(self, code, **changes):
        form = {"code": code, "code_verifier": VERIFIER, "redirect_uri": REDIRECT, **changes}
        return self.post("token", grant_type="authorization_code", **form).json()

    def refresh(self, token):
        return self.post("token", grant_type="refresh_token", refresh_token=token).json()

    def sign_in(self, **choices):
        return self.redeem(browse(self.url(), **choices)["code"])


def call_with_sdk(url, tool, arguments=None, browser=browse, mode="auto"):
    """Signs in and calls with the SDK's own OAuth client, which is given only the URL."""
    browsing = ThreadPoolExecutor(1)

    def visit(start):
        authorization = WEB.get(start).headers["location"]
        if (answer := browser(authorization)) is not None:
            WEB.get(query_of(authorization)["redirect_uri"], params=answer)

    async def open_url(start):
        browsing.submit(visit, start).add_done_callback(Future.result)

    async def call():
        auth = BrowserAuth("Test assistant", open_url=open_url)
        async with asyncio.timeout(60), Client(url, auth=auth, mode=mode) as client:
            return await client.call_tool(tool, arguments)

    with browsing:
        return asyncio.run(call())
