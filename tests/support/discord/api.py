"""The HTTP routes for people, channels and messages. A handler's name is the call's name."""

from tests.support.discord import world
from tests.support.discord.gateway import without_content
from tests.support.discord.rates import OLD_EDITS, RENAMES
from tests.support.discord.refusals import Refused, check_command, check_message, check_thread
from tests.support.discord.world import BOT, DIRECT, FORUM, GUILD, OWNER, TEXT

ROUTES = []
_NONCE_SECONDS = 180


def route(method, path):
    def register(handler):
        ROUTES.append((method, path, handler))
        return handler

    return register


@route("GET", "/users/@me")
def me(server, call):
    return server.world.users[BOT]


@route("GET", r"/users/{user:\d+}")
def user(server, call):
    if call.ids["user"] not in server.world.users:
        raise Refused(404, 10013, "Unknown User")
    return server.world.users[call.ids["user"]]


@route("GET", "/oauth2/applications/@me")
def application(server, call):
    return {
        "id": BOT,
        "name": "Threadhand",
        "description": "",
        "icon": None,
        "bot_public": False,
        "bot_require_code_grant": False,
        "owner": server.world.users[OWNER],
        "verify_key": "",
        "flags": 1 << 19 if server.message_content else 0,
        "approximate_guild_count": 1,
        "interactions_endpoint_url": server.interactions_endpoint,
    }


@route("GET", "/gateway/bot")
def gateway(server, call):
    remaining = 1000 - server.gateway.identifies
    limit = {"total": 1000, "remaining": remaining, "reset_after": 3_600_000, "max_concurrency": 1}
    return {"url": server.gateway_url, "shards": 1, "session_start_limit": limit}


@route("GET", f"/applications/{BOT}/commands")
def commands(server, call):
    return list(server.commands.values())


@route("POST", f"/applications/{BOT}/commands")
def set_command(server, call):
    check_command(call.body)
    added = {"id": server.world.new_id(), "application_id": BOT, "nsfw": False}
    server.commands[call.body["name"]] = call.body | added
    return server.commands[call.body["name"]]


@route("GET", f"/guilds/{GUILD}/members/{{user}}")
def member(server, call):
    if call.ids["user"] not in server.world.roles_of:
        raise Refused(404, 10007, "Unknown Member")
    return server.world.member_json(call.ids["user"])


@route("POST", "/users/@me/channels")
def open_direct(server, call):
    if (user_id := str(call.body["recipient_id"])) not in server.world.users:
        raise Refused(400, 50033, "Invalid Recipient(s)")
    return server.world.channel_json(server.world.direct(user_id))


@route("GET", "/channels/{channel}")
def channel(server, call):
    return server.world.channel_json(server.world.reach(call.ids["channel"]))


@route("GET", "/channels/{channel}/thread-members/{user}")
def thread_member(server, call):
    thread = server.world.reach(call.ids["channel"])
    if call.ids["user"] not in thread.members:
        raise Refused(404, 10007, "Unknown Member")
    joined = {"join_timestamp": world.timestamp(), "flags": 0}
    return {"id": thread.id, "user_id": call.ids["user"], **joined}


def _check_unlocked(server, thread):
    if thread.locked and not server.world.permissions(BOT, thread) & world.MANAGE_THREADS:
        raise Refused(403, 160005, "Thread is locked")


@route("PATCH", "/channels/{channel}")
def change_thread(server, call):
    thread = server.world.reach(call.ids["channel"], world.SEND_IN_THREADS)
    _check_unlocked(server, thread)
    if thread.archived and call.body.get("archived") is not False:
        raise Refused(400, 50083, "Thread is archived")
    if "name" in call.body:
        server.world.reach(thread.id, 0 if thread.owner == BOT else world.MANAGE_THREADS)
        check_thread(call.body)
        server.rates.spend("rename", thread.id, RENAMES, "shared")
        thread.name = call.body["name"]
    server.archive(thread, call.body.get("archived", False), thread.locked)
    return server.world.channel_json(thread)


def _message_in(holder, call):
    if (found := holder.messages.get(call.ids["message"])) is None:
        raise Refused(404, 10008, "Unknown Message")
    return found


