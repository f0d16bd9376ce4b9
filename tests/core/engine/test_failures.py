"""A failed turn records its cause, so that nothing depends on the wording."""

import pytest

from core.conversations.services import Hooks
from core.errors import Refusal


@pytest.mark.parametrize(
    ("choices", "text", "failure"),
    [
        ({}, "[[error -32000]]", "signed_out"),
        ({}, "[[error -32603]]", None),
        ({"model": "unheard-of"}, "hello", "no_model"),
    ],
)
async def test_a_failed_turn_has_its_cause(loop, choices, text, failure):
    await loop.start()
    chat = await loop.chat(choices=choices)

    turn = await chat.play(text)

    assert (turn.outcome, turn.failure) == ("failed", failure)


async def test_the_same_words_from_elsewhere_are_no_cause(loop):
    async def refuse(conversation, turn):
        raise Refusal("The package registry says that npm is not signed in.")

    await loop.start(Hooks(authorize=(refuse,)))
    chat = await loop.chat()

    turn = await chat.play("hello")

    assert (turn.outcome, turn.failure) == ("failed", None)
