"""Acting as a person in Slack."""

import re
from html import escape

from tests.support import chat
from tests.support.chat import PATIENCE, PEOPLE, Seen, SeenForm, eventually
from tests.support.slack import reading
from tests.support.slack.block_kit import options_of
from tests.support.slack.server import SlackServer
from tests.support.slack.workspace import BOT, TEAM, public_form


def as_sent(typed):
    """What Slack's composer makes of typed text."""
    text = re.sub(r"&lt;(@U\w+)&gt;", r"<\1>", escape(typed, quote=False))
    return re.sub(r"https?://(?:(?!&[lg]t;)[^\s|`])*[\w/]", r"<\g<0>>", text)


class Feed(chat.Feed):
    def __init__(self, driver, look, channel=None, ts=None):
        self.driver, self.channel, self.ts = driver, channel, ts
        self._look = look

    async def messages(self):
        return [self.driver.seen(channel, message) for channel, message in self._look()]


class Person(chat.Person):
    def __init__(self, driver, name):
        self.driver, self.name = driver, name
        self.space = driver.server.workspace
        self.id = self.space.add_user(name)
        self.key = f"slack:{self.id}"
        self.private = Feed(driver, self._shown_privately)
        self.home = Feed(driver, lambda: [(None, v) for v in [self.space.homes.get(self.id)] if v])

    def _shown_privately(self):
        shown = [(m["_channel"], m) for m in self.space.ephemerals if m["_for"] == self.id]
        for channel in self.space.channels.values():
            if channel.kind == "im" and self.id in channel.members:
                shown += [(channel.id, m) for m in channel.messages.values() if m["user"] == BOT]
        views = self.space.views.values()
        shown += [(None, v) for v in views if v["_for"] == self.id and "submit" not in v]
        return sorted(shown, key=lambda pair: pair[1].get("ts") or pair[1]["hash"])

    def mention_of(self):
        return f"<@{self.id}>"

    async def say(self, channel, text, thread_ts=None, files=None, **more):
        """Any message. `more` is added to it as Slack would send it."""
        if files:
            attached = [self.space.add_file(name, *file) for name, file in files.items()]
            more |= {"subtype": "file_share", "files": attached}
        message, sent = self.space.add_message(
            channel, self.id, thread_ts, text=as_sent(text), **more
        )
        await sent
        return channel, message

    async def mention(self, text, channel="general", files=None):
        where, message = await self.say(self.driver.named(channel), f"<@{BOT}> {text}", None, files)
        return self.driver.thread(where, message["ts"])

    async def direct_message(self, text):
        where, message = await self.say(self.space.direct_channel(self.id), text)
        return self.driver.thread(where, message["ts"])

    async def reply(self, thread, text, mention=False, files=None):
        text = f"<@{BOT}> {text}" if mention else text
        return await self.say(thread.channel, text, thread.ts, files)

    async def edit(self, sent, text):
        await self.space.edit(*sent, text=as_sent(text))

    async def delete(self, sent):
        await self.space.delete(sent[0], sent[1]["ts"])

    async def slash(self, text, channel="general"):
        """Run `/threadhand text`."""
        where = self.driver.named(channel).id
        payload = {"command": "/threadhand", "text": as_sent(text), "team_id": TEAM}
        payload |= {"user_id": self.id, "channel_id": where}
        payload["trigger_id"] = self.space.new_trigger(self.id)
        payload["response_url"] = self.space.new_response_url(where, self.id)
        await self._send("slash_commands", payload)

    async def open_home(self):
        channel = self.space.direct_channel(self.id).id
        event = {"type": "app_home_opened", "user": self.id, "channel": channel, "tab": "home"}
        await self.space.emit(event)
        return self.home

    async def click(self, message, label, row=None):
        await self._press(message, label, row)

    async def open_form(self, message, label, row=None):
        trigger = self.space.triggers[await self._press(message, label, row)]

        def opened():
            view = self.space.views.get(trigger.get("view") or message.id, {})
            return view if "submit" in view else None

        view = await eventually(opened, lambda: self.private._describe(f"the form of {label}"))
        fields = {
            block["label"]["text"]: [o["text"]["text"] for o in options_of(block["element"])]
            for block in _inputs(view)
        }
        return SeenForm(view["title"]["text"], fields, view["id"])

    async def submit(self, form, values):
        """Goes through every page. `form.raw` is the view's id."""
        left = dict(values)
        while True:
            view = self.space.views[form.raw]
            state = view.setdefault("_state", {})
            for block in _inputs(view):
                name, element = block["label"]["text"], block["element"]
                if name in left or block["block_id"] not in state:
                    state[block["block_id"]] = _filled(element, left.pop(name, None))
            for block in _inputs(view):
                filled = [v for k, v in state[block["block_id"]]["value"].items() if k != "type"]
                if not block["optional"] and not any(filled):
                    return f"{block['label']['text']}: Please complete this required field."
            more_pages = view["submit"]["text"] == "Next"
            assert more_pages or not left, f"The form has no {list(left)}"
            sent = public_form(view) | {"state": {"values": state}}
            ack = await self._send("interactive", self._payload("view_submission", view=sent))
            if ack.get("response_action") == "errors":
                assert ack["errors"].keys() <= state.keys(), "Errors name no input"
                return "\n".join(ack["errors"].values())
            if not ack:
                del self.space.views[form.raw]
                return ""
            assert ack["response_action"] == "update"
            view = self.driver.server.methods.keep_view(form.raw, self.id, ack["view"])
            if not more_pages:
                shown = reading.visible_text(view) if "submit" in view else ""
                return "\n".join(re.findall("^❌ (.*)", shown, re.M))

    def _payload(self, kind, **more):
        user = {"id": self.id, "team_id": TEAM}
        trigger = self.space.new_trigger(self.id)
        return {"type": kind, "user": user, "team": {"id": TEAM}, "trigger_id": trigger, **more}

    async def _send(self, kind, payload):
        ack = await self.space.sockets.send(kind, payload, PATIENCE)
        assert ack is not None, "Slack shows an error: the bot did not acknowledge."
        return ack

    async def _press(self, seen, label, row):
        channel, blocks, message = seen.raw
        found = [c for c in reading.controls(blocks) if c[1] == label and (row or "") in c[0]]
        assert found, f"No {label!r} in {seen}"
        _, _, element, option = found[0]
        action = {key: element[key] for key in ("type", "action_id", "value") if key in element}
        action |= {"block_id": "auto", "action_ts": self.space.new_ts()}
        if option:
            action["selected_option"] = option
        payload = self._payload("block_actions", actions=[action])
        if channel is None:
            payload["container"] = {"type": "view", "view_id": message["id"]}
            payload["view"] = public_form(message)
        else:
            private = "_for" in message
            container = {"type": "message", "channel_id": channel, "message_ts": message["ts"]}
            payload["container"] = container | {"is_ephemeral": private}
            payload["channel"] = {"id": channel}
            payload["response_url"] = self.space.new_response_url(channel, self.id, message)
            if not private:
                payload["message"] = public_form(message)
        await self._send("interactive", payload)
        return payload["trigger_id"]


