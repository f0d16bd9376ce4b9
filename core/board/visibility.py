"""Which conversations a person may see, and which everyone in a place may see.

A conversation is as private as the place where it began. What cannot be checked is hidden.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from core.access.people import Account, Person
from core.conversations.records import Conversation
from core.delivery.directory import Directory
from core.delivery.places import CONSOLE, Place
from core.delivery.surface import DeliveryError, Unreachable
from core.store import Db, Store

log = logging.getLogger(__name__)
Viewer = Person | Place
"""A person, or everyone who can read a place."""
_AT_ONCE = 50


async def fetch_visible(
    store: Store, directory: Directory, viewer: Viewer, conversations: Sequence[Conversation]
) -> list[Conversation]:
    """Those of the conversations that the viewer may see now, in the same order."""
    audiences = await store.run(_audiences_of, conversations)
    readable = await fetch_readable(directory, viewer, audiences.values())
    return [found for found in conversations if audiences.get(found.id) in readable]


async def fetch_audiences(store: Store, directory: Directory, viewer: Viewer) -> frozenset[str]:
    """For queries: the viewer may see the conversations whose `audience` column is among these."""
    rows = await store.run(Db.all, "SELECT DISTINCT audience FROM conversations")
    return await fetch_readable(directory, viewer, (row[0] for row in rows))


async def fetch_readable(
    directory: Directory, viewer: Viewer, keys: Iterable[str]
) -> frozenset[str]:
    """Those of the places, given by their keys, that the viewer can read."""
    can_read: Callable[[Place], Awaitable[bool]] = (
        partial(directory.fetch_can_read, viewer)
        if isinstance(viewer, Person)
        else partial(_fetch_all_can_read, directory, viewer)
    )
    waiting, readable = set(keys), set()

    async def check() -> None:
        while waiting:
            if await can_read(Place.parse(key := waiting.pop())):
                readable.add(key)

    await asyncio.gather(*(check() for _ in range(min(len(waiting), _AT_ONCE))))
    return frozenset(readable)


async def _fetch_all_can_read(directory: Directory, here: Place, source: Place) -> bool:
    if source in (here, Place(here.platform, here.channel)):
        return True
    if not (platform := directory.platforms.get(here.platform)):
        return False
    alike = source.platform == here.platform
    try:
        whole_channel = alike and not (await platform.fetch_audience(source)).thread
        if whole_channel and (
            source.channel == here.channel
            or await platform.fetch_open_to(source.channel, here.channel)
        ):
            return True
        readers = await platform.fetch_readers(here)
        for reader in readers or ():
            if alike:
                allowed = await platform.fetch_can_read(reader, source)
            else:
                person = await directory.fetch_person(Account(platform.name, reader))
                allowed = await directory.fetch_can_read(person, source)
            if not allowed:
                return False
    except DeliveryError as error:
        directory.note_failure(f"who in {here.key} reads {source.key}", error)
        return False
    return bool(readers)


async def learn_audiences(store: Store, directory: Directory) -> None:
    """Note which threads are as open as their channels, so that one check serves for them all."""
    unknown = "known_audience IS NULL"
    for row in await store.run(Db.all, f"SELECT DISTINCT place FROM conversations WHERE {unknown}"):
        place = Place.parse(row[0])
        if place.platform == CONSOLE:
            audience = Place(CONSOLE, place.channel)
        elif platform := directory.platforms.get(place.platform):
            try:
                audience = await platform.fetch_audience(place)
            except Unreachable:
                audience = place
            except DeliveryError as error:
                log.info("Could not tell whether %s is private: %r", place.key, error)
                continue
        else:
            continue
        sql = f"UPDATE conversations SET known_audience = ? WHERE {unknown} AND place = ?"
        await store.run(Db.change, sql, audience.key, row[0])


def _audiences_of(db: Db, conversations: Sequence[Conversation]) -> dict[str, str]:
    sql = "SELECT audience FROM conversations WHERE id = ?"
    return {c.id: audience for c in conversations if (audience := db.value(sql, c.id))}
