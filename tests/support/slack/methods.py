"""The Web API's methods. Each is named as Slack names it, with `_` for the dot."""

import json
import re
import time

from tests.support.slack.block_kit import Refused, check_message, check_view, need
from tests.support.slack.reading import pings
from tests.support.slack.workspace import BOT, BOT_ID, TEAM, public_form

METHODS = {
    # name: (calls a minute, scope). `*` stands for the kind of channel.
    "auth.test": (600, None),
    "apps.connections.open": (50, None),
    "chat.postMessage": (300, "chat:write"),
    "chat.update": (50, "chat:write"),
    "chat.delete": (50, "chat:write"),
    "chat.postEphemeral": (100, "chat:write"),
    "conversations.replies": (50, "*:history"),
    "conversations.history": (50, "*:history"),
    "conversations.members": (100, "*:read"),
    "conversations.info": (50, "*:read"),
    "conversations.open": (50, "im:write"),
    "users.conversations": (50, "*:read"),
    "users.info": (100, "users:read"),
    "users.list": (20, "users:read"),
    "usergroups.list": (20, "usergroups:read"),
    "files.getUploadURLExternal": (100, "files:write"),
    "files.completeUploadExternal": (100, "files:write"),
    "files.info": (100, "files:read"),
    "views.open": (100, None),
    "views.update": (100, None),
    "views.publish": (100, None),
}
_KINDS = {"channel": "public_channel", "group": "private_channel", "im": "im", "mpim": "mpim"}


def expect(condition, error):
    """A refusal that a correct bot can meet."""
    if not condition:
        raise Refused(error)


def content_of(args):
    need("markdown_text" not in args, "markdown_text is not modelled", "invalid_arguments")
    need(args.get("text") or args.get("blocks"), "no content", "no_text")
    need(len(args.get("text", "")) <= 40_000, "text would be cut silently", "msg_too_long")
    need(not args.get("link_names") and args.get("parse") != "full", "names would be linked")
    check_message(args.get("blocks", []))
    return {"text": args.get("text", ""), "blocks": args.get("blocks", [])}


def _flag(args, name):
    return args.get(name) in ("1", "true", True)


