import asyncio

import pytest

from adapters.discord import interactions
from core.delivery.cards import Button, Card, Code, Row, Text, act
from core.delivery.events import Replace
from core.delivery.forms import Choice, Form, FormErrors, FormField
from tests.support.chat import eventually
from tests.support.discord.interactions import AUTOCOMPLETE
from tests.support.discord.refusals import Refused

OPEN = Button("Open", act("open"))
NOTE = Form("Note", act("note", "x" * 85), (FormField("note", "Note", "text"),))
LONG_LABEL = "Which of these very many repositories should the agent work in?"
BIG = Form(
    "A form with a title that is much too long for a modal",
    act("big"),
    (
        FormField("task", "Task", "text", required=True),
        FormField("repo", LONG_LABEL, "choice", tuple(Choice(f"r{n}", f"R{n}") for n in range(60))),
        FormField(
            "tags", "Tags", "choices", (Choice("", "None"), Choice("b", "B")), default=("b",)
        ),
        *(FormField(f"n{n}", f"Number {n}", hint="Digits") for n in range(5)),
    ),
    intro="Say what `you` want.",
)


async def shown(rig, card):
    thread, place = await rig.thread()
    await rig.show(place, card)
    return await thread.wait_for()


async def test_buttons_menus_and_a_form_work_after_a_restart(rig):
    same = Button("Pick", act("pick", "a:b"))
    rows = (Row("First", buttons=(same,)), Row("Second", menu=(Button("Pick", act("pick", 2)),)))
    message = await shown(rig, Card(blocks=rows, buttons=(OPEN, same), menu=(same, same)))
    rig.reply = lambda click: NOTE if click.action == OPEN.action else None
    form = await rig.noor.open_form(message, "Open")
    await rig.stop()
    await rig.start()

    await rig.noor.click(message, "Pick", row="First")
    await rig.noor.click(message, "Pick", row="Second")
    assert await rig.noor.submit(form, {"Note": "no\nthanks"}) == ""
    assert [(click.action, click.values) for click in rig.clicks[1:]] == [
        (same.action, None),
        (act("pick", 2), None),
        (NOTE.action, {"note": "no\nthanks"}),
    ]
    assert {(c.author.name, c.place) for c in rig.clicks} == {("noor", rig.messages[0].place)}
    await rig.adapter.whisper(rig.messages[0].place, rig.noor.key, Card("A late answer"))
    late = await rig.noor.private.wait_for("A late answer")
    assert late.raw["channel_id"] == message.raw["channel_id"]


async def test_a_big_form_is_paged_and_keeps_what_was_typed_through_errors(rig):
    def reply(click):
        if click.values is None:
            return BIG
        return None if click.values["n4"].isdigit() else FormErrors(BIG, {"n4": "Not a number."})

    rig.reply = reply
    message = await shown(rig, Card(buttons=(OPEN,)))
    form = await rig.mina.open_form(message, "Open")
    assert list(form.fields) == [field.label for field in BIG.fields]
    assert len(form.fields[LONG_LABEL]) == 60

    values = {"Task": "do it", LONG_LABEL: ["R1", "R59"], "Number 4": "four"}
    assert "Choose from only one" in await rig.mina.submit(form, values)
    assert "Number 4: Not a number." in await rig.mina.submit(form, {LONG_LABEL: "R59"})
    assert await rig.mina.submit(form, {"Number 4": "4"}) == ""
    assert rig.clicks[-1].values == {"task": "do it", "repo": "r59", "tags": ["b"], "n4": "4"}

    await rig.stop()
    await rig.start()
    with pytest.raises(AssertionError, match="No control 'Continue'"):
        await rig.mina.submit(form, {"Task": "a long thought"})
    assert "open it again" in (await rig.mina.private.wait_for("a long thought")).text


async def test_answers_to_clicks_are_private_whole_and_replaceable(rig):
    message = await shown(rig, Card("Public", buttons=(OPEN,)))
    rig.reply = lambda click: Replace(Card("Page 1", buttons=(OPEN,)))
    await rig.mina.click(message, "Open")
    rig.reply = lambda click: Replace(Card("Page 2"))
    await rig.mina.click(await rig.mina.private.wait_for("Page 1"), "Open")
    await rig.adapter.whisper(rig.clicks[0].place, rig.mina.key, Card("Direct", buttons=(OPEN,)))
    await rig.mina.click(await rig.mina.private.wait_for("Direct"), "Open")
    assert await rig.mina.private.text() == "Page 2\nPage 2"

    rig.reply = lambda click: Card(blocks=(Text("word " * 1000), Code("x" * 9000)))
    await rig.noor.click(message, "Open")
    assert await rig.noor.private.wait_for_file("output.txt") == b"x" * 9000
    assert (await rig.noor.private.text()).count("word") == 1000
    assert [await thread.text() for thread in await rig.driver.threads()] == ["Public"]


async def test_a_slow_or_refused_answer_still_reaches_the_person(rig, monkeypatch):
    message = await shown(rig, Card(buttons=(OPEN,)))
    rig.server.fail("callback", Refused(404, 10062, "Unknown interaction"))
    rig.reply = lambda click: Card("You may not")
    click = asyncio.create_task(rig.noor.click(message, "Open"))
    await rig.noor.private.wait_for("You may not")
    click.cancel()

    async def slowly(click):
        await eventually(lambda: len(rig.server.calls_to("callback")) == 2)
        return NOTE

    monkeypatch.setattr(interactions, "ANSWER_SECONDS", 0)
    rig.reply = slowly
    assert (await rig.mina.open_form(message, "Open")).title == "Note"


async def test_a_slash_command_is_a_message_and_is_answered_in_private(rig):
    general = rig.driver.channel_feed("general")
    await rig.mina.slash(general, f"owner {rig.noor.mention_of()}")
    command = await rig.received("!owner @noor")
    assert command.addressed and command.place == rig.place_of(rig.general)
    assert [account.key for account in command.mentions] == [rig.noor.key]
    await rig.adapter.whisper(command.place, rig.mina.key, Card("In place"))
    assert (await rig.mina.private.wait_for("In place")).raw["channel_id"] == general.id

    rig.server.advance(901)
    await rig.adapter.whisper(command.place, rig.mina.key, Card("Too late"))
    assert (await rig.mina.private.wait_for("Too late")).raw["channel_id"] != general.id

    typing = rig.server.slash(rig.mina.id, rig.general, "ST", AUTOCOMPLETE)
    offered = (await typing.answer)["data"]["choices"]
    assert [choice["value"] for choice in offered] == ["status", "stop", "restart"]


async def test_a_slash_command_runs_once_when_its_receipt_is_refused(rig):
    general = rig.driver.channel_feed("general")
    rig.server.fail("callback", Refused(404, 10062, "Unknown interaction"))
    await rig.mina.slash(general)
    command = await rig.received("!help")
    await rig.show(command.place, Card("The result"))
    await rig.adapter.whisper(command.place, rig.mina.key, Card("For you"))
    assert (await general.text(), await rig.mina.private.text()) == ("The result", "For you")
    assert len(rig.messages) == 1
