import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.delivery.cards import Button, Card, Code, Fields, File, Markdown, Row, Step, Steps
from core.delivery.masking import MASK, Masker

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
