"""Telling open pages what has changed."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from core.delivery.cards import Card
from core.delivery.places import Place
from core.delivery.showings import Showing

WHISPER_SECONDS = 120
"""How long a private card waits for its page to connect."""


@dataclass(eq=False)
class Watcher:
    """One open page, and what it has not been sent yet."""

    place: Place | None
    account_key: str | None
    is_open: Callable[[], bool]
    """A closed page is noticed only at the next write, and must not swallow a whisper."""
    marked: dict[int, Showing] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    """Ids of conversations."""
    whispers: list["Whisper"] = field(default_factory=list)
    woken: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(frozen=True, eq=False)
class Whisper:
    place: Place
    account_key: str
    card: Card
    view: str
    until: float

    def is_for(self, watcher: Watcher) -> bool:
        same = (watcher.place, watcher.account_key) == (self.place, self.account_key)
        return same and watcher.is_open()


class Hub:
    def __init__(self) -> None:
        self.closed = False
        self._watchers: set[Watcher] = set()
        self._held: deque[Whisper] = deque(maxlen=200)

    @contextmanager
    def watch(self, watcher: Watcher) -> Iterator[None]:
        for whisper in [held for held in self._held if held.is_for(watcher)]:
            self._held.remove(whisper)
            if whisper.until > time.monotonic():
                watcher.whispers.append(whisper)
        self._watchers.add(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def mark(self, showing: Showing) -> None:
        for watcher in self._watchers:
            if watcher.place == showing.place:
                watcher.marked[showing.id] = showing
                watcher.woken.set()

    def note_change(self, conversation_id: str) -> None:
        for watcher in self._watchers:
            watcher.changed.add(conversation_id)
            watcher.woken.set()

    def whisper(self, place: Place, account_key: str, card: Card, view: str = "") -> None:
        whisper = Whisper(place, account_key, card, view, time.monotonic() + WHISPER_SECONDS)
        watchers = [watcher for watcher in self._watchers if whisper.is_for(watcher)]
        for watcher in watchers:
            watcher.whispers.append(whisper)
            watcher.woken.set()
        if not watchers:
            self._held.append(whisper)

    def close(self) -> None:
        self.closed = True
        for watcher in self._watchers:
            watcher.woken.set()
