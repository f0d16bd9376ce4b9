"""A cache of Slack's answers."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from cachetools import TTLCache

from core.delivery.surface import Unreachable

V = TypeVar("V")


class Cache(Generic[V]):
    """Answers that are good for `seconds`. Those who ask at once share one call."""

    def __init__(self, load: Callable[[str], Coroutine[Any, Any, V]], seconds: float) -> None:
        self._load = load
        self._entries = TTLCache[str, asyncio.Task[V]](5_000, ttl=seconds)

    async def fetch(self, key: str) -> V:
        if (loading := self._entries.get(key)) is None:
            loading = self._entries[key] = asyncio.create_task(self._load(key))
            loading.add_done_callback(lambda task: self._forget_failure(key, task))
        return await asyncio.shield(loading)

    def has(self, key: str) -> bool:
        return key in self._entries

    def forget(self, key: str) -> None:
        self._entries.pop(key, None)

    def clear(self) -> None:
        self._entries.clear()

    def _forget_failure(self, key: str, task: asyncio.Task[V]) -> None:
        """Drop a failed call, unless it found a channel closed to the bot: that is an answer."""
        if task.cancelled() or not isinstance(task.exception(), Unreachable | None):
            self.forget(key)
