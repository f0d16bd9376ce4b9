"""Metrics for Prometheus. No label names a person, a title or a conversation."""

import asyncio
import time
from collections import Counter as Tally
from collections.abc import Mapping
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from bot.framework.app import App
from core.conversations.lookups import count_by_status, count_queued_turns
from core.conversations.records import STATUS_LABELS
from core.conversations.turns import TURN_ENDED, Outcome, Turn
from core.delivery.showings import count_undrawn
from core.requests.rows import count_open
from core.store import Db

_TURN_SECONDS = (1, 5, 15, 60, 300, 900, 3600, 14_400)


class Metrics:
    def __init__(self, app: App) -> None:
        self._app = app
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"threadhand_{name}", meaning, labels, registry=registry)

        self._up = gauge("platform_up", "Whether it is connected.", "platform")
        self._full = gauge("disk_full", "Whether work waits for room on the store's disk.")
        self._conversations = gauge("conversations", "Conversations.", "status")
        self._processes = gauge("processes", "Processes that the bot has started.", "kind")
        self._undrawn = gauge("cards_waiting", "Cards waiting to be sent or edited.", "platform")
        self._tasks = gauge("async_tasks", "Tasks on the daemon's event loop.")
        self._queued = gauge("queued_turns", "Messages waiting for their turn.")
        self._requests = gauge("open_requests", "Requests waiting for a person.")
        self._oldest = gauge("oldest_request_seconds", "How long the oldest request has waited.")
        self._turns = Counter("threadhand_turns", "Ended turns.", ["outcome"], registry=registry)
        self._seconds = Histogram(
            "threadhand_turn_seconds", "Length of turns.", buckets=_TURN_SECONDS, registry=registry
        )
        for outcome in get_args(Outcome):
            self._turns.labels(outcome)
        app.store.listen(TURN_ENDED, self._count)

    async def fetch_text(self) -> bytes:
        app = self._app
        for name, platform in app.directory.platforms.items():
            self._up.labels(name).set(platform.connected)
        kinds = Tally[str](each.launch.kind for each in app.engine.services.supervisor.running)
        _set_each(self._processes, dict.fromkeys(("agent", "shell", "install"), 0) | kinds)
        self._tasks.set(len(asyncio.all_tasks()))
        self._full.set(app.store.is_full)
        if not app.store.is_full:  # The scrape would wait too.
            await app.store.run(self._read_store, time.time())
        return generate_latest(self._registry)

    def _read_store(self, db: Db, now: float) -> None:
        _set_each(self._conversations, dict.fromkeys(STATUS_LABELS, 0) | count_by_status(db))
        _set_each(self._undrawn, {name: count_undrawn(db, name) for name in self._app.outboxes})
        self._queued.set(count_queued_turns(db))
        count, since = count_open(db)
        self._requests.set(count)
        self._oldest.set(now - (since or now))

    def _count(self, turn: Turn) -> None:
        self._turns.labels(turn.outcome).inc()
        if turn.started_at and turn.ended_at:
            self._seconds.observe(turn.ended_at - turn.started_at)


def _set_each(gauge: Gauge, values: Mapping[str, int]) -> None:
    for label, value in values.items():
        gauge.labels(label).set(value)
