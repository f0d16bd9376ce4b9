"""A thread keeps a conversation from elsewhere only while whoever took it up may see that."""

from core.access.people import Person
from core.delivery.directory import Directory
from core.delivery.notices import note_card, post_notice
from core.delivery.places import CONSOLE, Place
from core.delivery.threads import conversation_at, unbind_thread
from core.store import Db, Store

_LATELY = 14 * 86_400
"""A quieter conversation shows nothing new, and is looked at again when it wakes."""


def note_taken_up(db: Db, place: Place, conversation_id: str, person: Person) -> None:
    """The console needs no record: it asks about each of its readers itself."""
    if place.platform != CONSOLE:
        db.change("REPLACE INTO taken_up VALUES (?, ?, ?)", place.key, conversation_id, person.id)


async def let_go_of_unreadable(store: Store, directory: Directory, now: float) -> None:
    """This is not undone, so it takes a platform's clear no."""
    sql = (
        "SELECT t.*, c.place AS began FROM taken_up AS t"
        " CROSS JOIN conversations AS c ON c.id = conversation_id WHERE updated_at > ?"
    )
    for row in await store.run(Db.all, sql, now - _LATELY):
        began, asking = Place.parse(row["began"]), directory.noting_failures()
        platform = directory.platforms.get(began.platform)
        if platform and platform.connected:
            person = await asking.fetch_person_by_id(row["person"])
            if not await asking.fetch_can_read(person, began) and not asking.failures:
                await store.run(_let_go, Place.parse(row["place"]), row["conversation_id"], person)


def _let_go(db: Db, place: Place, conversation_id: str, person: Person) -> None:
    for table in ("taken_up", "showings"):
        sql = f"DELETE FROM {table} WHERE place = ? AND conversation_id = ?"
        db.change(sql, place.key, conversation_id)
    if conversation_at(db, place) == conversation_id:
        unbind_thread(db, place)
        text = (
            f"`{conversation_id}` no longer goes on here: {person.name} took it up,"
            " and cannot read where it began any more."
        )
        post_notice(db, place, note_card(text))
