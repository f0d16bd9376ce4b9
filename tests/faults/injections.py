"""The faults. Each `break_` method injects one, and undoes whatever would last."""

import asyncio
import os
import shutil
from contextlib import suppress

import psutil


class Injections:
    def __init__(self, daemon, slack, discord, people, chance):
        self.daemon, self.slack, self.discord = daemon, slack.server, discord.server
        self.people, self.chance = people, chance
        self.mischief = []
        """What happens to each of Slack's next events."""
        self._send_event = self.slack.sockets.send_event
        self.slack.sockets.send_event = self._deliver

    def kinds(self):
        return [name for name in dir(self) if name.startswith("break_")]

    async def _a_moment(self):
        await asyncio.sleep(self.chance.uniform(0.05, 0.6))

    def _deliver(self, payload):
        how = self.mischief.pop() if self.mischief else None
        if how is None:
            return self._send_event(payload)
        if how == "twice":
            self._send_event(payload)
        # Later events overtake it. Slack resends a dropped event, so that is a late one too.
        delay = self.chance.uniform(0.1, 1.5)
        asyncio.get_running_loop().call_later(delay, self._send_event, payload)
        return asyncio.sleep(0)

    async def break_daemon(self):
        await self.daemon.kill()
        await self._a_moment()
        await self.daemon.start()

    async def break_agent(self):
        if agents := self.daemon.agent_processes():
            with suppress(psutil.NoSuchProcess):
                self.chance.choice(agents).kill()

    async def break_slack_call(self):
        method = self.chance.choice(["chat.postMessage"] * 3 + ["chat.update"] * 2 + _SLACK_READS)
        self.slack.fail(method, self.chance.choice(["lose_response", "lose_request", 429, 503]))

    async def break_discord_call(self):
        name = self.chance.choice(["post", "post", "edit", "open_thread", "history"])
        self.discord.fail(name, self.chance.choice(["lose response", "drop", 429, 503]))

    async def break_slack_events(self):
        self.mischief += [self.chance.choice(["twice", "late"])] * 2

    async def break_slack_socket(self):
        self.slack.sockets.cut()

    async def break_discord_socket(self):
        self.discord.gateway.cut(lose_events=self.chance.random() < 0.5)
        await self._a_moment()
        self.discord.gateway.restore()

    async def break_speed(self):
        server = self.chance.choice([self.slack, self.discord])
        server.delay = 0.3
        await self._a_moment()
        server.delay = 0

    async def break_thread(self):
        threads = [t for platform, t in self.people.threads[-6:] if platform.name == "discord"]
        if threads and (thread := self.chance.choice(threads).channel):
            self.discord.archive(thread)

    async def break_card(self):
        for platform, thread in self.people.threads[-6:]:
            for card in await thread.find(button="Allow once"):
                if platform.name == "slack":
                    await self.slack.workspace.delete(thread.channel, card.id)
                else:
                    self.discord.delete(card.raw)
                return

    async def break_disk(self):
        filler = self.daemon.data_dir.parent / "filler"
        with filler.open("wb") as file, suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(filler).free)
        await self._a_moment()
        filler.unlink()


_SLACK_READS = ["conversations.replies", "conversations.history", "conversations.info"]
