"""The adapter in this process, between the stand-in and the real intake, outbox and store."""

import inspect
import time
from dataclasses import replace

from adapters.discord.adapter import DiscordAdapter
from core.config.platforms import DiscordConfig
from core.delivery.intake import Intake
from core.delivery.notices import get_notice, post_notice, replace_notice
from core.delivery.outbox import Outbox
from core.delivery.places import Place
from core.delivery.posts import notice_deletion
from core.delivery.threads import bind_thread
from tests.support.chat import eventually

COMMANDS = {"status": "What the agent is doing", "stop": "Stop the turn", "restart": "Start anew"}


class Rig:
    """Also the adapter's receiver: it records what arrives, and answers clicks with `reply`."""

    def __init__(self, driver, store):
        self.driver, self.server, self.store = driver, driver.server, store
        self.mina, self.noor = driver.person("mina"), driver.person("noor")
        self.general = driver.named("general")
        self.messages, self.revisions, self.clicks = [], [], []
        self.times_heard = 0
        self.reply = lambda click: None
        self.intake = Intake(store, self._handle)
        self.intake.open()
        self.gap = self.intake.gap

    def new_adapter(self, **config):
        return DiscordAdapter(DiscordConfig(**self.server.config() | config), self, COMMANDS)

    async def start(self, catch_up=True):
        heard = self.times_heard
        self.adapter = self.new_adapter()
        speed, limits = self.server.clock.speed, self.adapter.limits
        rates = tuple(replace(rate, seconds=rate.seconds / speed) for rate in limits.rates)
        self.adapter.limits = replace(limits, rates=rates)
        await self.adapter.start()
        self.outbox = Outbox(self.store, self.adapter, lambda db, key: get_notice(db, key.id))
        await self.outbox.start()
        if catch_up:
            await eventually(lambda: self.times_heard > heard)

    async def stop(self):
        await self.outbox.close()
        await self.adapter.close()

    async def _handle(self, incoming):
        message = incoming.message
        await incoming.commit(bind_thread, message.place, "c1", time.time())
        self.messages.append(message)

    async def receive(self, message):
        await self.intake.receive(message)

    async def revise(self, revision):
        self.revisions.append(revision)
        await self.store.run(notice_deletion, revision.place, revision.message_id)

    async def click(self, click):
        self.clicks.append(click)
        reply = self.reply(click)
        return await reply if inspect.isawaitable(reply) else reply

    async def heard(self, platform, until):
        await self.intake.heard(platform, until)
        self.times_heard += 1

    async def received(self, text):
        return await eventually(lambda: next((m for m in self.messages if m.text == text), None))

    async def thread(self, text="task"):
        """A mention's thread, not yet opened: its feed and its place."""
        feed = await self.mina.mention(text)
        return feed, (await self.received(text)).place

    def place_of(self, channel):
        parent = channel.parent
        return Place("discord", *((parent.id, channel.id) if parent else (channel.id,)))

    async def show(self, place, card):
        key = await self.store.run(post_notice, place, card)
        await eventually(lambda: not self.outbox.backlog)
        return key

    async def change(self, key, card):
        await self.store.run(replace_notice, key, card)
        await eventually(lambda: not self.outbox.backlog)
