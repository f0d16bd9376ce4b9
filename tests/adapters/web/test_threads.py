import re

import pytest

from adapters.web.assets import static_path
from core.delivery import cards
from core.delivery.cards import Button, Card, File, Row, Text, act
from core.delivery.events import Click, Replace
from core.delivery.forms import Choice, Form, FormErrors, FormField
from core.delivery.places import console_thread
from core.errors import Refusal
from tests.support.web.driver import ACCOUNTS
from tests.support.web.markup import parse

TRICKY = "\"><x-tag a='1'>&amp;"


async def test_every_string_stays_text(rig, mina):
    button = Button(TRICKY, act(TRICKY))
    blocks = (
        *(kind(TRICKY) for kind in (Text, cards.Note, cards.Heading, cards.Markdown, cards.Code)),
        cards.Fields(((TRICKY, TRICKY),)),
        cards.Steps((cards.Step(TRICKY, "failed"),)),
        Row(TRICKY, TRICKY, (button,), (button,), url="javascript:x"),
        File(TRICKY, b"", "image/png"),
    )
    links = (Button("A", url=f"https://a.example/{TRICKY}"), Button("B", url="javascript:x"))
    card = Card(TRICKY, blocks, (button, *links), (button,), TRICKY, notify=(TRICKY,))
    await rig.begin(console_thread("one"), TRICKY)
    await rig.show("one", "notice:1", card)
    choices = (Choice(TRICKY, TRICKY, TRICKY),)
    kinds = ("line", "text", "choice", "choices")
    fields = tuple(FormField(kind, TRICKY, kind, choices, True, TRICKY, TRICKY) for kind in kinds)
    rig.replies.append(Form(TRICKY, act(TRICKY), fields, TRICKY, TRICKY))

    pages = [await (await mina.get(path)).text() for path in ("/t/one", "/", "/parts/recent")]
    action = re.search(r'data-action="(.*?)"', pages[0])[1]
    pages.append((await (await mina.post("/t/one/clicks", json={"action": action})).json())["form"])
    for html in pages:
        assert "<x-tag" not in html and "javascript:" not in html
        assert TRICKY in parse(html).text


async def test_messages_and_their_files_reach_the_bot(rig, mina):
    await rig.driver.person("noor").client()
    photo = bytes(range(256)) * 8000
    await mina.send("one", " fix it\r\nnow ", {"größe.png": (photo, "image/png")}, "first-id")
    await rig.begin(console_thread("one"), "Fix it")
    for text in ("ask @Noor, not @nobody or a@mina", "@Threadhand: go", "@threadhand/cli is new"):
        await mina.send("one", text)

    task, *replies = rig.messages
    assert (task.id, task.text, task.addressed) == ("first-id", "fix it\nnow", True)
    assert (task.author, task.place) == (ACCOUNTS["mina"], console_thread("one"))
    assert [reply.addressed for reply in replies] == [False, True, False]
    assert (replies[0].mentions, replies[1].text) == ((ACCOUNTS["noor"],), "go")
    await rig.restart()
    assert task.attachments[0].name == "größe.png"
    assert await rig.console.download(task.attachments[0], len(photo)) == photo
    with pytest.raises(Refusal, match="larger"):
        await rig.console.download(task.attachments[0], 10)


@pytest.mark.parametrize(
    ("text", "sizes", "reason"),
    [
        (" \r\n", [], "empty"),
        ("x" * 200_001, [], "longer than 200,000"),
        ("x", [2**21 + 1], "larger than 2 MB"),
        ("x", [1] * 11, "10 files"),
    ],
    ids=["empty", "long", "big", "many"],
)
async def test_a_message_past_a_limit_is_refused_with_the_reason(rig, mina, text, sizes, reason):
    files = {f"{n}.txt": (b"x" * size, "text/plain") for n, size in enumerate(sizes)}
    response = await mina.send("one", text, files)
    assert response.status == 400 and reason in await response.text()
    assert not rig.messages


async def test_a_page_follows_the_store_also_across_a_restart(rig):
    thread = await rig.driver.open_thread("one")
    await rig.show("one", "notice:1", Card("Going away"))
    for n in range(30):
        await rig.show("one", "reply:1", Card(f"Word {n}"))
    await thread.wait_for("Word 29")

    await rig.console.close()
    await rig.show("one", "notice:1", None)
    for n in range(300):
        await rig.show("one", f"reply:{n + 1}", Card(f"Card {n}"))
    await rig.start()
    await thread.wait_for("Card 299")
    assert (await thread.text()).splitlines() == [f"Card {n}" for n in range(300)]


