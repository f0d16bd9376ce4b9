import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from adapters.discord.drawing import LIMITS, draw, fits
from adapters.discord.markup import code, literal, markdown, with_code
from adapters.discord.modals import Draft, modal, pages_of
from core.delivery import cards
from core.delivery.cards import Button, Card, File, Markdown, act
from core.delivery.fitting import fit
from core.delivery.forms import Choice, Form, FormField
from tests.support.discord.refusals import check_message, check_modal, walk
from tests.support.discord.screen import visible

SURFACE = SimpleNamespace(limits=replace(LIMITS, messages=10_000), fits=fits)
MARKS = [
    *"`*_|~#>-+\\[]()<@:!1. \n\n\t😀",
    "```",
    "\n```\n",
    "\n~~~py\n",
    "\n````\n",
    "\n> ",
    "\n- ",
]
MARKS += ["<@7>", "@everyone", "\n| a | b |\n|-|-|\n", "-# ", "https://a.b/c_d_e", "x"]
markup = st.lists(st.sampled_from(MARKS), max_size=25).map("".join)
short_or_long = st.builds(str.__mul__, markup, st.sampled_from([1, 1, 40]))
quick = settings(deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))


def drawn_text(card):
    """What the messages of a card hold, each checked as Discord would."""
    bodies = [draw(p, post_id="p") for p in fit(card, SURFACE) if not isinstance(p, File)]
    for body in bodies:
        check_message(body)
    return "\n".join(p.get("content", "") for body in bodies for p in walk(body["components"]))


@quick
@given(st.lists(st.tuples(markup, st.integers(1, 150)), min_size=1, max_size=6))
def test_any_markdown_is_accepted_and_nothing_is_lost_or_repeated(runs):
    # Every piece ends in a character of its own, which no markup can use up.
    # None stands on a fence's own line, which is rightly repeated where a block is split.
    pieces = [piece for piece, times in runs for _ in range(times)]
    pieces = [f"{piece}\n" if "```" in piece or "~~~" in piece else piece for piece in pieces]
    tracers = [chr(0x4E00 + number) for number in range(len(pieces))]
    text = "".join(piece + tracer for piece, tracer in zip(pieces, tracers, strict=True))
    assert re.findall("[\u4e00-\u9fff]", drawn_text(Card(blocks=(Markdown(text),)))) == tracers


buttons = st.lists(
    st.builds(Button, short_or_long, st.just(act("a" * 90)))
    | st.builds(Button, markup, url=st.sampled_from(["https://a.b/c", "vscode://file/x"])),
    max_size=30,
).map(tuple)
menus = st.lists(st.builds(Button, short_or_long, st.just(act("a" * 90))), max_size=30).map(tuple)
steps = st.builds(cards.Step, short_or_long, st.just("failed"), st.integers(0, 2))
blocks = st.one_of(
    *(st.builds(kind, short_or_long) for kind in (cards.Text, cards.Note, cards.Heading)),
    st.builds(cards.Code, short_or_long, markup),
    st.builds(cards.Fields, st.lists(st.tuples(markup, short_or_long)).map(tuple)),
    st.builds(cards.Steps, st.lists(steps).map(tuple)),
    st.builds(cards.Row, short_or_long, markup, buttons.map(lambda b: b[:5]), menus),
)


@quick
@given(st.builds(Card, short_or_long, st.lists(blocks, max_size=15).map(tuple), buttons, menus))
def test_any_card_is_accepted(card):
    drawn_text(card)
    offered = [b for part in fit(card, SURFACE) for b in getattr(part, "buttons", ())]
    assert offered == list(card.buttons[: LIMITS.buttons])


@given(markup)
@example("rm -rf __pycache__ *.pyc ||x|| [a](https://b.c) <@7>\n# ok\n1. one")
def test_literal_text_and_code_read_as_they_were_written(text):
    assert visible(literal(text)) == text
    assert visible(code(f"${text}", "sh")) == f"${text}"


@pytest.mark.parametrize(
    ("written", "drawn"),
    [
        ("**a** `<@7>` <@7> a || b", "**a** `<@7>` \\<@7> a \\|\\| b"),
        ("#### Deep\n- [x] done\n![alt](https://a.b)", "### Deep\n- ☑ done\n[alt](https://a.b)"),
        ("````md\n```js\n```\n````", "```md\n`\u200b``js\n`\u200b``\n```"),
        ("1. run\n   ```sh\n   ls\n     -l", "1. run\n```sh\nls\n  -l\n```"),
        ("| a | 名前 |\n|--|--|\n| `long` | c |", "```\na     名前\n────  ────\nlong  c\n```"),
        ("a | b\n-|-\n[x](https://a.b) | c", "**a · b**\n- [x](https://a.b) · c"),
    ],
)
def test_markdown_is_put_into_discords_dialect(written, drawn):
    assert markdown(written) == drawn


def test_code_spans_and_hidden_characters():
    assert with_code("a_b `c_d` `") == "a\\_b `c_d` \\`"
    assert code("ls\r\u202erm") == "```\nls⟨U+000D⟩⟨U+202E⟩rm\n```"


@quick
@given(short_or_long, short_or_long, st.integers(0, 80), st.integers(0, 8), st.booleans())
def test_any_form_is_accepted(label, hint, choices, fields, required):
    options = tuple(Choice(str(number), label, hint) for number in range(choices))
    kinds = ["line", "choice", "text", "choices"] * 2
    each = (
        FormField(f"f{n}", label, kinds[n], options, required, hint, hint) for n in range(fields)
    )
    draft = Draft(Form(label, act("a" * 90), tuple(each), intro=hint))
    modals = [modal(draft, "d", page) for page in range(len(pages_of(draft)))]
    assert modals
    for one in modals:
        check_modal(one)
