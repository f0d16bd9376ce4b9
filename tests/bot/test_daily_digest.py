"""The daily digest and the scheduler, in this process, on a clock that the test moves."""

import asyncio
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import AsyncMock
from zoneinfo import ZoneInfo

import pytest

from bot.features.inbox import sending
from bot.features.inbox.cards import listing_card
from bot.features.inbox.digest import read_choices
from bot.features.inbox.sending import send_daily
from bot.framework import scheduler
from core.access.people import OPERATOR, Account, identify, remember_account
from core.agenda import schedules
from core.agenda.days import digests_due
from core.agenda.gathering import Gatherer
from core.agenda.listings import latest_daily
from core.agenda.when import parse_when
from core.config import Config
from core.conversations.creating import StartSpec, create_conversation
from core.delivery.directory import Directory
from core.delivery.places import Place, console_thread
from core.delivery.plain import card_text
from core.delivery.surface import Unavailable
from core.requests.rows import NewRequest, open_request
from core.store import Db, Store
from core.tasks import Tasks


class World:
    def __init__(self, folder, zone="Europe/Berlin", **digest):
        self.folder, self.zone = folder, ZoneInfo(zone)
        self.config = Config(data_dir=folder, digest={"timezone": zone} | digest)
        self.person = identify(self.config, OPERATOR)
        self.store = None
        self.restart()

    def restart(self):
        if self.store:
            self.store.close()
        self.store = Store(self.folder / "threadhand.db")
        self.directory = Directory(self.config, self.store)

    def at(self, local):
        return datetime.fromisoformat(local).replace(tzinfo=self.zone).timestamp()

    async def ask(self, count=1, place=None):
        plan_request = NewRequest("plan", "A plan", {"plan": "Do it.", "movable": False})

        def ask(db):
            spec, at = StartSpec("shop", "demo", "host"), place or console_thread("one")
            asker = create_conversation(db, self.config, spec, self.person, at, "Task", 0)
            for _ in range(count):
                open_request(db, asker, None, plan_request, 0)

        await self.store.run(ask)

    async def live(self, start, end):
        for now in range(int(self.at(start)), int(self.at(end)) + 1, 1800):
            for due in await self.store.run(digests_due, self.config, now):
                await asyncio.gather(send_daily(self, due, now), send_daily(self, due, now))

    async def digests(self):
        rows = await self.store.run(Db.all, "SELECT created_at FROM listings ORDER BY id")
        return [f"{datetime.fromtimestamp(row[0], self.zone):%d %H:%M}" for row in rows]


@pytest.fixture
def make_world(tmp_path):
    worlds = []
    yield lambda **settings: worlds.append(World(tmp_path, **settings)) or worlds[-1]
    worlds[0].store.close()


@pytest.mark.parametrize(
    ("zone", "at", "start", "end", "expected"),
    [
        ("Europe/Berlin", "9", "03-27", "03-30", ["27 09:00", "28 09:00", "29 09:00"]),
        ("Europe/Berlin", "2.30", "03-27", "03-30", ["27 02:30", "28 03:30", "29 02:30"]),
        ("Europe/Berlin", "2.30", "10-30", "11-02", ["30 02:30", "31 02:30", "01 02:30"]),
        ("America/Santiago", "23.30", "04-02", "04-05", ["02 23:30", "03 23:30", "04 23:30"]),
    ],
)
async def test_once_a_day_across_clock_changes(make_world, zone, at, start, end, expected):
    world = make_world(zone=zone, at=at)
    await world.ask()
    await world.live(f"2027-{start}", f"2027-{end}")
    assert await world.digests() == expected


async def test_once_a_day_across_restarts_and_downtime(make_world):
    world = make_world(days="mon-fri")
    await world.live("2027-01-01 08:00", "2027-01-01 10:00")  # Nothing to tell yet.
    await world.ask()
    await world.live("2027-01-01 10:00", "2027-01-04 08:30")
    # Stopped after finding it due, and again just after sending it.
    assert await world.store.run(digests_due, world.config, world.at("2027-01-04 09:00"))
    for _ in range(2):
        world.restart()
        await world.live("2027-01-04 09:00", "2027-01-04 09:00")
    # Down for two days: back in the afternoon, back on a day off, and back at night.
    for start, end in (
        ("06 14:00", "06 20:00"),
        ("09 03:00", "11 10:00"),
        ("13 03:00", "13 23:30"),
    ):
        world.restart()
        await world.live(f"2027-01-{start}", f"2027-01-{end}")
    assert await world.digests() == ["04 09:00", "06 14:00", "09 09:00", "11 09:00", "13 09:00"]