async def test_cards_are_not_sent_again_to_a_page_that_has_them(rig, mina):
    await rig.show("one", "reply:1", Card("Old"))
    have = re.search(r'data-have="(\w+)"', await (await mina.get("/t/one")).text())[1]

    async def first_events():
        names = []
        async for name, _ in mina.events(f"/t/one/events?have={have}"):
            if name == "ready":
                break
            names.append(name)
        return names

    assert await first_events() == ["order"]
    await rig.show("one", "reply:1", Card("New"))
    assert await first_events() == ["order", "card"]


async def test_a_whisper_waits_for_its_person_alone(rig):
    mina, noor = rig.driver.person("mina"), rig.driver.person("noor")
    thread = await noor.mention("hello")
    secret = Card("Psst", (File("key.txt", b"abc"),))
    await rig.console.whisper(console_thread(thread.thread), mina.key, secret)
    await rig.console.whisper(console_thread(thread.thread), noor.key, Card("For noor"))
    await mina.reply(thread, "here now")
    assert await mina.private.wait_for_file("key.txt") == b"abc"
    await noor.private.wait_for("For noor")
    assert not await noor.private.find("Psst") and not await thread.messages()


async def test_clicks_forms_and_private_answers(rig):
    mina = rig.driver.person("mina")
    thread = await rig.driver.open_thread("one")
    rows = tuple(Row(name, menu=(Button("Edit", act("edit", name)),)) for name in ("Tea", "Milk"))
    await rig.show("one", "notice:1", Card(blocks=rows, notify=(mina.key,)))
    seen = await thread.wait_for(button="Edit")
    assert seen.pinged == {"mina"}
    sizes = (Choice("s", "Small"), Choice("l", "Large"))
    fields = (
        FormField("count", "Count", required=True),
        FormField("note", "Note", "text"),
        FormField("size", "Size", "choice", sizes, default="l"),
        FormField("also", "Also", "choices", sizes),
    )
    form = Form("Order", act("order"), fields)
    done = Card("Ordered", buttons=(Button("Undo", act("undo")),))
    rig.replies += [form, FormErrors(form, {"count": "A number."}), done, Replace(Card("Undone"))]

    opened = await mina.open_form(seen, "Edit", row="Milk")
    pressed = (ACCOUNTS["mina"], act("edit", "Milk"), console_thread("one"))
    assert rig.clicks == [Click(*pressed, in_console=True)]
    assert await mina.submit(opened, {"Count": "x"}) == "A number."
    assert await mina.submit(opened, {"Count": "2", "Note": " ", "Also": ["Small"]}) == ""
    assert rig.clicks[-1].values == {"count": "2", "size": "l", "also": ["s"]}
    await mina.click(await mina.private.wait_for("Ordered"), "Undo")
    assert await mina.private.text() == "Undone"

    client, drawn = await mina.client(), opened.raw[1].attrs["data-submit"]
    for path, action in (("/t/one", drawn + "x"), ("/t/two", drawn), ("", drawn), ("/t/one", 1)):
        assert (await client.post(f"{path}/clicks", json={"action": action})).status == 400
    assert len(rig.clicks) == 4


async def test_only_raster_images_are_shown_in_place(rig, mina):
    kinds = ("image/png", "image/svg+xml", "text/html")
    showing = await rig.show(
        "one", "notice:1", Card(blocks=tuple(File('a"\n', b"x", k) for k in kinds))
    )
    assert (await (await mina.get("/t/one")).text()).count("<img") == 1
    served = [await mina.get(f"/t/one/files/{showing.id}/{n}") for n in range(3)]
    assert [each.content_type for each in served] == [
        "image/png",
        *["application/octet-stream"] * 2,
    ]
    assert [each.content_disposition.type for each in served] == ["inline", *["attachment"] * 2]
    for path in (f"/t/two/files/{showing.id}/0", f"/t/one/files/{showing.id}/3"):
        assert (await mina.get(path)).status == 404
    assert (await mina.get(f"{static_path()}/missing.js")).status == 404
