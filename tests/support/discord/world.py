"""One server with its people, channels and messages, in the shapes that Discord sends."""

import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.support.discord.refusals import Refused, walk

ADMINISTRATOR, VIEW, SEND, ATTACH, HISTORY = 1 << 3, 1 << 10, 1 << 11, 1 << 15, 1 << 16
MANAGE_THREADS, OPEN_THREADS, SEND_IN_THREADS = 1 << 34, 1 << 35, 1 << 38
TEXT, DIRECT, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
GUILD, BOT, BOT_ROLE, OWNER = "1000", "1001", "1002", "1003"


def timestamp():
    return datetime.now(UTC).isoformat()


@dataclass(eq=False)
class Channel:
    id: str
    type: int
    name: str = ""
    parent: "Channel | None" = None
    members: set = field(default_factory=set)
    """Of a direct message or a private thread."""
    overwrites: dict = field(default_factory=dict)
    """(allow, deny), by the id of a role or a member."""
    messages: dict = field(default_factory=dict)
    last_id: str | None = None
    owner: str = BOT
    archived: bool = False
    locked: bool = False
    archive_minutes: int = 1440
    active_at: float = 0.0


def text_in(message):
    texts = [part["content"] for part in walk(message["components"]) if part["type"] == 10]
    return "\n".join(filter(None, [message["content"], *texts]))


class World:
    def __init__(self):
        self.users, self.roles, self.roles_of, self.channels = {}, {}, {}, {}
        self.closed_to_messages = set()
        self._last_id = 0
        everyday = VIEW | SEND | ATTACH | HISTORY | OPEN_THREADS | SEND_IN_THREADS
        self.add_role("@everyone", GUILD, everyday)
        self.add_role("Threadhand", BOT_ROLE, tags={"bot_id": BOT}, managed=True)
        self.add_user("Threadhand", BOT, [BOT_ROLE], bot=True)
        self.add_user("owner", OWNER)

    def new_id(self):
        self._last_id = max(self._last_id + 1, int(time.time() * 1000 - 1420070400000) << 22)
        return str(self._last_id)

    def add_role(self, name, role_id, permissions=0, **more):
        role = {"id": role_id, "name": name, "permissions": str(permissions), "mentionable": True}
        self.roles[role_id] = role | more

    def add_user(self, name, user_id, roles=(), bot=False):
        user = {"id": user_id, "username": name, "discriminator": "0", "avatar": None, "bot": bot}
        self.users[user_id] = user
        self.roles_of[user_id] = list(roles)

    def direct(self, user_id):
        for channel in self.channels.values():
            if channel.type == DIRECT and user_id in channel.members:
                return channel
        return self.add(Channel(self.new_id(), DIRECT, members={user_id}))

    def add(self, channel):
        self.channels[channel.id] = channel
        return channel

    def permissions(self, user_id, channel):
        if channel.type == DIRECT:
            return -1 if user_id in (BOT, *channel.members) else 0
        if user_id not in self.roles_of:
            return 0
        rules, roles = (channel.parent or channel).overwrites, self.roles_of[user_id]
        bits = 0
        for role in (GUILD, *roles):
            bits |= int(self.roles[role]["permissions"])
        if user_id == OWNER or bits & ADMINISTRATOR:
            return -1
        for level in ([GUILD], roles, [user_id]):
            for _, deny in (rules[who] for who in level if who in rules):
                bits &= ~deny
            for allow, _ in (rules[who] for who in level if who in rules):
                bits |= allow
        outside = channel.type == PRIVATE_THREAD and user_id not in channel.members
        return 0 if not bits & VIEW or (outside and not bits & MANAGE_THREADS) else bits

    def reach(self, channel_id, needs=0):
        """The channel, if the bot may do that in it."""
        if (channel := self.channels.get(channel_id)) is None:
            raise Refused(404, 10003, "Unknown Channel")
        if not (bits := self.permissions(BOT, channel)):
            raise Refused(403, 50001, "Missing Access")
        if bits & needs != needs:
            raise Refused(403, 50013, "Missing Permissions")
        return channel

    def member_json(self, user_id):
        return {
            "user": self.users[user_id],
            "roles": list(self.roles_of[user_id]),
            "joined_at": "2024-01-01T00:00:00+00:00",
            "flags": 0,
        }

    def channel_json(self, channel):
        data = {"id": channel.id, "type": channel.type, "last_message_id": channel.last_id}
        if channel.type == DIRECT:
            return data | {"recipients": [self.users[user] for user in channel.members]}
        data |= {"guild_id": GUILD, "name": channel.name}
        if channel.parent is None:
            overwrites = [
                {"id": who, "type": int(who in self.users), "allow": str(allow), "deny": str(deny)}
                for who, (allow, deny) in channel.overwrites.items()
            ]
            return data | {"position": 0, "permission_overwrites": overwrites}
        return data | {
            "parent_id": channel.parent.id,
            "owner_id": channel.owner,
            "message_count": len(channel.messages),
            "member_count": len(channel.members),
            "thread_metadata": {
                "archived": channel.archived,
                "locked": channel.locked,
                "auto_archive_duration": channel.archive_minutes,
                "archive_timestamp": timestamp(),
            },
        }

    def guild_json(self):
        shown = [c for c in self.channels.values() if c.type != DIRECT and not c.archived]
        return {
            "id": GUILD,
            "name": "Test server",
            "unavailable": False,
            "owner_id": OWNER,
            "member_count": len(self.roles_of),
            "roles": list(self.roles.values()),
            "members": [self.member_json(BOT)],
            "channels": [self.channel_json(c) for c in shown if not c.parent],
            "threads": [
                self.channel_json(c) for c in shown if c.parent and self.permissions(BOT, c)
            ],
        }

    def message_json(self, channel, author, content="", **more):
        return {
            "id": self.new_id(),
            "channel_id": channel.id,
            "author": self.users[author],
            "type": 0,
            "timestamp": timestamp(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "flags": 0,
            "attachments": [],
            "embeds": [],
            "components": [],
            **self.content_json(content),
            **more,
        }

    def content_json(self, content):
        named = dict.fromkeys(re.findall(r"<@!?(\d+)>", content))
        return {
            "content": content,
            "mentions": [self.users[user] for user in named if user in self.users],
            "mention_roles": re.findall(r"<@&(\d+)>", content),
            "mention_everyone": False,
        }

    def pinged_by(self, message, allowed):
        """Names of people and roles, and "everyone". Neither escapes nor code stop a ping."""
        text = text_in(message)
        parse = ("users", "roles", "everyone") if allowed is None else allowed.get("parse", ())
        broadcast = "everyone" in parse and re.search("@(everyone|here)", text)
        names = {"everyone"} if broadcast else set()
        for sign, target in re.findall(r"<@([!&]?)(\d+)>", text):
            kind = "roles" if sign == "&" else "users"
            if kind in parse or target in allowed.get(kind, ()):
                holders = [user for user, roles in self.roles_of.items() if target in roles]
                people = [user for user in (target, *holders) if user in self.users]
                names |= {self.users[user]["username"] for user in people}
        return names
