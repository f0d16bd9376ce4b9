from dataclasses import replace

import pytest

from core.delivery.cards import Button, Card, Code, Row, Text, act
from core.delivery.events import Replace
from core.delivery.forms import Choice, Form, FormErrors, FormField
from core.delivery.places import Place
from core.delivery.surface import Unreachable
from tests.support.chat import eventually


def says(text, *labels):
    buttons = tuple(Button(label, act(label.lower())) for label in labels)
    return Card(blocks=(Text(text),), buttons=buttons)


def choices(count):
    return tuple(Choice(f"v{n}", f"Choice {n}") for n in range(count))


async def test_buttons_menus_and_links(adapter, bot, mina, thread):
    card = Card(
        "Approval",
        (Row("First", "`a`", (Button("Open", act("open", 1)),), url="https://example.com/?a&b"),),
        buttons=(
            Button("Allow", act("answer", 7, "p:q")),
            Button("Docs", url="https://example.com"),
        ),
        menu=(Button("Rename", act("rename")),),
        notify=(mina.key, "discord:7", "slack:group:S1"),
    )
    message_id = await adapter.post(thread.place, card, "p1")
    seen = await thread.wait_for("Approval")
    assert seen.pinged == {"mina", "S1"}
    assert seen.links == {"First": "https://example.com/?a&b", "Docs": "https://example.com"}
    for label in ("Docs", "Allow", "Rename"):
        await mina.click(seen, label)
    await mina.click(seen, "Open", row="First")
    assert [c.action for c in bot.clicks] == [
        act("answer", 7, "p:q"),
        act("rename"),
        act("open", 1),
    ]
    assert {(c.place, c.author.name) for c in bot.clicks} == {(thread.place, "mina")}

    await adapter.edit(thread.place, message_id, says("Allowed"))
    assert (await thread.wait_for("Allowed")).buttons == []


async def test_a_private_reply_keeps_its_thread_and_can_be_replaced(adapter, bot, mina, thread):
    bot.replies = {"delete": says("Sure?", "Yes"), "yes": Replace(says("Deleted"))}
    await adapter.post(thread.place, says("Header", "Delete"), "p1")
    await mina.click(await thread.wait_for("Header"), "Delete")
    await mina.click(await mina.private.wait_for("Sure?"), "Yes")
    await mina.private.wait_for("Deleted")
    assert await mina.private.text() == "Deleted"
    assert await thread.text() == "Header"
    assert bot.clicks[-1].place == thread.place


async def test_a_whisper_is_seen_wherever_it_is_aimed(slack, adapter, mina, thread):
    await adapter.whisper(thread.place, mina.key, says("no replies yet"))
    elsewhere = Place.parse(slack.channel("secret", ["ada"]))
    await adapter.whisper(elsewhere, mina.key, says("not her channel"))
    await adapter.whisper(thread.place, mina.key, Card(blocks=(Code("x\n" * 9_000),)))
    assert (await mina.private.text()).startswith("no replies yet\nnot her channel")
    assert await mina.private.wait_for_file("output.txt") == b"x\n" * 9_000
    assert await thread.messages() == []


async def test_a_slash_command_is_answered_where_the_bot_is_absent(slack, adapter, bot, mina):
    slack.named("random").members.remove("UBOT")
    await mina.slash("", "random")
    await mina.slash("sh a < b", "random")
    assert bot.texts == ["!help", "!sh a < b"]
    command = bot.messages[-1]
    assert command.addressed and command.place == Place.parse(slack.channel("random"))
    for n in range(6):
        await adapter.whisper(command.place, mina.key, says(f"answer {n}"))
    assert len(await mina.private.find("answer")) == 6
    assert len(slack.server.calls_of("response_url")) == 5

    await mina.slash("help", "random")
    with pytest.raises(Unreachable):
        await adapter.post(command.place, says("for everyone"), "p1")
    await mina.private.wait_for("I cannot post in this channel")


