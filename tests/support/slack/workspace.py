"""The workspace: its people, channels and messages, and the events that changes set off."""

import asyncio
import copy
import itertools
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

MANIFEST = json.loads((Path(__file__).parents[3] / "adapters/slack/manifest.json").read_text())
TEAM, BOT, BOT_ID = "T1", "UBOT", "B1"
_SUBSCRIPTIONS = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}


@dataclass
class Channel:
    id: str
    name: str
    kind: str
    members: set[str]
    archived: bool = False
    shared: bool = False
    messages: dict[str, dict] = field(default_factory=dict)

    def replies(self, ts):
        return [m for m in self.messages.values() if m.get("thread_ts") == ts and m["ts"] != ts]


def public_form(message, metadata=False):
    """A message as Slack hands it out. Keys that start with `_` are the stand-in's own."""
    shown = {k: v for k, v in message.items() if k[0] != "_" and (metadata or k != "metadata")}
    return copy.deepcopy(shown)


class Workspace:
    def __init__(self, sockets):
        self.sockets = sockets
        self.url = ""
        self.users = {}
        self.channels = {}
        self.groups = {}
        self.files = {}
        self.ephemerals = []
        self.views = {}
        self.homes = {}
        self.triggers = {}
        self.responses = {}
        self._ids = itertools.count(100)
        self._mentions = itertools.count()
        self._micros = 0
        self.add_user("threadhand", id=BOT, is_bot=True)

    def new_id(self, prefix):
        return f"{prefix}{next(self._ids)}"

    def new_ts(self):
        self._micros = max(self._micros + 1, time.time_ns() // 1000)
        return f"{self._micros // 10**6}.{self._micros % 10**6:06}"

    def add_user(self, name, **more):
        profile = {"display_name": name, "real_name": name.title()}
        user = {"id": f"U{name.upper()}", "name": name, "team_id": TEAM, "profile": profile}
        user |= {"tz": "UTC", **more}
        self.users[user["id"]] = user
        return user["id"]

    def add_channel(self, name, members, kind="channel"):
        channel = Channel(self.new_id("D" if kind == "im" else "C"), name, kind, set(members))
        self.channels[channel.id] = channel
        return channel

    def direct_channel(self, user):
        ims = (c for c in self.channels.values() if c.kind == "im" and c.members == {user, BOT})
        return next(ims, None) or self.add_channel("", {user, BOT}, "im")

    def add_file(self, name, data, mime):
        file_id = self.new_id("F")
        url = f"{self.url}/files/{file_id}"
        file = {"id": file_id, "name": name, "title": name, "mimetype": mime, "size": len(data)}
        self.files[file_id] = file | {"url_private_download": url, "_data": data}
        return public_form(self.files[file_id])

    def new_trigger(self, user):
        self.triggers[trigger := self.new_id("1.2.")] = {"user": user, "at": time.monotonic()}
        return trigger

    def new_response_url(self, channel, user, message=None):
        about = {"channel": channel, "user": user, "message": message}
        self.responses[key := self.new_id("R")] = about | {"at": time.monotonic(), "uses": 0}
        return f"{self.url}/respond/{key}"

    def emit(self, event):
        """Returns an awaitable that ends once the bot has had its chance to acknowledge."""
        name = event["type"]
        if name == "message":
            name += "." + _SUBSCRIPTIONS[event["channel_type"]]
        assert name in MANIFEST["settings"]["event_subscriptions"]["bot_events"], name
        payload = {"type": "event_callback", "team_id": TEAM, "api_app_id": "A1", "event": event}
        payload |= {"event_id": self.new_id("Ev"), "event_time": int(time.time())}
        payload["authorizations"] = [{"team_id": TEAM, "user_id": BOT, "is_bot": True}]
        return self.sockets.send_event(payload)

    def announce(self, channel, event, mention=None):
        where = {"channel": channel.id, "event_ts": event["ts"]}
        events = [event | where | {"type": "message", "channel_type": channel.kind}]
        if mention and f"<@{BOT}>" in mention.get("text", "") and channel.kind != "im":
            doubled = public_form(mention) | where | {"type": "app_mention"}
            events.insert(next(self._mentions) % 2, doubled)
        sent = [self.emit(each) for each in events if BOT in channel.members]
        return asyncio.gather(*sent, return_exceptions=True)

    def add_message(self, channel, user, thread_ts=None, **content):
        """Returns the message, and the delivery of its events."""
        message = {"type": "message", "user": user, "ts": self.new_ts(), **content}
        if user == BOT:
            message |= {"bot_id": BOT_ID, "bot_profile": {"name": "Threadhand"}}
        if thread_ts:
            message["thread_ts"] = thread_ts
            parent = channel.messages[thread_ts]
            parent |= {"thread_ts": thread_ts, "reply_count": parent.get("reply_count", 0) + 1}
            parent["latest_reply"] = message["ts"]
        channel.messages[message["ts"]] = message
        return message, self.announce(channel, public_form(message), message)

    def change(self, channel, message, **changes):
        """With no changes, this is the false edit that follows an unfurl."""
        before = public_form(message)
        message |= changes
        event = {"subtype": "message_changed", "hidden": True, "ts": self.new_ts()}
        event |= {"message": public_form(message), "previous_message": before}
        return self.announce(channel, event, message if "edited" in changes else None)

    def edit(self, channel, message, **changes):
        edited = {"user": message["user"], "ts": self.new_ts()}
        return self.change(channel, message, edited=edited, **changes)

    def delete(self, channel, ts):
        if channel.replies(ts):
            gone = {"subtype": "tombstone", "user": "USLACKBOT", "bot_id": None, "blocks": []}
            return self.change(channel, channel.messages[ts], text="Deleted.", **gone)
        before = public_form(channel.messages.pop(ts))
        event = {"subtype": "message_deleted", "hidden": True, "ts": self.new_ts()}
        return self.announce(channel, event | {"deleted_ts": ts, "previous_message": before})

    def leave(self, channel, user):
        channel.members.discard(user)
        return self.emit({"type": "member_left_channel", "user": user, "channel": channel.id})

    def set_group(self, group, users):
        self.groups[group] = list(users)
        return self.emit({"type": "subteam_members_changed", "subteam_id": group})