def _as_read(server, holder, found):
    found = found | {"attachments": [server.signed(file) for file in found["attachments"]]}
    return found if server.message_content or holder.type == DIRECT else without_content(found)


@route("GET", "/channels/{channel}/messages/{message}")
def message(server, call):
    holder = server.world.reach(call.ids["channel"], world.HISTORY)
    return _as_read(server, holder, _message_in(holder, call))


@route("GET", "/channels/{channel}/messages")
def history(server, call):
    holder, limit = server.world.reach(call.ids["channel"]), int(call.query.get("limit", 50))
    if not 1 <= limit <= 100:
        raise Refused(400, 50035, "Invalid Form Body: limit", bots_fault=True)
    if not server.world.permissions(BOT, holder) & world.HISTORY:
        return []
    after, before = int(call.query.get("after", 0)), int(call.query.get("before", 2**63))
    found = [m for m in holder.messages.values() if after < int(m["id"]) < before]
    page = found[:limit] if "after" in call.query else found[-limit:]
    return [_as_read(server, holder, m) for m in reversed(page)]


@route("POST", "/channels/{channel}/messages")
def post(server, call):
    holder, body = server.world.reach(call.ids["channel"]), call.body
    needs = world.SEND_IN_THREADS if holder.parent else world.SEND
    server.world.reach(holder.id, needs | (world.ATTACH if call.files else 0))
    _check_unlocked(server, holder)
    if holder.type == FORUM:
        raise Refused(400, 50008, "Cannot send messages in a non-text channel", bots_fault=True)
    if holder.type == DIRECT and holder.members & server.world.closed_to_messages:
        raise Refused(403, 50007, "Cannot send messages to this user")
    check_message(body, call.files)
    nonce, now = body.get("nonce"), server.clock.for_ages()
    first, until = server.nonces.get(nonce, (None, now))
    if body.get("enforce_nonce") and until > now:
        return first
    made = server.publish(server.bots_message(holder, body, call.files), nonce)
    if nonce:
        server.nonces[nonce] = (made, now + _NONCE_SECONDS)
    return made


def _own_message(server, call, status, code):
    holder = server.world.reach(call.ids["channel"])
    found = _message_in(holder, call)
    if found["author"]["id"] != BOT:
        raise Refused(status, code, "Not the bot's message", bots_fault=True)
    return holder, found


@route("PATCH", "/channels/{channel}/messages/{message}")
def edit(server, call):
    holder, found = _own_message(server, call, 403, 50005)
    if holder.archived:
        raise Refused(400, 50083, "Thread is archived")
    _check_unlocked(server, holder)
    check_message(call.body, call.files, before=found)
    if server.clock.for_ages() - server.born[found["id"]] > 3600:
        server.rates.spend("old_edit", holder.id, OLD_EDITS, code=30046)
    server.update(found, edited_timestamp=world.timestamp(), **server.bots_fields(call.body))
    return found


@route("DELETE", "/channels/{channel}/messages/{message}")
def delete(server, call):
    server.delete(_own_message(server, call, 403, 50013)[1])


@route("POST", "/channels/{channel}/messages/{message}/threads")
def open_thread(server, call):
    parent = server.world.reach(call.ids["channel"], world.OPEN_THREADS)
    if parent.type != TEXT:
        raise Refused(400, 50024, "Cannot execute action on this channel type", bots_fault=True)
    starter = _message_in(parent, call)
    check_thread(call.body)
    if starter["id"] in server.world.channels:
        raise Refused(400, 160004, "A thread has already been created for this message")
    thread = server.add_thread(parent, call.body["name"], starter)
    thread.archive_minutes = call.body.get("auto_archive_duration", 1440)
    return server.world.channel_json(thread)


@route("POST", "/channels/{channel}/threads")
def open_forum_post(server, call):
    forum = server.world.reach(call.ids["channel"], world.SEND)
    if forum.type != FORUM:
        raise Refused(400, 50024, "The stand-in opens these only in forums", bots_fault=True)
    check_thread(call.body)
    check_message(call.body["message"], call.files)
    thread = server.add_thread(forum, call.body["name"])
    first = server.bots_message(thread, call.body["message"], call.files, id=thread.id)
    return server.world.channel_json(thread) | {"message": server.publish(first)}
