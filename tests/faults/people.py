"""People who start work, reply and click at random, and remember what they did."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field


@dataclass
class People:
    platforms: list
    chance: object
    threads: list = field(default_factory=list)
    """Pairs of a platform and a thread."""
    jobs: dict = field(default_factory=dict)
    """Each job's thread, by its number."""
    allowed: set = field(default_factory=set)
    """The jobs on which someone who may answer pressed Allow."""
    clicking: set = field(default_factory=set)

    async def act(self):
        roll = self.chance.random()
        if roll < 0.15 or not self.threads:
            platform = self.chance.choice(self.platforms)
            number, job = self._job()
            thread = await platform.person("mina").mention(f"Work\n{job}", f"room{number % 3}")
            self.threads.append((platform, thread))
        else:
            platform, thread = self.chance.choice(self.threads[-6:])
            if roll > 0.5:
                return await self.click(platform, thread, ["mina", "ada", "noor", "eve"])
            number, job = self._job()
            await platform.person(self.chance.choice(["mina", "noor"])).reply(thread, job)
        self.jobs[number] = thread
        return None

    def _job(self):
        number = len(self.jobs) + 1
        return number, f"[[job {number} {self.chance.choice(['asking', 'plain'])}]]"

    async def click(self, platform, thread, names):
        """Two at once, without waiting for the bot, which may be down."""
        for card in await thread.find(button="Allow once"):
            for name in self.chance.choices(names, k=2):
                label = self.chance.choice(["Allow once", "Allow once", "Reject"])
                if label == "Allow once" and name in ("mina", "ada"):
                    self.allowed.add(int(re.search(r"job(\d+)x", card.text)[1]))
                task = asyncio.create_task(_press(platform.person(name), card, label))
                self.clicking.add(task)
                task.add_done_callback(self.clicking.discard)


async def _press(person, card, label):
    # The platform tells a person whose click was not acknowledged, and they click again later.
    with suppress(AssertionError, TimeoutError):
        await asyncio.wait_for(person.click(card, label), 3)
