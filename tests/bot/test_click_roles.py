"""A handler's role is checked for every click, whichever way it comes."""

import pytest

from bot.dispatch import Dispatcher
from bot.features.wiring import REGISTRY
from core.access.people import Role
from core.delivery.cards import Card, act
from core.delivery.events import Click
from core.delivery.forms import Form
from core.delivery.plain import card_text

FOR_ADMINS = ["agents", "agents_yes", "agents_setup_form", "agents_registry_form", "resume_saved"]
either_way = pytest.mark.parametrize("way", [(), ("board_do",)], ids=["direct", "by the board"])


@pytest.fixture
async def click(loop, make_app):
    await loop.start()
    dispatcher = Dispatcher(make_app())

    def click(name, *action):
        return dispatcher.click(Click(loop.person(name).account, act(*action), in_console=True))

    return click


def text_of(reply):
    return card_text(reply) if isinstance(reply, Card) else repr(reply)


async def test_someone_without_a_role_can_press_nothing(click):
    for name in REGISTRY.handlers:
        assert "You do not have access to this bot." in text_of(await click("eve", name)), name


@either_way
async def test_a_member_cannot_press_what_is_for_admins(click, way):
    declared = [name for name, handler in REGISTRY.handlers.items() if handler.role is Role.ADMIN]
    for name in {*FOR_ADMINS, *declared}:
        assert "That is for admins." in text_of(await click("mina", *way, name)), name


@either_way
async def test_an_admin_can(click, way):
    assert isinstance(await click("ada", *way, "agents_registry_form"), Form)
