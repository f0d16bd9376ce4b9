import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.slack import blocks, modals
from adapters.slack.adapter import SlackAdapter
from core.config.platforms import SlackConfig
from core.delivery import cards
from core.delivery.cards import Button, Card, File, Markdown, Note, act
from core.delivery.fitting import fit
from core.delivery.forms import Choice, Form, FormField
from tests.support.slack.block_kit import Refused, check_message, check_view
from tests.support.slack.methods import content_of
from tests.support.slack.reading import controls, pings, visible_text

SURFACE = SlackAdapter(SlackConfig(), None)
PIECES = [
    *("§", "§ ", " ", "\n", "\n\n", "\r\n", "`", "*", "_", "&", "<", ">", "😀", ":tada:"),
    *("\n# ", "\n---\n", "\n```\n", "\n~~~\n", "\n- ", "\n> ", "\n    ", "\na|b\n-|-\n", "|§\n"),
    *("<!channel>", "<@UMINA>", "<!subteam^S1>", "@here", "@everyone", "https://x.example/a_b"),
]
short = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
long = st.builds(lambda a, b, n: a + b * n, short, short, st.sampled_from([0, 1, 30, 150, 500]))
buttons = st.builds(
    lambda b, n: (b,) * n,
    st.builds(Button, long, st.just(act("go", "x" * 80))),
    st.sampled_from([0, 1, 2, 30]),
)
steps = st.builds(cards.Step, short, st.just("failed"), st.integers(0, 2))
any_block = st.one_of(
    *(st.builds(kind, long) for kind in (Markdown, cards.Text, Note, cards.Heading, cards.Code)),
    st.builds(cards.Fields, st.lists(st.tuples(short, long), max_size=3).map(tuple)),
    st.builds(cards.Steps, st.lists(steps, max_size=4).map(tuple)),
    st.builds(cards.Row, short, long, buttons, buttons, url=st.sampled_from(["", "https://x/|"])),
)
any_card = st.builds(Card, long, st.lists(any_block, max_size=5).map(tuple), buttons, buttons)
quick = settings(max_examples=60, deadline=None)


def accepted(card):
    """The messages that a card becomes, once the stand-in has checked each, and its files."""
    parts = fit(card, SURFACE)
    messages = [content_of(blocks.message(part)) for part in parts if isinstance(part, Card)]
    assert not any(map(pings, messages))
    return messages, [part for part in parts if isinstance(part, File)]


@quick
@given(long, st.sampled_from([Markdown, cards.Text, Note, cards.Code]))
def test_text_is_neither_lost_nor_repeated(text, kind):
    first, *rest = text.split("§")
    text = first + "".join(f"`{chr(0x4E00 + n)}{piece}" for n, piece in enumerate(rest))
    messages, files = accepted(Card(blocks=(kind(text),)))
    shown = files[0].data.decode() if files else "".join(map(visible_text, messages))
    marks = re.compile("[\u4e00-\u9fff]")
    assert marks.findall(shown) == marks.findall(text)


@quick
@given(any_card)
def test_any_card_is_accepted_everywhere(card):
    messages, _ = accepted(card)
    shown = [control for message in messages for control in controls(message["blocks"])]
    assert len(shown) >= len(card.buttons) + len(card.menu)
    home = {"type": "home", "blocks": blocks.view_blocks(card, controls_first=True)}
    for view in (home, modals.card_modal(card, "")):
        check_view(view)
        assert not pings(view)


@quick
@given(
    long,
    st.sampled_from(["line", "text", "choice", "choices"]),
    st.sampled_from([0, 3, 11, 101, 5_000]),
    st.booleans(),
)
def test_any_form_is_accepted(text, kind, count, required):
    choices = tuple(Choice(str(n), text[:200], text[:200]) for n in range(count))
    field = FormField("name", text, kind, choices, required, default=text, hint=text)
    view = modals.form_modal(Form(text, act("send"), (field,), text, text), 0, "")
    check_view(view)
    assert "submit" in view or "larger than Slack allows" in visible_text(view)


@pytest.mark.parametrize("text", ["*a* and ~b~", "__init__.py", "> :tada:", "a < b && c"])
def test_a_note_is_shown_as_it_is(text):
    (block,) = blocks.message(Card(blocks=(Note(text),)))["blocks"]
    assert visible_text({"blocks": [block]}) == text
    assert block["elements"][0]["type"] == ("mrkdwn" if "<" in text else "plain_text")


@pytest.mark.parametrize("text", ["# Title\n\ntext\n\n" * 26, "a|b\n-|-\n" + "1|2\n" * 100])
def test_markdown_is_measured_as_slack_expands_it(text):
    card = Card(blocks=(Markdown(text),))
    with pytest.raises(Refused):
        check_message(blocks.message(card)["blocks"])
    assert len(accepted(card)[0]) == 2
