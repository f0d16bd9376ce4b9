"""Discord's rate limits, on a clock that a test can speed up or move on."""

import time

GLOBAL = (50, 1)
BUCKETS = {
    "post": (5, 5),
    "edit": (5, 5),
    "delete": (5, 5),
    "history": (5, 5),
}
"""Calls in so many seconds, for each channel or thread."""
OTHER = (50, 1)
RENAMES, OLD_EDITS = (2, 600), (3, 6)


class Clock:
    def __init__(self, speed=1):
        self.speed = speed
        self._skipped = 0.0

    def advance(self, seconds):
        self._skipped += seconds

    def for_rates(self):
        return time.monotonic() * self.speed + self._skipped

    def for_ages(self):
        """Deadlines and lifetimes do not run fast, as the bot's own work does not."""
        return time.monotonic() + self._skipped


class Limited(Exception):
    def __init__(self, seconds, scope="user", code=0, headers=None):
        self.body = {"message": "You are being rate limited.", "retry_after": seconds}
        self.body |= {"global": scope == "global"} | ({"code": code} if code else {})
        self.headers = {"Retry-After": str(int(seconds) + 1), "X-RateLimit-Scope": scope}
        self.headers |= {"X-RateLimit-Global": "true"} if scope == "global" else headers or {}


class Rates:
    def __init__(self, clock):
        self.clock = clock
        self.on = True
        self._windows = {}

    def spend(self, name, scope, limit, kind="user", code=0):
        """Returns the response's headers."""
        count, seconds = limit
        now = self.clock.for_rates()
        ends, used = self._windows.get((name, scope), (now, 0))
        if ends <= now or not self.on:
            ends, used = now + seconds, 0
        self._windows[name, scope] = (ends, used + 1)
        wait = round((ends - now) / self.clock.speed + 0.0005, 3)
        headers = {
            "X-RateLimit-Limit": str(count),
            "X-RateLimit-Remaining": str(max(0, count - used - 1)),
            "X-RateLimit-Reset": f"{time.time() + wait:.3f}",
            "X-RateLimit-Reset-After": str(wait),
            "X-RateLimit-Bucket": name,
        }
        if used >= count:
            # The caps on renames and on old messages do not show in the bucket's headers.
            raise Limited(wait, kind, code, headers if name in BUCKETS else None)
        return headers