async def test_a_digest_waits_for_a_platform_that_is_down(make_world, monkeypatch):
    monkeypatch.setattr(sending, "RETRY_SECONDS", 0)
    world, mina = make_world(), Account("slack", "U1", "mina")
    only_mina = {"web": {"enabled": False}, "access": {"members": [mina.key]}}
    world.config = Config(data_dir=world.folder, digest=world.config.digest, **only_mina)
    world.restart()
    world.person = identify(world.config, mina)
    world.directory.platforms["slack"] = slack = SimpleNamespace(
        name="slack",
        connected=True,
        link_to=lambda place: "",
        fetch_can_read=AsyncMock(side_effect=Unavailable()),
        fetch_direct_place=AsyncMock(return_value=Place("slack", "D1")),
    )
    await world.store.run(remember_account, mina)
    await world.ask(place=Place("slack", "C1", "1.0"))

    async def latest():
        listing = await world.store.run(latest_daily, mina.key)
        return card_text(await world.store.run(listing_card, world.config, listing))

    await world.live("2027-01-04 08:00", "2027-01-05 09:00")
    assert "may be missing" in await latest() and "Task" not in await latest()
    slack.fetch_can_read = AsyncMock(return_value=True)
    await world.live("2027-01-05 09:30", "2027-01-05 12:00")
    assert "may be missing" not in await latest() and "Task" in await latest()
    assert await world.digests() == ["04 10:00", "05 09:30"]


async def test_someone_since_removed_gets_no_digest(make_world):
    world, mina = make_world(), Account("slack", "U1", "mina")
    world.person = identify(world.config, mina)
    await world.store.run(remember_account, mina)
    await world.ask()
    await world.live("2027-01-04 08:00", "2027-01-04 12:00")
    assert await world.store.run(latest_daily, OPERATOR.key)
    assert await world.store.run(latest_daily, mina.key) is None


async def test_a_long_inbox_pages(make_world):
    world = make_world()
    await world.ask(20)
    gatherer = Gatherer(world.config, world.store, world.directory, world.person)
    pages = [await gatherer.inbox(0)]
    while pages[-1].more:
        pages.append(await gatherer.inbox(0, after=pages[-1].requests[-1]))
    assert [page.more for page in pages] == [12, 4, 0]
    assert [each for page in pages for each in page.requests] == list(range(1, 21))


async def test_a_weekly_run_that_ends_as_the_scheduler_looks_runs_once(make_world, monkeypatch):
    world = make_world()
    world.tasks, world.started = Tasks(), asyncio.Event()
    when, task = parse_when("0 9 * * mon tidy", world.zone, world.at("2027-01-03"))
    adding = (world.person, console_thread(""), task, when)
    await world.store.run(schedules.add_schedule, *adding)
    monkeypatch.setattr(scheduler, "time", SimpleNamespace(time=lambda: when.first))
    monkeypatch.setattr(scheduler, "TICK_SECONDS", 0.001)
    looks, runs, real_run = asyncio.Queue(), [], world.store.run
    may_end, ended = asyncio.Event(), asyncio.Event()

    async def run(_, due, now):
        runs.append(due)
        await may_end.wait()
        await real_run(schedules.spend_slot, due, "started", now)
        ended.set()

    async def look(*args):
        found = await real_run(*args)
        if runs:  # The run ends between this query and the use of its answer.
            may_end.set()
            await ended.wait()
        looks.put_nowait(found)
        return found

    monkeypatch.setattr(world.store, "run", look)
    world.started.set()
    scheduler.keep_time(
        world, lambda db, now: {str(s.id): s for s in schedules.schedules_due(db, now)}, run
    )
    while await looks.get():
        pass
    await world.tasks.close()

    assert len(runs) == 1
    assert await real_run(schedules.spend_slot, runs[0], "started", when.first) is None
    assert (await real_run(schedules.get_schedule, 1)).next_at == world.at("2027-01-11 09:00")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("9", {"on": True, "at": "09:00"}),
        ("mon - fri 9.30 pm", {"on": True, "at": "21:30", "days": [0, 1, 2, 3, 4]}),
        ("new york weekends", {"on": True, "days": [5, 6], "zone": "America/New_York"}),
        ("asia/tokyo", {"zone": "Asia/Tokyo"}),
        ("quiet hours off", {"quiet": "off"}),
        ("25:00", "9am"),
        ("9.5", "9am"),
        ("9 utc+2", "Europe/Berlin"),
        ("quiet", "22:00-08:00"),
    ],
)
def test_what_follows_the_digest_command(typed, expected):
    if isinstance(expected, dict):
        assert read_choices(typed) == expected
    else:
        with pytest.raises(ValueError, match=expected):
            read_choices(typed)
