import re

from core.exports.transcript import transcript_text

ASKED = "[[think Hm.]] [[todo *Fill|Boil]] [[tools 2]] [[say Nearly ]] [[say there.]]"


async def test_a_transcript_has_each_turn_that_began_and_no_thoughts(loop):
    await loop.start()
    chat = await loop.chat()
    await chat.play(ASKED)
    await chat.hold("[[say Working.]] [[wait go]]")
    await chat.send("Still queued")

    text = await loop.store.run(transcript_text, await chat.row())

    assert re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", "TIME", text).split("\n\n") == [
        "# Task",
        f"{chat.id} · notes · scripted",
        "## mina, TIME",
        ASKED,
        "## The agent",
        "- [x] Fill\n- [ ] Boil",
        "- Read file 1 (completed)\n- Read file 2 (completed)",
        "Nearly there.",
        "*Turn: done.*",
        "## mina, TIME",
        "[[say Working.]] [[wait go]]",
        "## The agent",
        "Working.",
        "*Turn: running.*\n",
    ]
