"""Questions about people and places that only a platform can answer.

One that gets no answer grants nothing. It is noted, so that nobody is refused because of it.
"""

import copy
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from core.access.people import (
    OPERATOR,
    Account,
    Person,
    accounts_of,
    get_account,
    identify,
    platforms_with_groups,
)
from core.config import Config
from core.delivery.patience import patiently
from core.delivery.places import CONSOLE, Place
from core.delivery.surface import DeliveryError, Platform, SlowDown, Unavailable
from core.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")
_unanswered: ContextVar[deque[DeliveryError] | None] = ContextVar("unanswered", default=None)


@contextmanager
def unanswered_questions() -> Iterator[deque[DeliveryError]]:
    """Holds the last passing failure of any question that is asked inside, however deep."""
    failures: deque[DeliveryError] = deque(maxlen=1)
    token = _unanswered.set(failures)
    try:
        yield failures
    finally:
        _unanswered.reset(token)


async def until_answered(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat the work until every question that it asks gets an answer."""

    async def attempt() -> T:
        with unanswered_questions() as unanswered:
            result = await work()
        if unanswered:
            raise unanswered[0]
        return result

    return await patiently(attempt)


class Directory:
    def __init__(self, config: Config, store: Store) -> None:
        self.platforms: dict[str, Platform] = {}
        self.failures: list[DeliveryError] | None = None
        self._config = config
        self._store = store
        self._with_groups = platforms_with_groups(config)

    def noting_failures(self) -> "Directory":
        """A copy for one job that has to tell a no from a question that got no answer."""
        noting = copy.copy(self)
        noting.failures = []
        return noting

    def note_failure(self, question: str, error: DeliveryError) -> None:
        log.warning("Could not check %s: %r", question, error)
        if self.failures is not None:
            self.failures.append(error)
        if isinstance(error, SlowDown | Unavailable) and (noted := _unanswered.get()) is not None:
            noted.append(error)

    @property
    def may_know_later(self) -> bool:
        return any(isinstance(error, SlowDown | Unavailable) for error in self.failures or ())

    async def fetch_person(self, account: Account) -> Person:
        groups: set[str] = set()
        for platform, account_id in self.accounts_on_platforms(identify(self._config, account).id):
            if platform.name in self._with_groups:
                try:
                    groups |= await platform.fetch_groups(account_id)
                except DeliveryError as error:
                    self.note_failure(f"the groups of {account.key}", error)
        return identify(self._config, account, groups)

    async def fetch_person_by_id(self, person_id: str) -> Person:
        """Someone who is not speaking now, with the rights that they have now."""
        keys = accounts_of(self._config, person_id) or [person_id]
        accounts = [await self._store.run(get_account, key) for key in keys]
        return await self.fetch_person(max(accounts, key=lambda account: bool(account.name)))

    def accounts_on_platforms(self, person_id: str) -> list[tuple[Platform, str]]:
        pairs = (key.partition(":")[::2] for key in accounts_of(self._config, person_id))
        return [(self.platforms[name], own) for name, own in pairs if name in self.platforms]

    async def fetch_can_read(self, person: Person, place: Place) -> bool:
        """The operator holds the store, so reads everything; members share the console."""
        if not person.role:
            return False
        if person.id == OPERATOR.key or place.platform == CONSOLE:
            return True
        for platform, account_id in self.accounts_on_platforms(person.id):
            try:
                if platform.name == place.platform and await platform.fetch_can_read(
                    account_id, place
                ):
                    return True
            except DeliveryError as error:
                self.note_failure(f"who reads {place.key}", error)
        return False

    def link_to(self, place: Place) -> str:
        platform = self.platforms.get(place.platform)
        return platform.link_to(place) if platform else ""
