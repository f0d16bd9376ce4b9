"""Each subscriber acts on each turn's end, whatever happens to the process."""

import asyncio
import shutil
from contextlib import closing
from importlib.resources import files

import pytest

from core.conversations.turn_events import subscribe
from core.conversations.turns import Ending, Prompt, end_turn, queue_turn, start_next_turn
from core.store import Db, Store, migrate
from core.store.settings import Setting
from core.store.store import connect
from core.tasks import Tasks
from tests.support.seeding import seed


class Process:
    def __init__(self, path):
        self.path, self.store, self.tasks = path, Store(path), Tasks()

    async def crash(self):
        await self.tasks.close()
        self.store.close()
        self.store, self.tasks = Store(self.path), Tasks()

    async def listen(self, name="checks", then=None):
        """A queue of the turns that this subscriber is called with."""
        heard = asyncio.Queue()

        async def act(turn):
            heard.put_nowait(turn)
            if then:
                await then(turn)

        await subscribe(self.store, self.tasks, name, act)
        return heard

    async def play(self, text, conversation_id=None, outcome="done"):
        def play(db):
            own = conversation_id or seed(db, "Task")
            queue_turn(db, own, Prompt("slack:UMINA", "mina", text), 0)
            return end_turn(db, start_next_turn(db, own, 0), Ending(outcome), 0)

        return await self.store.run(play)

    async def until_no_event_is_left(self):
        async with asyncio.timeout(30):
            while await self.store.run(Db.value, "SELECT count(*) FROM turn_events"):
                pass


@pytest.fixture
async def process(tmp_path):
    process = Process(tmp_path / "threadhand.db")
    yield process
    await process.tasks.close()
    process.store.close()


async def next_text(heard):
    return (await asyncio.wait_for(heard.get(), 30)).text


async def hang(turn):
    await asyncio.Event().wait()


async def test_ends_are_replayed_after_a_crash_to_those_who_had_not_finished(process):
    slow, quick = await process.listen("checks", hang), await process.listen("races")
    first = await process.play("first")
    await process.play("second", first.conversation_id)
    assert [await next_text(each) for each in (slow, quick, quick)] == ["first", "first", "second"]

    await process.crash()
    slow, quick = await process.listen("checks"), await process.listen("races")

    await process.until_no_event_is_left()
    assert [await next_text(slow), await next_text(slow)] == ["first", "second"]
    assert slow.empty() and quick.empty()


async def test_an_end_that_nobody_was_there_to_hear_is_kept(process):
    await process.play("before it subscribed")
    await process.listen()
    await process.crash()
    await process.play("unheard")

    heard = await process.listen()

    await process.until_no_event_is_left()
    assert await next_text(heard) == "unheard" and heard.empty()


async def test_a_slow_call_holds_up_only_its_own_conversation(process):
    go_on = asyncio.Event()

    async def dawdle(turn):
        if turn.text == "slow":
            await go_on.wait()

    heard = await process.listen(then=dawdle)
    slow = await process.play("slow")
    await process.play("behind it", slow.conversation_id)
    await process.play("elsewhere")

    assert [await next_text(heard), await next_text(heard)] == ["slow", "elsewhere"]
    go_on.set()
    assert await next_text(heard) == "behind it"


async def test_a_call_that_fails_is_logged_and_not_made_again(process, caplog):
    async def fail(turn):
        raise ValueError(turn.text)

    heard = await process.listen(then=fail)
    first = await process.play("first")
    await process.play("second", first.conversation_id)

    await process.until_no_event_is_left()
    assert heard.qsize() == 2
    assert "ValueError: first" in caplog.text


async def test_a_turn_that_ends_again_during_the_call_is_heard_again(process):
    async def stop(turn):
        if turn.outcome == "waiting":
            await process.store.run(end_turn, turn, Ending("stopped"), 1)

    heard = await process.listen(then=stop)
    await process.play("ask me", outcome="waiting")

    await process.until_no_event_is_left()
    assert [heard.get_nowait().outcome for _ in range(heard.qsize())] == ["waiting", "stopped"]


MARK = 1_800_000_000.123456


@pytest.mark.parametrize(
    ("ended", "due"),
    [
        ({"long before": -60, "marked": 0, "since": 1}, {"since"}),
        ({"overtaken": -1, "marked": 0}, {"overtaken"}),
        ({"one": 0, "other": 0}, {"one", "other"}),
    ],
)
async def test_an_upgrade_keeps_the_ends_that_a_mark_had_not_passed(tmp_path, ended, due):
    later = shutil.ignore_patterns("0[2-9]*")
    shutil.copytree(files("core.store") / "migrations", tmp_path / "migrations", ignore=later)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migrate, "files", lambda package: tmp_path)
        with closing(connect(tmp_path / "old.db")) as db:
            Setting("checks").set(db, "turn ends", MARK)
            for text, seconds in ended.items():
                turn_id = queue_turn(db, seed(db, "Task"), Prompt("slack:UMINA", "mina", text), 0)
                db.update("turns", turn_id, state="ended", started_at=0, ended_at=MARK + seconds)

    process = Process(tmp_path / "old.db")
    heard = await process.listen()
    await process.until_no_event_is_left()

    assert sorted(heard.get_nowait().text for _ in range(heard.qsize())) == sorted(due)
    await process.tasks.close()
    process.store.close()
