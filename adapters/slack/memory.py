"""Two small, bounded memories."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from core.delivery.surface import Unreachable

K = TypeVar("K")
V = TypeVar("V")


class Recent(dict[K, V]):
    """Holds what was put last."""

    def __init__(self, size: int) -> None:
        self._size = size

    def put(self, key: K, value: V) -> None:
        self.pop(key, None)
        self[key] = value
        if len(self) > self._size:
            del self[next(iter(self))]


class Cache(Generic[V]):
    """Answers that are good for `seconds`. Those who ask at once share one call."""

    def __init__(self, load: Callable[[str], Coroutine[Any, Any, V]], seconds: float) -> None:
        self._load = load
        self._seconds = seconds
        self._entries: Recent[str, tuple[float, asyncio.Task[V]]] = Recent(5_000)

    async def fetch(self, key: str) -> V:
        entry = self._entries.get(key)
        if entry is None or entry[0] < time.monotonic():
            entry = time.monotonic() + self._seconds, asyncio.create_task(self._load(key))
            entry[1].add_done_callback(lambda task: self._forget_failure(key, task))
            self._entries.put(key, entry)
        return await asyncio.shield(entry[1])

    def has(self, key: str) -> bool:
        return key in self._entries and self._entries[key][0] >= time.monotonic()

    def forget(self, key: str) -> None:
        self._entries.pop(key, None)

    def clear(self) -> None:
        self._entries.clear()

    def _forget_failure(self, key: str, task: asyncio.Task[V]) -> None:
        """That a channel is closed to the bot is an answer too, and is kept like one."""
        if task.cancelled() or not isinstance(task.exception(), Unreachable | None):
            self.forget(key)
