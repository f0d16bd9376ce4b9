"""Faults of Slack and Discord. Each function injects one, and undoes whatever would last."""

import asyncio
from functools import partial

from tests.faults.world import GROUP
from tests.support.slack.sockets import Sockets

_SLACK_READS = ["conversations.replies", "conversations.history", "conversations.info"]


async def slack_call(world):
    method = world.chance.choice(["chat.postMessage"] * 3 + ["chat.update"] * 2 + _SLACK_READS)
    how = world.chance.choice(["lose_response", "lose_request", 429, 503])
    world.slack.server.fail(method, how)


async def discord_call(world):
    name = world.chance.choice(["post", "post", "edit", "open_thread", "history"])
    world.discord.server.fail(name, world.chance.choice(["lose response", "drop", 429, 503]))


async def group_lookup(world):
    slack, chance = world.slack, world.chance
    slack.server.fail("usergroups.list", chance.choice(["lose_request", 429, 503]), times=2)
    world.discord.server.fail("member", chance.choice(["drop", 429, 503]))
    await slack.space.set_group(GROUP, slack.space.groups[GROUP])  # The bot has to ask again.
    await world.people.start_thread(slack)


async def slack_events(world):
    """The next two come late, or twice. A dropped event is resent, so it is a late one too."""
    sockets, twice = world.slack.server.sockets, world.chance.random() < 0.5
    delays = [world.chance.uniform(0.1, 1.5) for _ in range(2)]

    def send_late(payload):
        asyncio.get_running_loop().call_later(delays.pop(), send_now, payload)
        if not delays:
            del sockets.send_event
        return send_now(payload) if twice else asyncio.sleep(0)

    send_now = partial(Sockets.send_event, sockets)
    sockets.send_event = send_late


async def slack_socket(world):
    world.slack.server.sockets.cut()


async def discord_socket(world):
    gateway = world.discord.server.gateway
    gateway.cut(lose_events=world.chance.random() < 0.5)
    await world.a_moment()
    gateway.restore()


async def slowness(world):
    server = world.any_platform().server
    server.delay = 0.3
    await world.a_moment()
    server.delay = 0


async def archived_thread(world):
    threads = [
        chat.thread
        for chat in world.people.recent()
        if chat.platform is world.discord and not chat.is_direct
    ]
    if threads and (thread := world.chance.choice(threads).channel):
        world.discord.server.archive(thread)


async def deleted_card(world):
    for chat in world.people.recent():
        for card in await chat.thread.find(button="Allow once"):
            if chat.platform is world.slack:
                await world.slack.space.delete(chat.thread.channel, card.id)
            else:
                world.discord.server.delete(card.raw)
            return


FAULTS = (
    slack_call,
    discord_call,
    group_lookup,
    slack_events,
    slack_socket,
    discord_socket,
    slowness,
    archived_thread,
    deleted_card,
)
