"""The order in which the outbox posts."""

import time

import pytest

from core.delivery.notices import get_notice, note_card, post_notice
from core.delivery.outbox import Outbox
from core.delivery.places import Place
from core.delivery.plain import card_text
from core.delivery.surface import Limits, SlowDown, Unavailable, Unreachable
from core.store import Store
from tests.support.chat import eventually

HERE, ELSEWHERE = Place("chat", "general", "1"), Place("chat", "general", "2")


class Recorder:
    """A platform that takes every post, but for those whose text is a key of `failures`."""

    name = "chat"
    limits = Limits(text=2000, buttons=5, menu=5, messages=5, file_bytes=1000, rates=())

    def __init__(self):
        self.posted, self.failures, self.failed = [], {}, 0

    def now(self):
        return time.time()

    def fits(self, card):
        return True

    async def fetch_is_shared(self, channel):
        return False

    async def find(self, place, part, post_id, since):
        return None

    async def post(self, place, card, post_id):
        text = card_text(card).strip()
        if text in self.failures:
            self.failed += 1
            raise self.failures[text]
        self.posted.append(text)
        return post_id


@pytest.fixture
def surface():
    return Recorder()


@pytest.fixture
async def post(surface):
    """Asks for a note in a place, with an outbox at work."""
    store = Store(":memory:")
    outbox = Outbox(store, surface, lambda db, key: get_notice(db, key.id))
    await outbox.start()
    yield lambda place, text: store.run(post_notice, place, note_card(text))
    await outbox.close(patience=0)
    store.close()


@pytest.mark.parametrize("failure", [Unavailable("timed out"), SlowDown(0.01)])
async def test_a_card_that_is_held_up_holds_up_later_cards_in_its_place_alone(
    surface, post, failure
):
    surface.failures["first"] = failure
    for text in ("first", "second", "third"):
        await post(HERE, text)
    await post(ELSEWHERE, "elsewhere")
    await eventually(lambda: "elsewhere" in surface.posted and surface.failed > 1)

    surface.failures.clear()

    await eventually(lambda: len(surface.posted) == 4)
    assert surface.posted == ["elsewhere", "first", "second", "third"]


async def test_a_card_that_can_never_be_posted_does_not_hold_up_the_next(surface, post):
    surface.failures["first"] = Unreachable("closed")
    await post(HERE, "first")
    await post(HERE, "second")

    assert await eventually(lambda: surface.posted) == ["second"]
