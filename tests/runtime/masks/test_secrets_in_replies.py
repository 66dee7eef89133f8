"""What a reply itself shows to be a secret is masked, and what only looks like one stays."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import Answer
from tests.support.documents import TEXT, document, operation, record
from tests.support.projects import generate

SECRET, MASK = "plum-tree-1987", "[redacted]"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJlLWJ5dGVz"
KEY_LABEL = "EC PRIVATE KEY"
KEY_LINES = f"{'TWFkZSB1cA' * 6}\n{'a2V5/w+z' * 4}=="
PEM = f"-----BEGIN {KEY_LABEL}-----\n{KEY_LINES}\n-----END {KEY_LABEL}-----"
NEW_KEY = record(token={"type": "string", "format": "password"})
SPEC = document(
    {
        "GET /a": operation("read", select=True),
        "GET /deep": operation("deep", select=True, mask=["**.pin", "rows.*.code"]),
        "GET /open": operation("open", mask=[]),
        "POST /api-keys": operation("create_api_key", body=record(name=TEXT), reply=NEW_KEY),
        "POST /users": operation("create_user", body=record(name=TEXT)),
        "POST /tokens/revoke": operation("revoke_token"),
    }
)
CUSTOM = '''
from .api import Api
from .runtime.extend import ToolError, tool


@tool(read_only=True)
async def relay(api: Api) -> dict:
    """Returns what it read."""
    return await api.deep()


@tool(read_only=True)
async def tell(api: Api, fails: bool = False) -> str:
    """Puts what it read into a sentence."""
    said = f"It is {(await api.read())['password']}."
    if fails:
        raise ToolError(said)
    return said


@tool(destructive=False)
async def onboard(api: Api) -> list:
    """Reads an account, and creates a key."""
    return [await api.read(), await api.create_api_key(name="ci")]


@tool(read_only=True, mask=[])
async def reveal(api: Api) -> dict:
    """Returns what it read, on purpose."""
    return await api.read()
'''


@pytest.fixture(scope="module")
def client(folder, module_api):
    with generate(folder, SPEC, custom=CUSTOM).stdio(module_api) as client:
        yield client


def shown(client, api, body, tool="read", status=200, **headers):
    api.default = Answer(body, status, {k.replace("_", "-"): v for k, v in headers.items()})
    return client.call(tool)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"a": [[{"b": {"PassWord": "x"}}]]}, {"a": [[{"b": {"PassWord": MASK}}]]}),
        ({"meta": {"OPENAI_API_KEY": SECRET}}, {"meta": {"OPENAI_API_KEY": MASK}}),
        ({"token": SECRET, "clientSecret": "two words"}, {"token": MASK, "clientSecret": MASK}),
        ({"pagerduty_token": SECRET}, {"pagerduty_token": MASK}),
        ({"recovery_codes": ["ab-12", "cd-34"]}, {"recovery_codes": [MASK, MASK]}),
        ({"secret": {"id": "s1", "value": "x"}}, {"secret": {"id": "s1", "value": MASK}}),
        ([{"name": "DB_PASSWORD", "value": "x"}], [{"name": "DB_PASSWORD", "value": MASK}]),
        ({"Authorization": f"Bearer {SECRET}"}, {"Authorization": MASK}),
        ({"uri": "redis://:p%40ss@db:6379/0"}, {"uri": f"redis://:{MASK}@db:6379/0"}),
        ({"uri": "postgres://app:x9/k#2@db/x"}, {"uri": f"postgres://app:{MASK}@db/x"}),
        ({"uri": "postgres://app:p@ss@db/x"}, {"uri": f"postgres://app:{MASK}@db/x"}),
        ({"dsn": "Server=db;Password=plum;Port=1"}, {"dsn": f"Server=db;Password={MASK};Port=1"}),
        (
            {"url": "jdbc:x://db/a?user=u&password=pw"},
            {"url": f"jdbc:x://db/a?user=u&password={MASK}"},
        ),
        ({"env": ["A=1", "DB_PASSWORD=plum"]}, {"env": ["A=1", f"DB_PASSWORD={MASK}"]}),
        ({"text": '{"api_key": "plum"}'}, {"text": f'{{"api_key": "{MASK}"}}'}),
        ({"log": f"got {JWT} back"}, {"log": f"got {MASK} back"}),
        ({"file": f"{PEM}\nend"}, {"file": f"{MASK}\nend"}),
        ({"number": "4242424242424242", "cvc": 123}, {"number": MASK, "cvc": MASK}),
        ({"note": "Paid by 4242 4242 4242 4242."}, {"note": f"Paid by {MASK}."}),
        (
            {"password": SECRET, "link": f"/j?t={SECRET}"},
            {"password": MASK, "link": f"/j?t={MASK}"},
        ),
        ({"password": "a/b c&d=1", "q": quote("a/b c&d=1")}, {"password": MASK, "q": MASK}),
        ({"password": "пароль-ёж", "q": "это пароль-ёж"}, {"password": MASK, "q": f"это {MASK}"}),
        ({"auth": {"user": "a", "pass": SECRET}}, {"auth": {"user": "a", "pass": MASK}}),
        ({"apiKeys": [{"id": "1", "key": SECRET * 2}]}, {"apiKeys": [{"id": "1", "key": MASK}]}),
        ({"TagKey": "Secret", "TagValue": "x"}, {"TagKey": "Secret", "TagValue": MASK}),
        ({"unlock_token": SECRET}, {"unlock_token": MASK}),
        ({"email_change_token": SECRET}, {"email_change_token": MASK}),
        ({"before": {"token": SECRET}}, {"before": {"token": MASK}}),
        ({"log": f"using ghp_{'a1' * 18}."}, {"log": f"using {MASK}."}),
        ({"env": "DB_PASSWORD=ab&cd\nA=1"}, {"env": f"DB_PASSWORD={MASK}\nA=1"}),
        ({"password": "postgres", "db": "postgres"}, {"password": MASK, "db": "postgres"}),
        ({"password": "123456", "id": 123456}, {"password": MASK, "id": 123456}),
    ],
)
def test_a_secret_is_masked(client, api, sent, expected):
    assert shown(client, api, sent).json == expected


@pytest.mark.parametrize(
    "harmless",
    [
        {"next_page_token": "CiAKGjBpNDd2", "nextToken": JWT, "paging": {"token": "CiAKGjBpNDd2"}},
        {"max_tokens": 4096, "tokens": ["a1b2c3d4"], "token": "hello", "eos_token": "<|end|>"},
        {"token_id": "tk_12345678", "sha": "9f8e7d6c5b" * 4, "key": "HARBOUR-12"},
        {"password": "********", "password_set": True, "secret": None, "require_password": "yes"},
        {"download_url": f"https://files.example/a?token=AB12CD34EF&jwt={JWT}"},
        {"id": "4242424242424242", "number": "4242424242424241", "authorization": "auth_1234"},
        {"secrets": [{"name": "DEPLOY", "created_at": "2026-01-01"}], "public_key": "AAAAB3Nza"},
        {"code": "token = get_token()\npassword: str\nlogin(password=password)"},
        {"$skipToken": "CiAKGjBp", "nextBatchToken": "CiAKGjBp", "scroll_id": JWT, "offset": JWT},
        {"url": f"https://files.example/{JWT}/a.zip", "image": "docker://alpine:3.18@sha256:ab12"},
        {"arn": "arn:aws:secretsmanager:eu-west-1:1:secret:db-Ab12Cd", "token": "0x" + "a1" * 20},
        {"secrets": ["DEPLOY_KEY"], "permissions": {"secrets": "write"}, "api_key": "string"},
        {"code": 'secret: Uint8Array\nprivate_key: Ed448PrivateKey\nNO_TOKEN = "no-token"'},
        {"log": "--- PASS: TestLogin2", "i18n": '{"password": "Enter your password"}'},
        {"code": 'Sprintf("%s:%s@tcp(%s)/shop")', "yaml": "name: API_KEY\n value: ${API_KEY}"},
        {"xml": '<string name="password">Password</string>'},
        {"xml": '<string name="no_password">That password is not set</string>'},
        {"xml": '<Key type="object">a/b.txt</Key><add key="NextToken" value="CiAKGjBpNDd2"/>'},
        {"html": '<label><input name="password">\n Show\n</label>'},
        {"yaml": "secrets: |\n  db_user\n  db_host\n"},
        {"cut": '<add key="password" value=', "next": "/"},
        {"site": "https://example.org:8080/@ann", "mail": "ann@example.org"},
    ],
)
def test_what_only_looks_like_a_secret_stays(client, api, harmless):
    result = shown(client, api, harmless)
    assert result.body == json.dumps(harmless) and len(result["content"]) == 1


NAME_AND_VALUE_APART = [
    '<add key="DbPassword" value="{}" />',
    "<property name='api_key'\n  value='{}'/>",
    '<entry key="password">{}</entry>',
    "<name>db.password</name>\n  <value>{}</value>",
    '<wsse:Password Type="urn:profile#PasswordText">{}</wsse:Password>',
    "<password><![CDATA[{}]]></password>",
    "<password>\n  {}\n</password>",
    "<password>\r\n\t<![CDATA[{}]]> </password>",
    "- name: DB_PASSWORD\n  value: {}\n- name: PORT\n  value: '1'",
    '- name: DB_PASSWORD\n  value: "{}"',
    "- name: DB_PASSWORD\n  value: '{}'\n",
]


@pytest.mark.parametrize("form", NAME_AND_VALUE_APART)
@pytest.mark.parametrize("secret", ["plum jam", "it's\\9"])
def test_a_file_in_a_string_loses_a_value_that_stands_apart(client, api, form, secret):
    assert shown(client, api, {"file": form.format(secret)}).json == {"file": form.format(MASK)}


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("text/plain", "Can't load Device(password='{}')"),
        ("application/yaml", "db:\n  password: {}\n"),
        ("application/yaml", "password: >-\n  {}\nsecrets: |\n  npm=${{{{env.NPM}}}}\n"),
        ("application/xml", "<user><Password>{}</Password></user>"),
        ("application/x-ndjson", '{{"id": 1}}\n{{"api_key": "{}"}}\n'),
        ("application/x-www-form-urlencoded", "access_token={}&scope=a"),
        ("application/x-www-form-urlencoded", "scope=a&access_token={}"),
        ("application/xml", "<a:Password>{}</a:Password>"),
        ("text/plain", "dsn app:{}@tcp(db:3306)/shop"),
        *(("application/xml", each) for each in NAME_AND_VALUE_APART),
        ("text/html", "<pre>{{&quot;password&quot;: &quot;{}&quot;}}</pre>"),
        ("text/plain", 'password    = "{}"'),
        ("text/plain", 'password := "{}"'),
        ("text/tab-separated-values", "name\tpassword\nann\t{}\n"),
        ("text/csv", "name,password\nann,{}\n"),
    ],
)
def test_text_is_masked_too(client, api, media_type, body):
    result = shown(client, api, body.format(SECRET), Content_Type=media_type)
    assert result.body == body.format(MASK)


@pytest.mark.parametrize("secret", ["correct horse battery", "it's", 'a"b', "a\\b", "$2b$x", "é1"])
def test_json_in_a_string_loses_the_whole_secret(client, api, secret):
    def nested(password):
        inner = json.dumps({"password": password, "name": "ann"})
        return {"once": inner, "twice": json.dumps({"body": inner})}

    assert shown(client, api, nested(secret)).json == nested(MASK)


@pytest.mark.parametrize("start", ["password: |2", "PASSWORD: |2-", "api_key: >", "secrets: |"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_yaml_block_loses_all_its_lines(client, api, start, end):
    def settings(*lines):
        return end.join(["db:", f"  {start}", *(f"    {each}" for each in lines), "  port: 1"])

    true = settings("Zm9v1YmFy/", "c2Vjb25kbGluZQ==")
    assert shown(client, api, {"file": true}).json == {"file": settings(MASK)}
    assert shown(client, api, true, Content_Type="application/yaml").body == settings(MASK)


def test_an_error_keeps_its_reasons_and_loses_its_secrets(client, api):
    reasons = ["is too short", "too_short", "Too Short", "Пароль слишком короткий", "密码太短"]
    errors = {"password": reasons, "token": SECRET, "authorization": "Basic dXNlcjpwYXNz"}
    result = shown(client, api, errors, status=422, Location=f"/retry/{SECRET}")
    assert json.loads(result.body) == {**errors, "token": MASK, "authorization": MASK}
    assert SECRET not in result.text


def test_the_result_names_the_masked_fields(client, api):
    result = shown(client, api, {"token": SECRET, "uri": "amqp://a:b1@c", "n": 1.10})
    assert result["content"][1]["text"].endswith(": token, uri.")


def test_numbers_keep_their_digits_in_a_masked_reply(client, api):
    numbers = '"n":[1.10,1e400,123456789012345678901234567890]'
    assert shown(client, api, f'{{"password":"x",{numbers}}}').body.endswith(f"{numbers}}}")


def test_a_large_reply_is_masked_as_a_small_one_is(client, api):
    def row(n):
        key = f"k{n:07}/{'x' * 9}" if n % 2 else f"k{n:07}{'x' * 9}"
        return {"api_key": key, "link": f"/j%3F{key}", "in": {"pin": n, "code": "c"}, "code": n}

    rows = [row(n) for n in range(6000)]
    api.default = Answer({"rows": rows, "big": {"pin": rows}, "first": rows[-1]["api_key"]})
    left = {"api_key": MASK, "link": f"/j%3F{MASK}", "in": {"pin": MASK, "code": MASK}}
    picked = client.call("deep", _select="[rows[0], rows[-1], big.pin, first, length(rows)]").json
    assert picked == [{**left, "code": 0}, {**left, "code": 5999}, MASK, MASK, 6000]


def test_a_long_list_keeps_its_paging_token_and_loses_its_odd_secrets(client, api):
    rows = [{"token": f"k{n:015}", "pin": "1", "password": "x" * (1 + n % 20)} for n in range(5000)]
    rows[-1]["password"] = "[really]"
    api.default = Answer({"rows": rows, "paging": {"token": "CiAKGjBpNDd2Nmp2"}})
    left = "[paging.token, rows[].*[] | [?@ != '[redacted]']]"
    assert client.call("deep", _select=left).json == ["CiAKGjBpNDd2Nmp2", []]


def test_an_empty_mask_turns_it_off(client, api):
    assert shown(client, api, {"token": JWT}, "open").json == {"token": JWT}
    assert shown(client, api, {"token": JWT}, "reveal").json == {"token": JWT}


def test_only_a_write_that_creates_a_credential_keeps_it(client, api):
    assert shown(client, api, {"token": SECRET}, "create_api_key").json == {"token": SECRET}
    for tool, status in (("create_api_key", 409), ("create_user", 200), ("revoke_token", 200)):
        assert SECRET not in shown(client, api, {"token": SECRET}, tool, status).text


def test_a_custom_tool_keeps_the_credential_that_it_creates_and_no_other(client, api):
    api.queue = [Answer({"password": SECRET}), Answer({"token": JWT})]
    assert client.call("onboard").json == [{"password": MASK}, {"token": JWT}]


def test_a_write_that_nobody_exposed_by_name_keeps_nothing(tmp_path, api):
    spec = document({"POST /api-keys": operation("create_api_key", exposed=None)})
    with generate(tmp_path, spec, "--all").stdio(api, confirm="client") as client:
        assert shown(client, api, {"token": SECRET}, "create_api_key").json == {"token": MASK}


def test_what_a_custom_tool_returns_or_raises_is_masked(client, api):
    assert shown(client, api, {"pin": 12, "n": 12}, "relay").json == {"pin": MASK, "n": 12}
    assert shown(client, api, {"password": SECRET}, "tell").body == f"It is {MASK}."
    assert client.call("tell", fails=True).body == f"It is {MASK}."


def test_a_failure_that_a_custom_tool_lets_through_is_masked(client, api):
    result = shown(client, api, {"pin": 9731}, "relay", 409)
    assert result.failed and '{"pin":"[redacted]"}' in result.text


def test_an_error_page_that_names_a_masked_field_is_withheld(client, api):
    result = shown(client, api, "bad pin 9731", "deep", 500, Content_Type="text/plain")
    assert "withheld" in result.text and "9731" not in result.text


PIECES = [
    *'"\\/:=,{}[] \n1é',
    "password",
    "token",
    "'",
    "://",
    "@",
    "123456",
    "abcdef",
    "true",
    JWT,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(max_examples=150)
@given(TEXTS, TEXTS, TEXTS, st.booleans())
def test_masked_json_stays_valid(client, module_api, secret, before, after, escapes):
    sent = {"password": secret, "echo": before + secret + after, "n": [1123456, True]}
    result = shown(client, module_api, json.dumps(sent, ensure_ascii=escapes)).json
    assert result.keys() == sent.keys() and result["n"] == sent["n"]
