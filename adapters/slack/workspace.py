"""Who is who in the workspace, and who can read what."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from cachetools import FIFOCache

from adapters.slack.api import Api, Json
from adapters.slack.installation import Identity
from adapters.slack.memory import Cache
from core.access.people import Account
from core.delivery.places import Place
from core.delivery.surface import Channel, DeliveryError, Rejected, Unreachable
from core.tasks import Tasks

log = logging.getLogger(__name__)
_NAME_SECONDS = 600
_NAME_PATIENCE = 1.0
"""An envelope has three seconds in all, so a name is not worth more than this."""
_MOST_TO_LOOK_UP = 30


@dataclass(frozen=True)
class _User:
    bot: bool
    active: bool
    full_member: bool


def _channel_from(info: Json) -> Channel:
    return Channel(
        info.get("name", "direct message"),
        public=not any(map(info.get, ("is_private", "is_im", "is_mpim"))),
        direct=bool(info.get("is_im")),
        outsiders=bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared")),
    )


class Workspace:
    def __init__(self, api: Api, me: Identity, tasks: Tasks) -> None:
        self._api = api
        self._me = me
        self._tasks = tasks
        self._accounts = FIFOCache[str, tuple[float, Account]](5_000)
        self._users = Cache(self._load_user, 60)
        self._insiders = Cache(self._load_insiders, 300)
        self._joined = Cache(self._load_joined, 30)
        self.channels = Cache(self._load_channel, 30)
        self.members = Cache(self._load_members, 30)
        self.groups = Cache(self._load_groups, 60)
        self.direct_places = Cache(self._load_direct_place, 86_400)

    async def fetch_account(self, user_id: str) -> Account:
        """Never fails, and never waits for someone who has been seen before."""
        seen_at, account = self._accounts.get(user_id, (None, Account("slack", user_id)))
        if seen_at is None:
            await asyncio.wait([self._tasks.spawn(self._learn(user_id))], timeout=_NAME_PATIENCE)
            return self._accounts.get(user_id, (None, account))[1]
        if seen_at < time.monotonic() - _NAME_SECONDS:
            self._tasks.spawn(self._learn(user_id))
        return account

    async def fetch_groups(self, user_id: str) -> frozenset[str]:
        groups = await self.groups.fetch("")
        return frozenset(f"slack:group:{group}" for group in groups if user_id in groups[group])

    async def fetch_can_read(self, user_id: str, channel: str) -> bool:
        user = await self._users.fetch(user_id)
        if not user.active:
            return False
        if channel.startswith("D"):  # One call for each person, not two for each direct message.
            return (await self.direct_places.fetch(user_id)).channel == channel
        if user.full_member and await self._fetch_is_public(channel):
            return True
        return user_id in await self.members.fetch(channel)

    async def fetch_readers(self, channel: str) -> frozenset[str] | None:
        if (await self.channels.fetch(channel)).public:
            return None
        members = await self.members.fetch(channel) - {self._me.user_id}
        if len(members) > _MOST_TO_LOOK_UP:
            return members
        users = await asyncio.gather(*map(self._users.fetch, members))
        return frozenset(key for key, user in zip(members, users, strict=True) if not user.bot)

    async def fetch_open_to(self, channel: str, other: str) -> bool:
        """A guest reads only the channels that they were added to, public or not."""
        if channel.startswith("D") or not await self._fetch_is_public(channel):
            return False
        if (await self.channels.fetch(other)).outsiders:
            return False
        guests = await self.members.fetch(other) - await self._insiders.fetch("")
        return not guests or guests <= await self.members.fetch(channel)

    async def fetch_is_shared(self, channel: str) -> bool:
        """Whether outsiders are in the channel. Nobody can be added to a direct message."""
        if channel.startswith("D"):
            return False
        if self.channels.has(channel):
            return (await self.channels.fetch(channel)).outsiders
        return (await self._fetch_listed(channel)).outsiders

    def forget_memberships(self) -> None:
        """The events that would have kept them fresh may have been missed."""
        self.members.clear()
        self.groups.clear()
        self.channels.clear()
        self._joined.clear()

    def forget_channel(self, channel: str) -> None:
        self.members.forget(channel)
        self.channels.forget(channel)
        self._joined.clear()

    async def _fetch_is_public(self, channel: str) -> bool:
        return (await self._fetch_listed(channel)).public

    async def _fetch_listed(self, channel: str) -> Channel:
        """For what is asked of every channel. Slack describes only 50 a minute one by one."""
        with suppress(Unreachable):  # The list needs the scopes of every kind of channel.
            if listed := (await self._joined.fetch("")).get(channel):
                return listed
        return await self.channels.fetch(channel)

    async def _load_joined(self, _: str) -> dict[str, Channel]:
        kinds = "public_channel,private_channel,mpim"
        joined = self._api.items("users.conversations", "channels", types=kinds)
        return {each["id"]: _channel_from(each) async for each in joined}

    async def _learn(self, user_id: str) -> None:
        try:
            await self._users.fetch(user_id)
        except DeliveryError as error:
            log.warning("Could not look up %s: %r", user_id, error)

    async def _load_user(self, user_id: str) -> _User:
        user = (await self._api.call("users.info", user=user_id))["user"]
        profile = user.get("profile", {})
        name = profile.get("display_name") or profile.get("real_name") or user.get("name", "")
        account = Account("slack", user_id, name, user.get("tz"))
        self._accounts[user_id] = (time.monotonic(), account)
        return _User(bool(user.get("is_bot")), not user.get("deleted"), self._is_full_member(user))

    async def _load_insiders(self, _: str) -> frozenset[str]:
        users = self._api.items("users.list", "members")
        return frozenset([user["id"] async for user in users if self._is_full_member(user)])

    def _is_full_member(self, user: Json) -> bool:
        teams = [user.get("team_id"), *user.get("enterprise_user", {}).get("teams", [])]
        guest = any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger")))
        return self._me.team_id in teams and not guest

    async def _load_channel(self, channel: str) -> Channel:
        described = await self._api.call("conversations.info", channel=channel)
        return _channel_from(described["channel"])

    async def _load_members(self, channel: str) -> frozenset[str]:
        members = self._api.items("conversations.members", "members", channel=channel)
        return frozenset([member async for member in members])

    async def _load_groups(self, _: str) -> dict[str, frozenset[str]]:
        try:
            listed = await self._api.call("usergroups.list", include_users=True)
        except Rejected as error:
            if str(error) in ("plan_upgrade_required", "paid_teams_only"):
                return {}
            raise
        return {group["id"]: frozenset(group.get("users", ())) for group in listed["usergroups"]}

    async def _load_direct_place(self, user_id: str) -> Place:
        opened = await self._api.call("conversations.open", users=user_id)
        return Place("slack", opened["channel"]["id"])
