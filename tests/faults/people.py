"""People who start work, reply and click at random, and remember what they did."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field

from tests.support.chat import Feed, Platform

ROOMS = ("room0", "room1", "room2")


@dataclass(eq=False)
class Chat:
    """One conversation, as its people know it."""

    platform: Platform
    thread: Feed
    is_direct: bool = False


@dataclass
class People:
    platforms: tuple
    chance: object
    may_look: bool
    """Without a sandbox, an agent that looked would read the whole machine."""
    chats: list = field(default_factory=list)
    jobs: dict = field(default_factory=dict)
    """Each job's chat, by its number."""
    allowed: set = field(default_factory=set)
    """The jobs on which someone who may answer pressed Allow."""
    clicking: set = field(default_factory=set)
    last_job: int = 0

    def recent(self):
        return self.chats[-6:]

    async def act(self):
        roll = self.chance.random()
        if roll < 0.04:
            await self.write_directly(self.chance.choice(self.platforms))
        elif roll < 0.1 or not self.chats:
            await self.start_thread(self.chance.choice(self.platforms))
        elif roll < 0.5:
            await self.reply(self.chance.choice(self.recent()))
        else:
            await self.click_somewhere()

    async def click_somewhere(self):
        await self.click(self.chance.choice(self.recent()), ["mina", "ada", "noor", "eve"])

    async def start_thread(self, platform, kind=None):
        number, job = self.new_job(kind)
        thread = await platform.person("mina").mention(f"Work\n{job}", self.chance.choice(ROOMS))
        self.jobs[number] = Chat(platform, thread)
        self.chats.append(self.jobs[number])

    async def write_directly(self, platform):
        """On Discord, all of a person's direct messages are one conversation."""
        number, job = self.new_job()
        thread = await platform.person("mina").direct_message(job)
        known = next((chat for chat in self.chats if chat.thread == thread), None)
        self.jobs[number] = known or Chat(platform, thread, is_direct=True)
        self.chats += [] if known else [self.jobs[number]]

    async def reply(self, chat, kind=None):
        number, job = self.new_job(kind)
        name = "mina" if chat.is_direct else self.chance.choice(["mina", "noor"])
        await chat.platform.person(name).reply(chat.thread, job)
        self.jobs[number] = chat

    def new_job(self, kind=None):
        kinds = ["asking"] * 4 + ["plain", "committing"] * 2 + ["looking"] * self.may_look
        self.last_job += 1
        return self.last_job, f"[[job {self.last_job} {kind or self.chance.choice(kinds)}]]"

    async def click(self, chat, names):
        """Two at once, without waiting for the bot, which may be down."""
        for card in await chat.thread.find(button="Allow once"):
            for name in self.chance.choices(["mina"] if chat.is_direct else names, k=2):
                label = self.chance.choice(["Allow once", "Allow once", "Reject"])
                if label == "Allow once" and name in ("mina", "ada"):
                    self.allowed.add(int(re.search(r"job(\d+)x", card.text)[1]))
                task = asyncio.create_task(_press(chat.platform.person(name), card, label))
                self.clicking.add(task)
                task.add_done_callback(self.clicking.discard)


async def _press(person, card, label):
    # The platform tells a person whose click was not acknowledged, and they click again later.
    with suppress(AssertionError, TimeoutError):
        await asyncio.wait_for(person.click(card, label), 3)
