"""Stories on Discord."""

import asyncio

from tests.support.chat import PATIENCE, PEOPLE, Feed, Person, Platform, SeenForm, eventually
from tests.support.discord import forms
from tests.support.discord.interactions import COMPONENT, SUBMIT
from tests.support.discord.rates import Clock
from tests.support.discord.screen import control, seen
from tests.support.discord.server import Server
from tests.support.discord.world import BOT, VIEW

USER_IDS = {name: str(number) for number, name in enumerate(PEOPLE, 7)}


class ChannelFeed(Feed):
    """A channel or a thread, which need not be open yet."""

    def __init__(self, server, channel_id, starter=None):
        self.server, self.id, self.starter = server, channel_id, starter

    def __eq__(self, other):
        return isinstance(other, ChannelFeed) and other.id == self.id

    def __hash__(self):
        return hash(self.id)

    @property
    def channel(self):
        return self.server.world.channels.get(self.id)

    def raw(self):
        every = self.channel.messages.values() if self.channel else ()
        return [m for m in every if m["author"]["id"] == BOT and m["type"] == 0]

    async def messages(self):
        return [seen(self.server, message) for message in self.raw()]


class PrivateFeed(Feed):
    def __init__(self, server, user_id):
        self.server, self.user_id = server, user_id

    async def messages(self):
        direct = ChannelFeed(self.server, self.server.world.direct(self.user_id).id)
        every = [*direct.raw(), *self.server.shown_privately[self.user_id].values()]
        return [seen(self.server, m) for m in sorted(every, key=lambda m: int(m["id"]))]


class DiscordPerson(Person):
    def __init__(self, driver, name):
        self._driver, self._server = driver, driver.server
        self.name, self.id = name, USER_IDS[name]
        self.key = f"discord:{self.id}"
        self.private = PrivateFeed(self._server, self.id)

    def mention_of(self):
        return f"<@{self.id}>"

    def _say(self, channel, text, files=None):
        attached = [self._server.attach(name, *file) for name, file in (files or {}).items()]
        return self._server.say(channel, self.id, text, attachments=attached)

    async def mention(self, text, channel="general", files=None):
        message = self._say(self._driver.named(channel), f"<@{BOT}> {text}", files)
        return ChannelFeed(self._server, message["id"], starter=message)

    async def direct_message(self, text):
        channel = self._server.world.direct(self.id)
        self._say(channel, text)
        return ChannelFeed(self._server, channel.id)

    async def reply(self, thread, text, mention=False, files=None):
        if thread.channel is None:
            parent = self._server.world.channels[thread.starter["channel_id"]]
            self._server.add_thread(parent, "Thread", thread.starter, owner=self.id)
        return self._say(thread.channel, f"<@{BOT}> {text}" if mention else text, files)

    async def edit(self, sent, text):
        self._server.edit(sent, text)

    async def delete(self, sent):
        self._server.delete(sent)

    async def slash(self, feed, text=""):
        await eventually(lambda: self._server.commands)
        return self._server.slash(self.id, feed.channel, text)

    async def _interact(self, kind, message, data):
        channel = self._server.world.channels[message["channel_id"]]
        interaction = self._server.interact(kind, self.id, channel, data, message)
        await asyncio.wait([interaction.answer], timeout=PATIENCE)
        assert interaction.answer.done(), f"This interaction failed: {data}"
        return interaction

    async def _use(self, message, label, row=None):
        return await self._interact(COMPONENT, message, control(message, label, row))

    async def click(self, message, label, row=None):
        await self._use(message.raw, label, row)

    async def _open(self, message, label, row=None):
        """The modal, and the message that it was opened from."""
        interaction = await self._use(message, label, row)
        if (answer := interaction.answer.result())["type"] == 9:
            return answer["data"], message
        # A bot that was too slow for a modal follows up with a button for it.
        shown = seen(self._server, (await eventually(lambda: interaction.shown))[0])
        assert shown.buttons == ["Open the form"], f"No form opened: {shown.text}"
        return await self._open(shown.raw, "Open the form")

    async def _turn_page(self, modal, message, values):
        sent = await self._interact(SUBMIT, message, forms.filled(modal, values)[0])
        return await self._open(sent.shown[0], "Continue")

    async def open_form(self, message, label, row=None):
        """Leafs through to the last page to see every field; `submit` begins at the first."""
        first = modal, origin = await self._open(message.raw, label, row)
        title, _, count = forms.pages(modal)
        fields = {}
        for page in range(count):
            if page:
                modal, origin = await self._turn_page(modal, origin, forms.least_values(modal))
            for name, given in forms.inputs(modal):
                fields.setdefault(name, []).extend(o["label"] for o in given.get("options", ()))
        return SeenForm(title, fields, raw=first)

    async def submit(self, form, values):
        for label, value in values.items():
            picked = {value} if isinstance(value, str | int) else set(value)
            assert not form.fields[label] or picked <= {"", *form.fields[label]}, value
        modal, origin = form.raw
        for page in range(forms.pages(modal)[2]):
            if page:
                modal, origin = await self._turn_page(modal, origin, values)
            data, missing = forms.filled(modal, values)
            if missing:
                return f"{missing[0]}: This field is required."
        sent = await self._interact(SUBMIT, origin, data)
        answers = [seen(self._server, message) for message in sent.shown]
        if not answers or answers[0].buttons != ["Correct it"]:
            return ""
        form.raw = await self._open(answers[0].raw, "Correct it")
        return answers[0].text


class Driver(Platform):
    name = "discord"

    def __init__(self, speed=20):
        self.server = Server(Clock(speed))
        self._channels = {}
        self._identifies = 0
        for name, user_id in USER_IDS.items():
            self.server.world.add_user(name, user_id)
        self.channel("general")

    async def start(self):
        await self.server.start()

    async def close(self):
        await self.server.close()
        assert not self.server.violations, self.server.violations

    def config(self):
        return {"discord": self.server.config()}

    async def wait_until_connected(self, daemon):
        gateway = self.server.gateway
        await eventually(lambda: gateway.connected and gateway.identifies > self._identifies)
        self._identifies = gateway.identifies

    def person(self, name):
        return DiscordPerson(self, name)

    def named(self, name, members=None):
        if name not in self._channels:
            ids = members and [USER_IDS[member] for member in members]
            self._channels[name] = self.server.add_channel(name, ids)
        return self._channels[name]

    def channel(self, name, members=None):
        return f"discord:{self.named(name, members).id}"

    def leave(self, person_name, channel_name):
        self.server.overwrite(self.named(channel_name), USER_IDS[person_name], deny=VIEW)

    def close_thread(self, thread):
        self.server.archive(thread.channel, locked=True)

    def channel_feed(self, name):
        return ChannelFeed(self.server, self.named(name).id)

    async def threads(self):
        threads = (channel for channel in self.server.world.channels.values() if channel.parent)
        feeds = (ChannelFeed(self.server, thread.id) for thread in threads)
        return sorted((feed for feed in feeds if feed.raw()), key=lambda feed: int(feed.id))
