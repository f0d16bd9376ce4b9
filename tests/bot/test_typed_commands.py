import pytest

from bot.features.runs.runs import as_typed_at_a_prompt
from bot.start.races import parse_rivals
from core.errors import Refusal
from core.runs.executor import as_on_a_terminal


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("git commit -m “it’s done” —amend", 'git commit -m "it’s done" --amend'),
        ("grep\u00a0‘a b’ x", "grep 'a b' x"),
        ("""grep "“a” —b" '’'""", """grep "“a” —b" '’'"""),
        ("```sh\nls\npwd\n```", "ls\npwd"),
        ("```ls -l```", "ls -l"),
        ("`ls`", "ls"),
        ("echo `date` `id`", "echo `date` `id`"),
    ],
)
def test_a_command_as_chat_delivers_it(typed, command):
    assert as_typed_at_a_prompt(typed) == command


def test_output_loses_colours_and_old_progress():
    assert as_on_a_terminal("\x1b[1;31mred\x1b[0m\r\n10%\r100%\n\0é\tb") == "red\n100%\né\tb"


@pytest.mark.parametrize("typed", ["claude:2,codex", "claude : 2, codex,", "claude：2，codex"])
def test_rivals(typed):
    assert parse_rivals(typed) == ["claude", "claude", "codex"]


@pytest.mark.parametrize("typed", ["a:0", "a:-1", "a:two", ":2", "a:9", "a:5,b:4", "a:999999"])
def test_rivals_that_make_no_sense(typed):
    with pytest.raises(Refusal):
        parse_rivals(typed)
