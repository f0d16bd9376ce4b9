"""The limit on live agents. Work queues for a slot, and resting agents give theirs up."""

import asyncio
from collections.abc import Callable
from typing import Protocol

_TURNS_IN_A_ROW = 3
"""How many a tenant may run while others wait for a slot."""


class Tenant(Protocol):
    def rest_rank(self) -> tuple[int, float] | None:
        """The lowest is asked to leave first. None: it is at work, however quiet."""

    def wake(self) -> None:
        """Ask the tenant to leave. The request stands until it leaves or goes back to work."""


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._tenants: set[Tenant] = set()
        self._waiting: dict[Tenant, tuple[asyncio.Future[None], Callable[[int], object]]] = {}
        self._positions: dict[Tenant, int] = {}
        self._leaving: set[Tenant] = set()
        self._streaks: dict[Tenant, int] = {}

    @property
    def has_room(self) -> bool:
        return len(self._tenants) + len(self._waiting) < self._size

    def is_asked_to_leave(self, tenant: Tenant) -> bool:
        return tenant in self._leaving

    def count_turn(self, tenant: Tenant) -> bool:
        """Call after a turn. True: it has had its share, and should go to the back of the queue."""
        others_wait = len(self._waiting) > len(self._leaving - {tenant})
        self._streaks[tenant] = self._streaks.get(tenant, 0) + 1 if others_wait else 0
        return self._streaks[tenant] >= _TURNS_IN_A_ROW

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
        self._streaks.pop(tenant, None)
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
            tenant.wake()
        for position, (tenant, (_, tell)) in enumerate(self._waiting.items(), start=1):
            told = self._positions.get(tenant)
            # Far back it is told in steps of a tenth, or each start would redraw every header.
            if position > len(self._leaving) and (not told or position <= told * 0.9):
                self._positions[tenant] = position
                tell(position)