async def test_a_form_with_errors_can_be_sent_again(adapter, bot, mina, thread):
    fields = (
        FormField("note", "Note", "text", required=True),
        FormField("blank", "Blank"),
        FormField("one", "One", "choice", choices(250), default="v200"),
        FormField("few", "Few", "choices", choices(3)),
        FormField("none", "None", "choice", (Choice("", "Nothing"),), required=True),
    )
    form = Form("A title that is too long for a modal", act("send", 4), fields)
    bot.replies = {"ask": form, "send": FormErrors(form, {"note": "Too short"})}
    await adapter.post(thread.place, says("Question", "Ask"), "p1")
    opened = await mina.open_form(await thread.wait_for("Question"), "Ask")
    assert [len(labels) for labels in opened.fields.values()] == [0, 0, 250, 3, 1]
    typed = {"Note": "a < b", "Few": ["Choice 0", "Choice 2"], "None": "Nothing"}
    assert await mina.submit(opened, typed) == "Too short"

    bot.replies["send"] = FormErrors(form, {"": "Someone else has answered"})
    assert "Someone else" in await mina.submit(opened, {})
    bot.replies["send"] = says("Thanks")
    assert await mina.submit(opened, {}) == ""
    await mina.private.wait_for("Thanks")
    sent = bot.clicks[-1]
    assert (sent.action, sent.place) == (act("send", 4), thread.place)
    assert sent.values == {"note": "a < b", "one": "v200", "few": ["v0", "v2"], "none": ""}


async def test_a_form_of_many_fields_has_pages(adapter, bot, mina, thread):
    form = Form("Long", act("send"), tuple(FormField(f"f{n}", f"F{n}") for n in range(210)))
    bot.replies = {"ask": form, "send": FormErrors(form, {"f1": "Not a number"})}
    await adapter.post(thread.place, says("Question", "Ask"), "p1")
    opened = await mina.open_form(await thread.wait_for("Question"), "Ask")
    assert "F1: Not a number" in await mina.submit(opened, {"F1": "x", "F100": "b", "F209": "c"})
    del bot.replies["send"]
    assert await mina.submit(opened, {"F1": "1"}) == ""
    assert bot.clicks[-1].values == {"f1": "1", "f100": "b", "f209": "c"}


async def test_the_home_tab(adapter, bot, mina):
    rows = tuple(Row(f"a_*{n}*", buttons=(Button("Delete", act("delete", n)),)) for n in range(80))
    bot.home_card = Card("Board", rows, buttons=says("", "Sort", "Read").buttons)
    bot.replies = {"sort": Replace(replace(bot.home_card, title="Sorted"))}
    home = await mina.open_home()
    await mina.click(await home.wait_for("more did not fit"), "Sort")
    board = await home.wait_for("Sorted")

    bot.home_card = Card("All read")
    await mina.click(board, "Read")
    await home.wait_for("All read")

    bot.replies = {"delete": says("Sure?", "Yes"), "yes": Replace(says("Deleted"))}
    await mina.click(board, "Delete", row="a_*3*")
    asked = await mina.private.wait_for("Sure?")
    bot.home_card = Card("One fewer")
    await mina.click(asked, "Yes")
    await mina.private.wait_for("Deleted")
    await home.wait_for("One fewer")
    assert bot.clicks[-2].action == act("delete", 3)
    assert {click.place for click in bot.clicks} == {None}


async def test_a_form_that_cannot_open_says_so(slack, adapter, bot, mina, thread):
    bot.replies = {"ask": Form("Note", act("send"), (FormField("note", "Note"),))}
    await adapter.post(thread.place, says("Question", "Ask"), "p1")
    slack.server.fail("views.open", "expired_trigger_id")
    await mina.click(await thread.wait_for("Question"), "Ask")
    assert await eventually(lambda: mina.private.find("Press the button again"))
