import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.delivery.cards import Button, Card, Code, Fields, File, Markdown, Row, Step, Steps
from core.delivery.masking import MASK, Masker
from core.delivery.plain import shorten

SECRET = "correct-horse-battery"
TOKENS = [SECRET, "xoxb-" + "1234567890-" * 3, "ghp_" + "a1" * 18, "sk-ant-" + "b2" * 20]


@pytest.mark.parametrize("token", TOKENS)
def test_a_secret_is_hidden_wherever_a_card_holds_it(token):
    blocks = (
        *(Markdown(token), Code(f"KEY={token}"), Row(token, token), Fields(((token, token),))),
        *(Steps((Step(token, "failed"),)), File("out.bin", b"\xff\x00 " + token.encode())),
    )
    masked = Masker([SECRET])(Card(token, blocks, (Button(token),)))
    assert token not in repr(masked)
    assert masked.blocks[-1].data == b"\xff\x00 " + MASK.encode()


@given(st.sampled_from(TOKENS), st.integers(6, 50))
def test_a_secret_is_not_shown_while_it_is_being_streamed(token, sent):
    card = Masker([SECRET])(Card(blocks=(Markdown(f"The key is {token[:sent]}"),), live=True))
    assert token[:6] not in card.blocks[0].text


@given(st.text())
def test_other_text_is_left_alone(text):
    card = Card(text, (Markdown(f"task-{text} true 3000"),))
    assert Masker([SECRET, "true", "3000"])(card) == card


@pytest.mark.parametrize("gap", ["\n", "\\n", "\n-", " "])
def test_a_private_key_is_hidden_and_hides_nothing_else(gap):
    begin, commands = "-----BEGIN PRIVATE KEY-----", f"rm /srv/shop{gap}{'/' * 30}sbin/reboot"
    shown = Masker().text(gap.join([begin, "QUJD" * 16, "QUJD" * 7 + "QQ==", commands]))
    assert "QUJD" not in shown and commands in shown


BODY, JWT = "a1B2" * 10, "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiIxMjM0NSJ9.c2ln-bmF0_dXJl"
SHAPES = [
    *(f"ghs_12345_{JWT}", JWT, f"glpat-{BODY}.01.1a2b3c4d5", f"xoxe.xoxb-1-{BODY}"),
    *(
        prefix + BODY
        for prefix in ["ghs_", "github_pat_", "gldt-", "xwfp-", "sk-proj-", "whsec_", "sk_test_"]
    ),
    *(prefix + BODY for prefix in ["AQ.", "ya29.", "npm_", "lin_oauth_", "sntryi_", "hf_"]),
    *(f"pypi-{BODY * 3}", "AKIA" + "A1" * 8, f"M{BODY[:25]}.{BODY[:6]}.{BODY}"),
]


@pytest.mark.parametrize("token", SHAPES)
def test_a_token_is_hidden_whole_by_its_shape(token):
    for before in ("Use ", "a\\n", "\x1b[32m", "token%3D", "TOKEN="):
        assert Masker().text(f"{before}{token}. Next") == f"{before}{MASK}. Next"


@pytest.mark.parametrize(
    "text",
    [
        "sk-fix-the-checkout-page-for-customers-2",
        "highs_and_lows_of_the_last_fifty_two_weeks",
        "npm_config_fetch_retry_maxtimeout_for_installs",
        "Try sk-learn… or the correct…",
    ],
)
def test_words_that_resemble_a_token_are_left_alone(text):
    assert Masker([SECRET]).text(text) == text


@given(st.sampled_from(TOKENS), st.integers(16, 50))
def test_a_secret_stays_hidden_in_a_shortened_line(token, kept):
    line = shorten(f"Use {token} and then some more words, up to the limit", 5 + kept)
    assert token[:6] not in Masker([SECRET]).text(line)


def test_a_secret_is_hidden_in_its_other_spellings():
    secret = 'pä"ss/word'
    mask = Masker([secret])
    assert mask.text(json.dumps([secret, quote(secret, safe="")])) == f'["{MASK}", "{MASK}"]'
    for encoding in ("utf-8", "utf-16"):
        file = Masker([secret, SECRET]).within(File("a", f"A={SECRET}\n".encode(encoding)))
        assert file.data.decode(encoding) == f"A={MASK}\n"
    assert mask.within(File("a", secret.encode())).data == MASK.encode()


@given(st.lists(st.text("ab", min_size=8, max_size=12), max_size=5), st.text("ab "))
def test_no_known_secret_is_left_in_any_text(secrets, text):
    masked = Masker(secrets).text(text)
    assert not any(secret in masked for secret in secrets)
    assert (masked == text) == (not any(secret in text for secret in secrets))


def test_short_lived_secrets_give_way_to_newer_ones():
    mask = Masker([SECRET])
    for number in range(300):
        mask.add_short_lived([SECRET, f"password-{number:03}"])
    assert mask.text(f"{SECRET} password-000 password-299") == f"{MASK} password-000 {MASK}"
