"""The assistant example lets any customer connect with their own account."""

from tests.support.api import Answer
from tests.support.examples import example, serving
from tests.support.mounting import free_port
from tests.support.provider import SECRET, Registered

ACCOUNTS = {
    "Bearer the-lofts-key": {"id": 7, "scopes": ["read", "messages"]},
    "Bearer the-cabins-key": {"id": 8, "scopes": ["read"]},
}


def test_customers_connect_with_their_own_keys(tmp_path, api):
    def answer(request, _):
        account = accounts.get(request.headers["Authorization"])
        return Answer(account) if account else Answer({}, 401)

    accounts, api.default = dict(ACCOUNTS), answer
    project, port = example(tmp_path, "assistant"), free_port()
    public_url = f"http://127.0.0.1:{port}"
    with serving(project, api, port, public_url=public_url, secret=SECRET) as server:
        loft, cabin = (
            server.client(Registered(server.base).sign_in(api_key=key)["access_token"])
            for key in ("the-lofts-key", "the-cabins-key")
        )
        assert [each.call("list_homes").json["id"] for each in (loft, cabin)] == [7, 8]
        assert server.audited(caller="login:7") and server.audited(caller="login:8")
        sending = [each.attempt("send_message", stay_id="s9", text="Hi") for each in (loft, cabin)]
        assert [each.status_code for each in sending] == [200, 403]

        del accounts["Bearer the-lofts-key"]
        assert [each.attempt("list_homes").status_code for each in (loft, cabin)] == [401, 200]
