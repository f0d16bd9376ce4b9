"""The one way to start a conversation, in this process."""

import asyncio
import re
from dataclasses import replace

import pytest

from bot.daemon import _assemble
from bot.framework.calls import Call, Task
from bot.start.messages import start_task
from bot.start.work import Start, start_work
from core.access.people import OPERATOR, identify
from core.config import Config
from core.delivery.events import Message
from core.delivery.intake import Incoming
from core.delivery.masking import Masker
from core.delivery.notices import get_notice
from core.delivery.places import Place
from core.delivery.plain import card_text
from core.store import Db
from tests.support.daemon import ROOT, SCRIPTED_AGENT
from tests.support.repos import make_repo

CHANNEL = Place("slack", "C1")


class Chat:
    """In the outbox's place: each showing is one message."""

    def __init__(self):
        self.openers = {}

    async def message_of(self, showing):
        self.openers[showing.id] = showing.key.id
        return str(showing.id)


class Crash(Exception):
    pass


def crash(db, started):
    raise Crash


@pytest.fixture
def app(tmp_path):
    config = Config(
        data_dir=tmp_path,
        worktree_root=tmp_path / "worktrees",
        isolation="host",
        default_agent="scripted",
        agents={"scripted": {"command": SCRIPTED_AGENT}},
        repos={"shop": {"path": make_repo(tmp_path / "shop")}},
    )
    app = _assemble(config, Masker([]))
    app.outboxes["slack"] = Chat()
    yield app
    app.store.close()


def asking(app, place=CHANNEL, agent="scripted", **fields):
    person, task = identify(app.config, OPERATOR), Task("Fix the cart", {"agent": agent})
    return Start(person, place, task, may_race=True, **fields)


async def count(app, table):
    return await app.store.run(Db.value, f"SELECT count(*) FROM {table}")


@pytest.mark.parametrize(
    ("place", "agent", "conversations", "opened"),
    [
        (CHANNEL, "scripted", 1, 1),
        (CHANNEL, "scripted:3", 3, 3),
        (Place("slack", "C1", "free"), "scripted", 1, 0),
        (Place("slack", "C1", "free"), "scripted:3", 3, 2),
    ],
)
async def test_a_repeated_key_makes_nothing_twice(app, place, agent, conversations, opened):
    told = []
    start = asking(app, place, agent, key="hook:1", on_created=lambda db, one: told.append(one))
    with pytest.raises(Crash):
        await start_work(app, replace(start, on_created=crash))
    assert await count(app, "conversations") == 0

    first, again = await start_work(app, start), await start_work(app, start)

    assert first == again == told
    assert len({each.place for each in first}) == conversations
    assert await count(app, "conversations") == await count(app, "turns") == conversations
    assert len(app.outboxes["slack"].openers) == opened


async def test_starts_with_one_key_at_the_same_time_make_one_conversation(app):
    start = asking(app, key="hook:1")

    one, other = await asyncio.gather(start_work(app, start), start_work(app, start))

    assert one == other
    assert await count(app, "conversations") == len(app.outboxes["slack"].openers) == 1


async def test_a_repeat_with_another_title_rewords_the_same_opening_message(app):
    with pytest.raises(Crash):
        await start_work(app, asking(app, key="hook:1", on_created=crash))

    await start_work(app, asking(app, key="hook:1", title="Renamed meanwhile"))

    (notice_id,) = app.outboxes["slack"].openers.values()
    assert "Renamed meanwhile" in card_text(await app.store.run(get_notice, notice_id))


@pytest.mark.parametrize("keys", [(None, None), ("hook:1", "hook:2")])
async def test_other_starts_are_separate(app, keys):
    for key in keys:
        await start_work(app, asking(app, key=key))

    assert await count(app, "conversations") == len(app.outboxes["slack"].openers) == 2


async def test_a_message_takes_two_transactions_to_start(app, monkeypatch):
    """One reads the person's defaults, and the other makes the conversation."""
    start, transactions, run = asking(app), [], app.store.run
    message = Message("1", Place("slack", "C1", "1"), start.person.account, "", 0, addressed=True)
    call = Call(app, start.person, Incoming(app.store, message), None, "Fix the cart")

    def counted(work, *args):
        transactions.append(work)
        return run(work, *args)

    monkeypatch.setattr(app.store, "run", counted)

    assert await start_task(call) == message.place
    assert len(transactions) == 2


@pytest.mark.parametrize(
    ("making", "makers"),
    [
        (r"\bcreate_conversation\b", {"bot/start/work.py"}),
        (r"\binsert_conversation\b", {"core/starting/spares.py"}),
        (r'INTO conversations\b|insert\(\s*"conversations"', set()),
    ],
)
def test_nothing_else_makes_a_conversation(making, makers):
    sources = [file for top in ("bot", "adapters", "core") for file in (ROOT / top).rglob("*.py")]
    found = {str(file.relative_to(ROOT)) for file in sources if re.search(making, file.read_text())}

    assert found - {"core/conversations/creating.py"} == makers
