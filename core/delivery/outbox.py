"""Keeping a platform's messages equal to the store.

Each card that needs drawing has a task, which draws the newest state whenever the budget lets it
send. New messages enter a place in the order of their cards; edits need no order.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from core.delivery.budget import Budget, Claim
from core.delivery.cards import Card
from core.delivery.fitting import fit
from core.delivery.places import Place
from core.delivery.posts import Post, Send, get_posts, mark_drawn, plan_sends, showings_due
from core.delivery.sending import perform, simplified
from core.delivery.showings import MARKED, Draw, Priority, Showing
from core.delivery.surface import Rejected, SlowDown, Surface, Unavailable, Unreachable
from core.delivery.withholding import WITHHELD, Withholding
from core.store import Db, Signal, Store
from core.tasks import Tasks, wait_for_event

log = logging.getLogger(__name__)
UNDELIVERED = Signal[Showing]("undelivered")
"""Signalled with a `Showing` that its place would not take."""
_LONGEST_BACKOFF = 30.0
_SETTLING_SECONDS = 0.15
_RECHECK_SECONDS = 2.0


@dataclass(eq=False)
class _Job:
    showing: Showing
    priority: Priority
    marks: dict[Priority, int] = field(default_factory=dict)
    """The newest version that was asked for with each priority."""
    claim: Claim | None = None
    simplify: bool = False
    growing: bool = False
    in_place: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while the card is known to need no new message, so later cards may be posted."""
    hurried: asyncio.Event = field(default_factory=asyncio.Event)
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Outbox:
    def __init__(self, store: Store, surface: Surface, draw: Draw) -> None:
        self.withholding = Withholding(surface)
        self._store = store
        self._surface = surface
        self._draw = draw
        self._budget = Budget(surface.limits.rates)
        self._jobs: defaultdict[Place, dict[int, _Job]] = defaultdict(dict)
        self._tasks = Tasks()
        self._stop_listening: Callable[[], None] = lambda: None

    async def start(self) -> None:
        self._stop_listening = self._store.listen(MARKED, self._mark)
        for showing in await self._store.run(showings_due, self._surface.name):
            self._mark(showing)
        self._tasks.spawn(self._release_withheld())

    @property
    def backlog(self) -> int:
        return sum(len(jobs) for jobs in self._jobs.values())

    async def close(self, patience: float = 2.0) -> None:
        """Give what is urgent a moment to go out. The rest is drawn at the next start."""
        jobs = [job for jobs in self._jobs.values() for job in jobs.values()]
        urgent = [job.done.wait() for job in jobs if job.priority < Priority.PROGRESS]
        if urgent:
            await asyncio.wait([self._tasks.spawn(wait) for wait in urgent], timeout=patience)
        self._stop_listening()
        await self._tasks.close()

    async def message_of(self, showing: Showing) -> str | None:
        """Wait until the card is drawn, and give its first message's id; None if it failed."""
        self._mark(showing)
        await self._jobs[showing.place][showing.id].done.wait()
        first = (await self._store.run(get_posts, showing.id)).get("page 0")
        return first.message_id if first else None

    async def _release_withheld(self) -> None:
        withholding, name = self.withholding, self._surface.name
        while True:
            await asyncio.sleep(_RECHECK_SECONDS)
            for channel in list(withholding.channels):
                if not await withholding.fetch_has_outsiders(Place(name, channel)):
                    due = await self._store.run(showings_due, name)
                    withholding.channels.remove(channel)
                    for showing in due:
                        if showing.place.channel == channel:
                            self._mark(showing)

    def _mark(self, showing: Showing) -> None:
        if showing.place.platform != self._surface.name:
            return
        job = self._jobs[showing.place].get(showing.id)
        if job is None:
            job = self._jobs[showing.place][showing.id] = _Job(showing, showing.priority)
            self._tasks.spawn(self._run(job))
            return
        job.marks[showing.priority] = max(showing.version, job.marks.get(showing.priority, 0))
        if showing.version > job.showing.version:
            job.showing = showing
        if showing.priority < Priority.PROGRESS:
            job.in_place.clear()
            job.hurried.set()
            self._hurry(job, showing.priority)

    def _hurry(self, job: _Job, priority: Priority) -> None:
        job.priority = min(job.priority, priority)
        if job.claim:
            self._budget.hurry(job.claim, priority)

    async def _run(self, job: _Job) -> None:
        backoff = 0.25
        try:
            if job.showing.is_drawn and job.priority > Priority.ANSWER:
                await self._let_news_settle(job)
            while True:
                showing = job.showing
                try:
                    if self.withholding.holds(showing) or not await self._bring_up_to_date(job):
                        await self._store.signal(WITHHELD, showing)
                        if self.withholding.holds(showing):
                            return
                    elif job.showing.version <= showing.version:
                        return
                    backoff = 0.25
                except Exception as error:
                    trace = not isinstance(error, Unavailable)
                    log.warning("Will retry %s: %r", showing.key, error, exc_info=trace)
                    if trace:
                        job.in_place.set()
                    await asyncio.sleep(backoff)
                    backoff = min(backoff * 2, _LONGEST_BACKOFF)
        finally:
            self._set_growing(job, False)
            jobs = self._jobs[job.showing.place]
            del jobs[job.showing.id]
            if not jobs:
                del self._jobs[job.showing.place]
            job.in_place.set()
            job.done.set()

    async def _let_news_settle(self, job: _Job) -> None:
        """A small change waits a moment: more often follow it, and what matters goes first."""
        job.in_place.set()
        await wait_for_event(job.hurried, _SETTLING_SECONDS)

    async def _bring_up_to_date(self, job: _Job) -> bool:
        """Send until the messages match a state at least as new as this one. False: withheld."""
        granted: Claim | None = None
        while True:
            job.hurried.clear()
            showing = job.showing
            sends = await self._plan(job)
            if not sends:
                break
            send = sends[0]
            if granted is None or granted.call != send.call:
                granted, waited = await self._wait_for_turn(job, send)
                if waited:
                    continue
            granted = None
            if await self.withholding.fetch_holds(showing):
                return False
            try:
                await perform(self._store, self._surface, showing, send)
            except SlowDown as limit:
                self._budget.pause(send.call, showing.place, limit.seconds)
                continue
            except (Rejected, Unreachable) as error:
                log.warning("%s refused %s: %r", showing.place.key, showing.key, error)
                if isinstance(error, Rejected) and not job.simplify:
                    job.simplify = True
                    continue
                await self._store.signal(UNDELIVERED, showing)
                break
            if len(sends) == 1 and send.call != "find" and (job.growing or send.call != "edit"):
                break
        await self._store.run(mark_drawn, showing)
        # Urgency ends with the version that had it, or a first post would make later edits urgent.
        owed = (priority for priority, version in job.marks.items() if version > showing.version)
        job.priority = min(owed, default=Priority.PROGRESS)
        if job.priority is Priority.PROGRESS:
            job.hurried.clear()
            job.in_place.set()
            if job.growing:
                await wait_for_event(job.hurried, self._surface.limits.progress_seconds)
        return True

    async def _plan(self, job: _Job) -> list[Send]:
        card, posts = await self._store.run(self._read, job.showing)
        self._set_growing(job, bool(card and card.live))
        if card and job.simplify:
            card = simplified(card)
        if card is None:
            return plan_sends([], posts)
        size = sum(len(getattr(block, "text", "")) + 100 for block in card.blocks)
        if size > self._surface.limits.text:
            return plan_sends(await asyncio.to_thread(fit, card, self._surface), posts)
        return plan_sends(fit(card, self._surface), posts)

    def _read(self, db: Db, showing: Showing) -> tuple[Card | None, dict[str, Post]]:
        return self._draw(db, showing.key), get_posts(db, showing.id)

    def _set_growing(self, job: _Job, growing: bool) -> None:
        self._budget.growing += growing - job.growing
        job.growing = growing

    async def _wait_for_turn(self, job: _Job, send: Send) -> tuple[Claim | None, bool]:
        """Returns the granted claim, if any, and whether the card may have changed meanwhile."""
        showing = job.showing
        adds_message = send.call in ("post", "upload", "find")
        if adds_message:
            job.in_place.clear()
            job.priority = min(job.priority, Priority.ANSWER)
            while earlier := self._unplaced_before(job):
                for other in earlier:
                    if other.claim and other.claim.call != "edit":
                        self._hurry(other, job.priority)
                await earlier[0].in_place.wait()
        elif not job.hurried.is_set():
            job.in_place.set()
        claim = job.claim = self._budget.claim(send.call, showing.place, job.priority)
        try:
            while not claim.granted.done():
                hurried = self._tasks.spawn(job.hurried.wait())
                either: list[asyncio.Future[Any]] = [claim.granted, hurried]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                hurried.cancel()
                if not claim.granted.done():
                    # Later cards wait to learn whether this one now needs another message.
                    job.hurried.clear()
                    sends = await self._plan(job)
                    if not claim.granted.done() and (not sends or sends[0].call != send.call):
                        return None, True
                    if not adds_message:
                        job.in_place.set()
        finally:
            claim.granted.cancel()
            job.claim = None
        return claim, job.showing is not showing

    def _unplaced_before(self, job: _Job) -> list[_Job]:
        jobs = self._jobs[job.showing.place].values()
        return [j for j in jobs if j.showing.id < job.showing.id and not j.in_place.is_set()]
