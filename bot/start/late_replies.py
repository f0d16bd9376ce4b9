"""A message in the thread of a conversation that was deleted."""

from contextlib import suppress

from bot.framework.calls import Call, Task, say_in
from bot.start.options import parse_task
from bot.start.pending import hold
from core.delivery.cards import Card, Code, Text
from core.delivery.deleted_threads import WAS_DELETED, forget_deleted_thread
from core.delivery.notices import note_card
from core.delivery.places import CONSOLE
from core.errors import Refusal
from core.store import Db

_NOT_SENT = f"{WAS_DELETED} That message went to no agent."


async def answer_late_reply(call: Call) -> None:
    """In chat it is said once. The thread is then like any other, and people may talk on."""
    if call.place.platform == CONSOLE:
        # The composer refuses such a message, unless it was sent in the moment of deletion.
        await call.whisper(Card(blocks=(Text(_NOT_SENT), Code(call.text))))
        return
    task = Task(call.text)
    with suppress(Refusal):
        task = parse_task(call.text)

    def tell(db: Db) -> None:
        forget_deleted_thread(db, call.place)
        if task.text:
            hold(db, call.person, call.message, task, Refusal(_NOT_SENT), "Start a new one")
        else:
            say_in(db, call.place, note_card(_NOT_SENT))

    await call.incoming.commit(tell)
