import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.dispatch import parse_command
from bot.features.wiring import REGISTRY
from core.errors import Refusal

NAMES = sorted(name for name in REGISTRY.commands if name.isalpha())


@given(st.sampled_from(NAMES), st.sampled_from([str.lower, str.upper, str.title]), st.text())
def test_a_command_is_found_in_any_case_with_all_that_follows(name, case, rest):
    assert parse_command(f"!{case(name)} {rest}") == (REGISTRY.commands[name], rest.strip())


@given(st.text())
def test_only_a_leading_mark_or_a_bare_word_makes_a_command(text):
    assert parse_command(f"Please {text}") is None


@pytest.mark.parametrize("text", ["Stop", "stop.", "STOP!", "！stop", "!Stop."])
def test_stop_as_people_type_it(text):
    assert parse_command(text) == (REGISTRY.commands["stop"], "")


@pytest.mark.parametrize(
    "text",
    [
        "stop the server",
        "!important is ignored in this file",
        "!!!",
        "![logo](a.png)",
        "!= is wrong",
    ],
)
def test_prose_stays_prose(text):
    assert parse_command(text) is None


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("!stpo", "!stop"),
        ("!ster go left now", "!steer"),
        ("!cancel", "!stop"),
        ("!undo the last change", "Press Undo"),
    ],
)
def test_a_mistyped_command_gets_a_suggestion(text, meant):
    with pytest.raises(Refusal, match=meant):
        parse_command(text)


def test_every_command_has_help():
    assert not [
        name for name, command in REGISTRY.commands.items() if not command.summary.endswith(".")
    ]
