"""A platform's own time. It dates the messages, and this machine's clock may disagree with it."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime


class PlatformClock:
    """Follows the `Date` of HTTP responses, so it is up to a second behind."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def follow(self, headers: Mapping[str, str]) -> None:
        with suppress(KeyError, ValueError):
            self._offset = parsedate_to_datetime(headers["Date"]).timestamp() - time.monotonic()

    def now(self) -> float:
        return time.monotonic() + self._offset