def _inputs(view):
    return [block for block in view["blocks"] if block["type"] == "input"]


def _filled(element, typed):
    """An input's state: what was typed or chosen, else what it began with."""
    options = {option["text"]["text"]: option for option in options_of(element)}
    if element["type"] == "plain_text_input":
        assert len(typed or "") <= 3_000, "Slack takes no more than 3,000 characters"
        state = {"value": element.get("initial_value") if typed is None else typed or None}
    elif element["type"] in ("checkboxes", "multi_static_select"):
        chosen = (
            element.get("initial_options", []) if typed is None else map(options.__getitem__, typed)
        )
        state = {"selected_options": list(chosen)}
    else:
        state = {"selected_option": options[typed] if typed else element.get("initial_option")}
    return {element["action_id"]: state | {"type": element["type"]}}


class Driver(chat.Platform):
    name = "slack"

    def __init__(self, speed=20):
        """`speed` is how many times faster than life the rate limits recover."""
        self.server = SlackServer(speed)
        self.space = self.server.workspace
        self._people = {name: Person(self, name) for name in PEOPLE}
        self._connections_seen = 0
        self.channel("general")

    async def start(self):
        await self.server.start()

    async def close(self):
        await self.server.close()
        assert not self.server.violations, self.server.violations

    def config(self):
        return {"slack": self.server.config()}

    async def wait_until_connected(self, daemon):
        sockets = self.server.sockets
        await eventually(lambda: sockets.open and sockets.connections > self._connections_seen)
        self._connections_seen = sockets.connections

    def person(self, name):
        return self._people[name]

    def named(self, name, members=None):
        for channel in self.space.channels.values():
            if channel.name == name:
                return channel
        people = {self._people[member].id for member in members or PEOPLE}
        return self.space.add_channel(name, {BOT, *people}, "group" if members else "channel")

    def channel(self, name, members=None):
        return f"slack:{self.named(name, members).id}"

    def leave(self, person_name, channel_name):
        self.space.leave(self.named(channel_name), self._people[person_name].id)

    def close_thread(self, thread):
        thread.channel.archived = True

    def channel_feed(self, name):
        channel = self.named(name)

        def look():
            own = (m for m in channel.messages.values() if m["user"] == BOT)
            return [(channel.id, m) for m in own if m.get("thread_ts", m["ts"]) == m["ts"]]

        return Feed(self, look, channel)

    def thread(self, channel, ts):
        def look():
            starter = [channel.messages[ts]] if ts in channel.messages else []
            return [(channel.id, m) for m in starter + channel.replies(ts) if m["user"] == BOT]

        return Feed(self, look, channel, ts)

    async def threads(self):
        started = {
            message["thread_ts"]: channel
            for channel in self.space.channels.values()
            for message in channel.messages.values()
            if message["user"] == BOT and "thread_ts" in message
        }
        return [self.thread(started[ts], ts) for ts in sorted(started)]

    def seen(self, channel_id, message):
        names = {key: user["name"] for key, user in self.space.users.items()}
        blocks = message.get("blocks", [])
        controls = list(reading.controls(blocks))
        files = (self.space.files[file["id"]] for file in message.get("files", ()))
        return Seen(
            message.get("ts") or message["id"],
            reading.visible_text(message, names),
            buttons=[label for _, label, _, option in controls if not option],
            menu=[label for _, label, _, option in controls if option],
            links=reading.links(blocks),
            pinged={names.get(who, who) for who in message.get("_pinged", ())},
            files={file["name"]: file["_data"] for file in files},
            raw=(channel_id, blocks, message),
        )
