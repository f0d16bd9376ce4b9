import asyncio
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.slack.reading import as_typed
from core.access.people import Account
from core.delivery.cards import Card, Markdown
from core.delivery.events import Quote, Revision
from core.errors import Refusal
from tests.support.slack.workspace import BOT


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("a &lt; b &amp;&amp; c &gt; d", "a < b && c > d"),
        ("&amp;lt; &lt;@U1&gt;", "&lt; <@U1>"),
        ("<http://setup.py|setup.py>", "setup.py"),
        ("<https://x.example/?a&amp;b>", "https://x.example/?a&b"),
        ("<https://x.example/1|the issue>", "the issue (https://x.example/1)"),
        ("<https://x.example/a/b/c|x.example/a/…>", "https://x.example/a/b/c"),
        ("<mailto:git@x.example|git@x.example>:shop.git", "git@x.example:shop.git"),
        ("<@U1> <@W2> <#C1|dev> <!here> <!subteam^S1|@ops>", "@mina @W2 #dev @here @ops"),
    ],
)
def test_text_reads_as_it_was_typed(sent, typed):
    assert as_typed(sent, {"U1": "mina"}) == typed


@given(st.lists(st.sampled_from(["<", ">", "&", "lt;", "amp;", "@U1", "|", " ", "é"])).map("".join))
def test_escaping_is_undone_exactly_once(typed):
    assert as_typed(escape(typed, quote=False), {}) == typed


async def test_both_events_of_a_mention_are_the_same_message(slack, adapter, bot, mina):
    ada = slack.person("ada")
    await mina.mention(f"ask {ada.mention_of()} if a < b")
    await mina.mention("again")
    first, second, third, fourth = bot.deliveries
    assert first == second and third == fourth
    assert (first.text, first.addressed, first.direct) == ("ask @ada if a < b", True, False)
    assert first.author == Account("slack", mina.id, "mina", "UTC")
    assert [account.key for account in first.mentions] == [ada.key]
    assert len(slack.server.calls_of("users.info")) == 2


async def test_what_counts_as_speech(slack, adapter, bot, mina, thread):
    await mina.reply(thread, "plain")
    await mina.say(thread.channel, "broadcast", thread.ts, subtype="thread_broadcast")
    await mina.say(thread.channel, "has joined", subtype="channel_join")
    await mina.say(thread.channel, f"<@{BOT}> from an app", thread.ts, bot_id="B2")
    await adapter.post(thread.place, Card("The bot's own"), "p1")
    await mina.direct_message("direct")
    assert [(m.text, m.addressed, m.direct, m.place == thread.place) for m in bot.messages[1:]] == [
        ("plain", False, False, True),
        ("broadcast", False, False, True),
        ("direct", True, True, False),
    ]


async def test_edits_and_deletions(slack, adapter, bot, mina, thread):
    sent = await mina.reply(thread, "first")
    await slack.space.change(*sent, attachments=[{"title": "An unfurled link"}])
    await mina.edit(sent, "a < b")
    await mina.delete(sent)
    own = await adapter.post(thread.place, Card("One"), "p1")
    await adapter.edit(thread.place, own, Card("Two"))
    await slack.space.delete(thread.channel, own)
    await adapter.post(thread.place, Card("Keeps the thread"), "p2")
    await slack.space.delete(thread.channel, thread.ts)
    assert bot.revisions == [
        Revision(thread.place, sent[1]["ts"], "a < b"),
        Revision(thread.place, sent[1]["ts"], None),
        Revision(thread.place, own, None),
        Revision(thread.place, thread.ts, None),
    ]


async def test_forwards_and_tables_are_quoted(slack, bot, mina, thread):
    log = slack.space.add_file("ci.log", b"failed", "text/plain")
    forward = {"is_share": True, "author_name": "Noor", "text": "x &lt; y", "files": [log]}
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": "Name"}]}
    rows = [
        [{"type": "rich_text", "elements": [section]}, {"type": "raw_text", "text": "Count"}],
        [None, {"type": "raw_number", "value": 0}],
    ]
    table = {"blocks": [{"type": "table", "rows": rows}]}
    await mina.say(thread.channel, "", thread.ts, attachments=[forward, table])
    assert bot.messages[-1].quotes == (Quote("Noor", "x < y"), Quote("mina", "Name | Count\n | 0"))
    assert [attachment.name for attachment in bot.messages[-1].attachments] == ["ci.log"]


async def test_downloads(slack, adapter, bot, mina):
    await mina.mention("", files={"page.html": (b"<p>mine</p>", "text/html")})
    (attachment,) = bot.messages[-1].attachments
    assert await adapter.download(attachment, 100) == b"<p>mine</p>"
    with pytest.raises(Refusal, match="over the limit"):
        await adapter.download(attachment, 5)
    file = slack.space.files[attachment.source]
    file["_withheld"] = True
    with pytest.raises(Refusal, match="files:read"):
        await adapter.download(attachment, 100)
    file["url_private_download"] = file["url_private_download"].replace("127.0.0.1", "localhost")
    with pytest.raises(Refusal, match="not stored in Slack"):
        await adapter.download(attachment, 100)


async def test_a_slow_name_does_not_reorder_a_thread(slack, bot, mina, thread):
    slack.server.delay = 0.1
    await asyncio.gather(slack.person("noor").reply(thread, "one"), mina.reply(thread, "two"))
    assert bot.texts == ["start", "one", "two"]


async def test_a_message_survives_a_failed_name(slack, adapter, bot, mina):
    slack.server.fail("users.info", 500)
    await mina.direct_message("one")
    await mina.direct_message("two")
    assert [(m.author.key, m.author.name) for m in bot.messages] == [
        (mina.key, ""),
        (mina.key, "mina"),
    ]


async def test_the_thread_so_far(adapter, mina, thread):
    for n in range(20):
        await mina.reply(thread, f"reply {n}")
    await adapter.post(thread.place, Card(blocks=(Markdown("long " * 100 + "end"),)), "p1")
    _, last = await mina.reply(thread, "now you", mention=True)
    quotes = await adapter.fetch_thread(thread.place, last["ts"])
    assert quotes == [
        Quote("mina", "start"),
        *(Quote("mina", f"reply {n}") for n in range(20)),
        Quote("Threadhand", "long " * 100 + "end"),
    ]