class Methods:
    def __init__(self, workspace):
        self.space = workspace
        self.page_size = 15

    def _channel(self, channel_id, joined=False, writing=False):
        channel = self.space.channels.get(channel_id)
        expect(
            channel and (channel.kind == "channel" or BOT in channel.members), "channel_not_found"
        )
        expect(BOT in channel.members or not (joined or writing), "not_in_channel")
        expect(not (writing and channel.archived), "is_archived")
        return channel

    def _thread(self, channel, ts):
        if ts:
            expect(ts in channel.messages, "cannot_reply_to_message")
            is_parent = channel.messages[ts].get("thread_ts", ts) == ts
            need(is_parent, "a reply's ts as thread_ts", "invalid_arguments")
        return ts

    def _own_message(self, args, error):
        channel = self._channel(args["channel"], writing=True)
        message = channel.messages.get(args["ts"])
        expect(message and message.get("subtype") != "tombstone", "message_not_found")
        need(message["user"] == BOT, "someone else's message", error)
        return channel, message

    def _page(self, key, items, args, first=()):
        start = int(args.get("cursor", "c0")[1:])
        end = start + min(int(args.get("limit", 100)), self.page_size)
        cursor = f"c{end}" if end < len(items) else ""
        return {key: [*first, *items[start:end]], "response_metadata": {"next_cursor": cursor}}

    def _messages(self, messages, args, first=()):
        oldest, latest = float(args.get("oldest", 0)), float(args.get("latest", "inf"))
        within = [m for m in messages if oldest < float(m["ts"]) < latest]
        page = self._page("messages", within, args, first)
        metadata = _flag(args, "include_all_metadata")
        return page | {"messages": [public_form(m, metadata) for m in page["messages"]]}

    def auth_test(self, args):
        team = {"team_id": TEAM, "team": "Test", "url": "https://test.slack.example/"}
        return team | {"user_id": BOT, "bot_id": BOT_ID}

    def apps_connections_open(self, args):
        expect(not self.space.sockets.refusing, "service_unavailable")
        return {"url": f"ws{self.space.url[4:]}/socket/{self.space.sockets.issue_ticket()}"}

    def chat_postMessage(self, args):
        channel = self._channel(args["channel"], writing=True)
        content = content_of(args)
        need(args.get("unfurl_links") is args.get("unfurl_media") is False, "links would unfurl")
        content["_pinged"] = pings(content)
        if re.fullmatch(r"[\w-]+", args.get("metadata", {}).get("event_type", "")):
            content["metadata"] = args["metadata"]
        thread = self._thread(channel, args.get("thread_ts"))
        message, _ = self.space.add_message(channel, BOT, thread, **content)
        return {"channel": channel.id, "ts": message["ts"]}

    def chat_update(self, args):
        channel, message = self._own_message(args, "cant_update_message")
        need(len(args.get("text", "")) <= 4_000, "text over 4,000", "msg_too_long")
        self.space.edit(channel, message, **content_of(args))
        return {"channel": channel.id, "ts": message["ts"]}

    def chat_delete(self, args):
        channel, message = self._own_message(args, "cant_delete_message")
        self.space.delete(channel, message["ts"])
        return {}

    def chat_postEphemeral(self, args):
        channel = self._channel(args["channel"], writing=True)
        expect(args["user"] in channel.members, "user_not_in_channel")
        thread = self._thread(channel, args.get("thread_ts"))
        need(not thread or channel.replies(thread), "nobody would see it", "invalid_arguments")
        return {"message_ts": self.add_ephemeral(channel.id, args["user"], args, thread)}

    def add_ephemeral(self, channel_id, user, args, thread=None):
        where = {"_channel": channel_id, "_for": user, "_thread": thread}
        self.space.ephemerals.append(content_of(args) | where | {"ts": self.space.new_ts()})
        return self.space.ephemerals[-1]["ts"]

    def conversations_replies(self, args):
        channel = self._channel(args["channel"], joined=True)
        expect(args["ts"] in channel.messages, "thread_not_found")
        return self._messages(channel.replies(args["ts"]), args, [channel.messages[args["ts"]]])

    def conversations_history(self, args):
        stored = self._channel(args["channel"], joined=True).messages
        messages = (stored[ts] for ts in sorted(stored, reverse=True))
        shown = [
            m
            for m in messages
            if m.get("thread_ts", m["ts"]) == m["ts"] or m.get("subtype") == "thread_broadcast"
        ]
        return self._messages(shown, args)

    def conversations_members(self, args):
        return self._page("members", sorted(self._channel(args["channel"]).members), args)

    def conversations_info(self, args):
        channel = self._channel(args["channel"])
        if channel.kind == "im":
            return {"channel": {"id": channel.id, "is_im": True}}
        flags = {"is_private": channel.kind != "channel", "is_ext_shared": channel.shared}
        return {"channel": {"id": channel.id, "name": channel.name, **flags}}

    def conversations_open(self, args):
        expect(args["users"] in self.space.users, "user_not_found")
        return {"channel": {"id": self.space.direct_channel(args["users"]).id}}

    def users_conversations(self, args):
        kinds, user = args.get("types", "public_channel").split(","), args.get("user", BOT)
        joined = [c for c in self.space.channels.values() if user in c.members]
        listed = [
            self.conversations_info({"channel": c.id})["channel"]
            for c in joined
            if _KINDS[c.kind] in kinds
        ]
        return self._page("channels", listed, args)

    def users_info(self, args):
        expect(args["user"] in self.space.users, "user_not_found")
        return {"user": self.space.users[args["user"]]}

    def users_list(self, args):
        return self._page("members", list(self.space.users.values()), args)

    def usergroups_list(self, args):
        with_users = _flag(args, "include_users")
        groups = self.space.groups.items()
        return {"usergroups": [{"id": g} | ({"users": u} if with_users else {}) for g, u in groups]}

    def files_getUploadURLExternal(self, args):
        need(int(args["length"]) > 0, "an empty file", "missing_argument")
        file_id = self.space.add_file(args["filename"], b"", "text/plain")["id"]
        self.space.files[file_id]["size"] = int(args["length"])
        return {"file_id": file_id, "upload_url": f"{self.space.url}/upload/{file_id}"}

    def files_completeUploadExternal(self, args):
        channel = self._channel(args["channel_id"], writing=True)
        thread = self._thread(channel, args.get("thread_ts"))
        files = [self.space.files.get(file["id"]) for file in json.loads(args["files"])]
        ready = all(file and file["_data"] and not file.get("_shared") for file in files)
        need(ready, "a file that was not sent, or is shared already", "file_not_found")
        for file in files:
            file["_shared"] = True
        self.space.add_message(channel, BOT, thread, text="", files=list(map(public_form, files)))
        return {"files": [{"id": file["id"]} for file in files]}

    def files_info(self, args):
        expect(args["file"] in self.space.files, "file_not_found")
        return {"file": public_form(self.space.files[args["file"]])}

    def views_open(self, args):
        trigger = self.space.triggers.get(args["trigger_id"])
        need(trigger, "an unknown trigger", "invalid_trigger_id")
        need("view" not in trigger, "a trigger used twice", "exchanged_trigger_id")
        expect(time.monotonic() < trigger["at"] + 3, "expired_trigger_id")
        view = self.keep_view(self.space.new_id("V"), trigger["user"], args["view"])
        trigger["view"] = view["id"]
        return {"view": public_form(view)}

    def views_update(self, args):
        old = self.space.views.get(args["view_id"])
        expect(old, "not_found")
        expect(args.get("hash", old["hash"]) == old["hash"], "hash_conflict")
        return {"view": public_form(self.keep_view(old["id"], old["_for"], args["view"]))}

    def views_publish(self, args):
        need(args["view"]["type"] == "home", "not a home view", "invalid_arguments")
        check_view(args["view"])
        self.space.homes[args["user_id"]] = args["view"] | self._stamp(f"VH{args['user_id']}")
        return {"view": self.space.homes[args["user_id"]]}

    def keep_view(self, view_id, user, view):
        need(view["type"] == "modal", "not a modal", "invalid_arguments")
        check_view(view)
        self.space.views[view_id] = view | self._stamp(view_id) | {"_for": user}
        return self.space.views[view_id]

    def _stamp(self, view_id):
        return {"id": view_id, "hash": self.space.new_ts(), "team_id": TEAM}
