"""Spending a platform's rate limits: the most urgent call first, and never all on progress."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

from core.delivery.places import Place
from core.delivery.showings import Priority
from core.delivery.surface import Operation, Rate

_MARGIN = 1.02
"""Calls do not arrive quite when they leave, so every period is taken as this much longer."""


class Meter:
    """One rate in one scope."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._period = rate.seconds * _MARGIN
        self._gap = self._period / rate.count
        self._spent: deque[float] = deque()
        self._full_at = 0.0
        self._progress_at = 0.0

    def wait(self, priority: Priority, growing: int, now: float) -> float:
        """Seconds until a call may go. `growing` cards will each need a last edit."""
        while self._spent and self._spent[0] <= now - self._period:
            self._spent.popleft()
        allowed = self._allowed(self._rate.count, priority, growing)
        at = self._spent[-allowed] + self._period if len(self._spent) >= allowed else 0.0
        if burst := self._rate.burst:
            at = max(at, self._full_at - (self._allowed(burst, priority, 0) - 1) * self._gap)
        if priority is Priority.PROGRESS:
            at = max(at, self._progress_at + self._period / allowed)
        return at - now

    def _allowed(self, count: int, priority: Priority, growing: int) -> int:
        tenth = max(1, count // 10)
        owed = min(growing, count // 2) if self._rate.per == "platform" else 0
        reserve = (0, tenth, tenth + owed, 2 * tenth + owed)[priority]
        return max(1, count - reserve)

    def spend(self, priority: Priority, now: float) -> None:
        self._spent.append(now)
        self._full_at = max(self._full_at, now) + self._gap
        if priority is Priority.PROGRESS:
            self._progress_at = now

    def is_idle(self, now: float) -> bool:
        return not self._spent or self._spent[-1] <= now - self._period


@dataclass(eq=False)
class Claim:
    call: Operation
    place: Place
    priority: Priority
    granted: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Budget:
    def __init__(self, rates: tuple[Rate, ...]) -> None:
        self.growing = 0
        self._rates = rates
        self._meters: dict[tuple[Rate, str], Meter] = {}
        self._paused: dict[tuple[Operation, str], float] = {}
        self._claims: list[Claim] = []
        self._timer: asyncio.TimerHandle | None = None
        self._swept_at = 0.0

    def claim(self, call: Operation, place: Place, priority: Priority) -> Claim:
        """Join the queue. Among equals, whoever has waited longest goes first."""
        claim = Claim(call, place, priority)
        self._claims.append(claim)
        self._grant()
        return claim

    def hurry(self, claim: Claim, priority: Priority) -> None:
        if priority < claim.priority:
            claim.priority = priority
            self._grant()

    def pause(self, call: Operation, place: Place, seconds: float) -> None:
        """The platform said to wait. That holds for the narrowest scope that the call has."""
        self._paused[self._pause_key(call, place)] = time.monotonic() + seconds

    def _pause_key(self, call: Operation, place: Place) -> tuple[Operation, str]:
        scopes = (_scope(rate, place) for rate in self._rates if call in rate.calls)
        return call, max(scopes, key=len, default="")

    def _meters_of(self, claim: Claim) -> list[Meter]:
        keys = [(r, _scope(r, claim.place)) for r in self._rates if claim.call in r.calls]
        for key in keys:
            if key not in self._meters:
                self._meters[key] = Meter(key[0])
        return [self._meters[key] for key in keys]

    def _grant(self) -> None:
        now = time.monotonic()
        if now > self._swept_at + 60:
            self._meters = {key: m for key, m in self._meters.items() if not m.is_idle(now)}
            self._paused = {key: until for key, until in self._paused.items() if until > now}
            self._swept_at = now
        waits = []
        for claim in sorted(self._claims, key=lambda claim: claim.priority):
            if claim.granted.done():
                continue
            meters = self._meters_of(claim)
            paused = self._paused.get(self._pause_key(claim.call, claim.place), 0.0) - now
            wait = max([paused, *(m.wait(claim.priority, self.growing, now) for m in meters)])
            if wait > 0:
                waits.append(wait)
                continue
            for meter in meters:
                meter.spend(claim.priority, now)
            claim.granted.set_result(None)
        self._claims = [claim for claim in self._claims if not claim.granted.done()]
        if self._timer:
            self._timer.cancel()
        if waits:
            # The reserve shrinks as cards finish, so look again even before the wait is over.
            self._timer = asyncio.get_running_loop().call_later(min(*waits, 1.0), self._grant)


def _scope(rate: Rate, place: Place) -> str:
    return {"platform": "", "channel": place.channel, "thread": place.key}[rate.per]
