"""An API with an account for each person, which takes API keys and has its own OAuth flow."""

import secrets
import time
from urllib.parse import urlencode

from .api import Answer, Api
from .documents import document, operation
from .provider import challenge_of


def accounts_document(**mcp):
    def needing(scope, name):
        return {**operation(name), "security": [{"key": []}, {"oauth": [scope]}]}

    spec = document(
        {
            "GET /me": needing("profile", "whoami"),
            "GET /notes": needing("notes:read", "listNotes"),
            "POST /notes": needing("notes:write", "addNote"),
            "GET /odd": needing("notes:read", "getOdd"),
        },
        mcp=mcp,
    )
    scopes = dict.fromkeys(("profile", "notes:read", "notes:write"), "")
    flow = {"authorizationUrl": "authorize", "tokenUrl": "token", "scopes": scopes}
    schemes = {
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "oauth": {"type": "oauth2", "flows": {"authorizationCode": flow}},
    }
    return {**spec, "security": [], "components": {"securitySchemes": schemes}}


class AccountsApi(Api):
    """Its OAuth page signs `person` in without asking. A refresh token works once."""

    def reset(self):
        super().reset()
        self.default = self.route
        self.keys = {"anns-key-0123456789": "ann", "bobs-key-0123456789": "bob"}
        self.access, self.refresh, self.codes = {}, {}, {}
        self.person, self.lifetime, self.refresh_seconds = "ann", 3600, 0
        self.by_path = {"/odd": Answer({"error": "This needs a session."}, 401)}

    def sent_to(self, path):
        return [each for each in self.seen if each.path == path]

    @property
    def refreshes(self):
        return [each for each in self.sent_to("/token") if "refresh_token" in each.form]

    def route(self, request, _):
        if request.path in self.by_path:
            return self.by_path[request.path]
        if request.path == "/authorize":
            self.codes[code := secrets.token_hex(8)] = request.query["code_challenge"]
            answer = urlencode({"code": code, "state": request.query["state"]})
            return Answer("", 302, {"Location": f"{request.query['redirect_uri']}?{answer}"})
        if request.path == "/token":
            return self.issue(request.form)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        who = self.access.get(token) or self.keys.get(key := request.headers.get("X-Key"))
        if not who:
            return Answer({"error": "Unknown credential."}, 401)
        return Answer({"login": who, "echo": token or key})

    def issue(self, form):
        if "code" in form:
            proven = self.codes.pop(form["code"], None) == challenge_of(form["code_verifier"])
            who = proven and self.person
        else:
            who = self.refresh.pop(form["refresh_token"], None)
            time.sleep(self.refresh_seconds)
        if not who:
            return Answer({"error": "invalid_grant"}, 400)
        access, refresh = f"access-{secrets.token_hex(8)}", f"refresh-{secrets.token_hex(8)}"
        self.access[access] = self.refresh[refresh] = who
        return Answer(
            {"access_token": access, "refresh_token": refresh, "expires_in": self.lifetime}
        )
