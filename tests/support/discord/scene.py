"""What happens on the server, whoever causes it, and the events that the bot gets for it."""

import asyncio
import copy
import itertools
import re
import time
from collections import defaultdict

from tests.support.discord.gateway import Gateway
from tests.support.discord.refusals import walk
from tests.support.discord.world import (
    BOT,
    DIRECT,
    GUILD,
    PUBLIC_THREAD,
    TEXT,
    VIEW,
    Channel,
    World,
    text_in,
    timestamp,
)

_URL_SECONDS = 86_400


class Scene:
    def __init__(self, clock):
        self.clock = clock
        self.world = World()
        self.gateway = Gateway(self)
        self.url = ""
        self.files = {}
        self.pinged = {}
        """By the id of one of the bot's messages, the names of those it notified."""
        self.born = {}
        self.shown_privately = defaultdict(dict)
        """By user, the messages that only they were shown."""
        self._awaited = []

    def add_channel(self, name, members=None, kind=TEXT):
        channel = self.world.add(Channel(self.world.new_id(), kind, name))
        if members is not None:
            channel.overwrites = {GUILD: (0, VIEW)} | dict.fromkeys((BOT, *members), (VIEW, 0))
        self.gateway.dispatch("CHANNEL_CREATE", self.world.channel_json(channel))
        return channel

    def add_role(self, name, role_id, holders=()):
        self.world.add_role(name, role_id)
        for user_id in holders:
            self.world.roles_of[user_id].append(role_id)
        role = self.world.roles[role_id]
        self.gateway.dispatch("GUILD_ROLE_CREATE", {"guild_id": GUILD, "role": role})

    def overwrite(self, channel, who, allow=0, deny=0):
        channel.overwrites[who] = (allow, deny)
        self.gateway.dispatch("CHANNEL_UPDATE", self.world.channel_json(channel))

    def add_thread(self, parent, name, starter=None, owner=BOT, kind=PUBLIC_THREAD, members=()):
        thread_id = starter["id"] if starter else self.world.new_id()
        thread = Channel(thread_id, kind, name, parent, {owner, *members}, owner=owner)
        thread.active_at = self.clock.for_ages()
        self.world.add(thread)
        self._tell(thread, "THREAD_CREATE", self.world.channel_json(thread))
        if starter:
            self.update(starter, flags=starter["flags"] | 1 << 5)
            pointer = {"message_id": thread_id, "channel_id": parent.id, "guild_id": GUILD}
            self.say(thread, owner, type=21, message_reference=pointer)
        return thread

    def add_forum_post(self, forum, author, name, content):
        thread = self.add_thread(forum, name, owner=author)
        self.say(thread, author, content, id=thread.id)
        return thread

    def archive(self, thread, archived=True, locked=False):
        thread.archived, thread.locked, thread.active_at = archived, locked, self.clock.for_ages()
        self._tell(thread, "THREAD_UPDATE", self.world.channel_json(thread))

    def advance(self, seconds):
        """Move the clock on: rates refill, things lapse and idle threads are archived."""
        self.clock.advance(seconds)
        for thread in self.world.channels.values():
            idle = self.clock.for_ages() - thread.active_at > thread.archive_minutes * 60
            if thread.parent and idle and not thread.archived:
                self.archive(thread)

    def attach(self, name, data, mime="application/octet-stream", **more):
        file_id = self.world.new_id()
        self.files[file_id] = data
        file = {"id": file_id, "filename": name, "size": len(data), "content_type": mime}
        return self.signed(file | more)

    def signed(self, file):
        url = f"{self.url}/files/{file['id']}?ex={int(self.clock.for_ages() + _URL_SECONDS):x}"
        return file | {"url": url, "proxy_url": url}

    def say(self, channel, author, content="", **more):
        return self.publish(self.world.message_json(channel, author, content, **more))

    def publish(self, message, nonce=None):
        channel = self.world.channels[message["channel_id"]]
        if channel.archived:
            self.archive(channel, archived=False, locked=channel.locked)
        channel.messages[message["id"]] = message
        channel.last_id = message["id"]
        channel.active_at = self.born[message["id"]] = self.clock.for_ages()
        self._tell_of("MESSAGE_CREATE", message | ({"nonce": nonce} if nonce else {}))
        return message

    def update(self, message, **changes):
        """Also what Discord does by itself, such as adding a link's preview."""
        message.update(changes)
        self._tell_of("MESSAGE_UPDATE", message)

    def edit(self, message, content):
        self.update(message, edited_timestamp=timestamp(), **self.world.content_json(content))

    def delete(self, *messages):
        channel = self.world.channels[messages[0]["channel_id"]]
        ids = [channel.messages.pop(message["id"])["id"] for message in messages]
        kind, data = ("_BULK", {"ids": ids}) if len(ids) > 1 else ("", {"id": ids[0]})
        self._tell(channel, f"MESSAGE_DELETE{kind}", data | {"channel_id": channel.id})

    def forward(self, channel, author, original):
        kept = ("type", "content", "embeds", "attachments", "timestamp", "edited_timestamp")
        pointer = {"type": 1, "message_id": original["id"], "channel_id": original["channel_id"]}
        snapshot = {"message": {key: original[key] for key in kept}}
        return self.say(channel, author, message_reference=pointer, message_snapshots=[snapshot])

    def bots_fields(self, body, files=()):
        """A checked request's body as fields of a message. Components without an id get one."""
        fields = {key: body[key] for key in ("flags", "embeds", "components") if key in body}
        fields = copy.deepcopy(fields)
        parts = list(walk(fields.get("components", ())))
        taken = {part.get("id") for part in parts}
        free = (number for number in itertools.count(1) if number not in taken)
        for part in parts:
            part["id"] = part.get("id") or next(free)
        if "content" in body:
            fields |= self.world.content_json(body["content"])
        for about, data in zip(body.get("attachments", ()), files, strict=True):
            name = re.sub(r"[^\w.-]", "_", about["filename"])
            file = self.attach(name, data, description=about.get("description", ""))
            fields.setdefault("attachments", []).append(file)
        return fields

    def bots_message(self, channel, body, files=(), **more):
        message = self.world.message_json(channel, BOT, **self.bots_fields(body, files), **more)
        self.pinged[message["id"]] = self.world.pinged_by(message, body.get("allowed_mentions"))
        return message

    def arrival(self, text, channel_id=None):
        """A future of the monotonic time at which the bot next writes this text, as markup."""
        future = asyncio.get_running_loop().create_future()
        self._awaited.append((text, channel_id, future))
        return future

    def _tell_of(self, kind, message):
        channel, author = self.world.channels[message["channel_id"]], message["author"]["id"]
        if author == BOT and self._awaited:
            now, written = time.monotonic(), text_in(message)
            for text, channel_id, future in self._awaited:
                if not future.done() and channel_id in (None, channel.id) and text in written:
                    future.set_result(now)
            self._awaited = [entry for entry in self._awaited if not entry[2].done()]
        if channel.type != DIRECT:
            member = self.world.member_json(author)
            del member["user"]
            message = message | {"member": member}
        self._tell(channel, kind, message)

    def _tell(self, channel, kind, data):
        if self.world.permissions(BOT, channel):
            guild = {} if channel.type == DIRECT else {"guild_id": GUILD}
            self.gateway.dispatch(kind, data | guild)
