import pytest
from xmcpgen.runtime.catalog.words import split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("X-APIKey", "x api key"),
        ("listUserIDs", "list user ids"),
        ("OAuthB2BToken", "oauth b2b token"),
        ("getI18n_v2", "get i18n v2"),
        ("größeMax", "größe max"),
        ("Список заказов", "список заказов"),
    ],
)
def test_a_name_in_any_spelling_is_split_into_words(text, words):
    assert split_words(text) == words.split()


def test_a_digit_can_end_a_word():
    assert split_words("oauth2token_2fa", after_digits=True) == ["oauth2", "token", "2fa"]
