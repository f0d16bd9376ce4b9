"""The limit on live agents. Work queues for a slot, and resting agents give theirs up."""

import asyncio
from collections.abc import Callable
from typing import Protocol


class Tenant(Protocol):
    def rest_rank(self) -> tuple[int, float] | None:
        """The lowest is asked to leave first. None: it is at work, however quiet."""

    def ask_to_leave(self) -> None: ...


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._tenants: set[Tenant] = set()
        self._waiting: dict[Tenant, tuple[asyncio.Future[None], Callable[[int], object]]] = {}
        self._positions: dict[Tenant, int] = {}
        self._leaving: set[Tenant] = set()

    @property
    def has_room(self) -> bool:
        return len(self._tenants) + len(self._waiting) < self._size

    @property
    def is_contended(self) -> bool:
        """Whether work waits that no resting agent is making room for."""
        return len(self._waiting) > len(self._leaving)

    async def enter(self, tenant: Tenant, on_position: Callable[[int], object]) -> None:
        """First come, first served. `on_position` hears the place in the queue as it changes."""
        admitted = asyncio.get_running_loop().create_future()
        self._waiting[tenant] = (admitted, on_position)
        self.review()
        try:
            await admitted
        except asyncio.CancelledError:
            self.leave(tenant)
            raise

    def leave(self, tenant: Tenant) -> None:
        self._waiting.pop(tenant, None)
        self._positions.pop(tenant, None)
        self._tenants.discard(tenant)
        self._leaving.discard(tenant)
        self.review()

    def review(self) -> None:
        """Call when a tenant starts or stops resting."""
        for tenant in list(self._waiting)[: self._size - len(self._tenants)]:
            admitted, _ = self._waiting.pop(tenant)
            if not admitted.done():
                self._tenants.add(tenant)
                admitted.set_result(None)
        ranks = {tenant: rank for tenant in self._tenants if (rank := tenant.rest_rank())}
        self._leaving &= ranks.keys()
        resting = sorted(ranks.keys() - self._leaving, key=ranks.__getitem__)
        for tenant in resting[: max(0, len(self._waiting) - len(self._leaving))]:
            self._leaving.add(tenant)
            tenant.ask_to_leave()
        for position, (tenant, (_, tell)) in enumerate(self._waiting.items(), start=1):
            told = self._positions.get(tenant)
            # Far back it is told in steps of a tenth, or each start would redraw every header.
            if position > len(self._leaving) and (not told or position <= told * 0.9):
                self._positions[tenant] = position
                tell(position)
