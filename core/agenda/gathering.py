"""Finding what belongs in an inbox or a digest, and keeping to what its reader may see."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.access.people import Person
from core.agenda.days import covered_until
from core.agenda.listings import Listing, Section
from core.agenda.reminders import snoozed_by
from core.board.marks import MARK
from core.board.visibility import Viewer, fetch_visible
from core.config import Config
from core.conversations.records import Conversation
from core.delivery.directory import Directory
from core.requests.answerers import may_answer
from core.requests.rows import Request, open_requests
from core.store import Db, Store
from core.worktrees.git import Checkout
from core.worktrees.release import is_merged
from core.worktrees.watching import get_known_snapshot

REQUESTS_SHOWN = 8
_ROWS_SHOWN = 6
_UNREAD_SECONDS = 7 * 86_400
"""A digest stops repeating an unread result after this long."""


@dataclass(frozen=True)
class Gatherer:
    config: Config
    store: Store
    directory: Directory
    viewer: Viewer

    @property
    def reader(self) -> str:
        return self.viewer.id if isinstance(self.viewer, Person) else self.viewer.channel_key

    async def inbox(
        self, now: float, *, after: int = 0, with_snoozed: bool = False, most: int = REQUESTS_SHOWN
    ) -> Listing:
        """Oldest first, from the request that follows the id `after`."""
        requests = await self.store.run(self._waiting, after)
        visible = await self._fetch_visible(request.conversation_id for request in requests)
        requests = [request for request in requests if request.conversation_id in visible]
        snoozed = {} if with_snoozed else await self.store.run(snoozed_by, self.reader, now)
        awake = [request for request in requests if request.id not in snoozed]
        return Listing(
            *("inbox", self.reader, now, [request.id for request in awake[:most]]),
            more=len(awake[most:]),
            snoozed=len(requests) - len(awake),
            with_snoozed=with_snoozed,
            visible=self._links(visible[request.conversation_id] for request in awake[:most]),
            incomplete=self.directory.may_know_later,
        )

    async def digest(self, now: float) -> Listing:
        """A person's tells of their own conversations, and a channel's of everyone's."""
        inbox = await self.inbox(now)
        since = await self.store.run(covered_until, self.reader, now)
        found, spending = await self.store.run(self._happenings, since, now)
        visible = await self._fetch_visible(
            [*(each for ids in found for each in ids), *(row[0] for row in spending)]
        )
        failed, finished, changed = ([visible[i] for i in ids if i in visible] for ids in found)
        unmerged = [each for each in changed if await self._is_unmerged(each)]
        sections = [
            Section("failed", *_first_rows(failed)),
            Section("finished", *_first_rows(finished)),
            Section("unmerged", *_first_rows(unmerged)),
        ]
        cost, unpriced = dict[str, float](), 0
        for conversation_id, currency, amount, turns in spending:
            if conversation_id in visible:
                unpriced += turns
                cost |= {currency: cost.get(currency, 0) + amount} if amount else {}
        shown = (visible[each] for section in sections for each in section.conversations)
        return replace(
            inbox,
            kind="digest",
            sections=[section for section in sections if section.conversations],
            cost=cost,
            unpriced=unpriced,
            visible=inbox.visible | self._links(shown),
            incomplete=self.directory.may_know_later,
        )

    async def recheck(self, listing: Listing) -> Listing:
        """Without what the reader can no longer see."""
        visible = await self._fetch_visible(listing.visible)
        incomplete = listing.incomplete or self.directory.may_know_later
        return replace(listing, visible=self._links(visible.values()), incomplete=incomplete)

    def _waiting(self, db: Db, after: int) -> list[Request]:
        requests, viewer = [each for each in open_requests(db) if each.id > after], self.viewer
        if isinstance(viewer, Person):
            return [each for each in requests if may_answer(db, self.config, each, viewer)]
        return requests

    def _happenings(
        self, db: Db, since: float, now: float
    ) -> tuple[list[list[str]], list[tuple[str, str, float, int]]]:
        """Ids of what failed, finished and changed files; and each conversation's spending."""
        person = self.viewer.id if isinstance(self.viewer, Person) else None
        values = {"person": person, "since": since, "lately": min(since, now - _UNREAD_SECONDS)}
        own, fresh = ("owner = :person" if person else "TRUE"), "updated_at > :since"
        unread = f"updated_at > :lately AND {MARK} != ''" if person else fresh
        conditions = (
            f"status = 'failed' AND ({fresh} OR {unread})",
            f"status = 'completed' AND {unread}",
            "worktree = 'ready' AND status NOT IN ('running', 'approval', 'question')",
        )
        listed = f"SELECT id FROM listed_conversations AS c WHERE {own} AND NOT archived"
        found = [
            [row[0] for row in db.execute(f"{listed} AND {each} ORDER BY updated_at DESC", values)]
            for each in conditions
        ]
        spending = db.execute(
            "SELECT c.id, currency, total(turns.cost), sum(turns.cost IS NULL)"
            " FROM conversations AS c JOIN turns ON conversation_id = c.id"
            f" WHERE {own} AND updated_at >= :since AND ended_at > :since GROUP BY c.id",
            values,
        )
        return found, [tuple(row) for row in spending]

    async def _is_unmerged(self, conversation: Conversation) -> bool:
        """Uncommitted changes, or commits that neither the base nor a remote's base has."""
        if await _is_dirty(conversation.checkout):
            return True
        branch, base = conversation.branch, conversation.base
        if not (branch and base and conversation.repo in self.config.repos):
            return False
        repo = Checkout(self.config.repos[conversation.repo].path)
        known = (f"^{conversation.base_commit}", f"^refs/heads/{base}")
        ahead = await repo.ask("rev-list", "-1", "--ignore-missing", f"refs/heads/{branch}", *known)
        return bool(ahead) and not await is_merged(repo, branch, base)

    async def _fetch_visible(self, ids: Iterable[str]) -> dict[str, Conversation]:
        sql = "SELECT * FROM listed_conversations WHERE id IN (SELECT value FROM json_each(?))"
        wanted = json.dumps(list(ids))
        found = await self.store.run(
            lambda db: list(map(Conversation.from_row, db.all(sql, wanted)))
        )
        visible = await fetch_visible(self.store, self.directory, self.viewer, found)
        return {conversation.id: conversation for conversation in visible}

    def _links(self, conversations: Iterable[Conversation]) -> dict[str, list[str]]:
        link_to = self.directory.link_to
        return {each.id: [link_to(each.place), link_to(each.console)] for each in conversations}


async def _is_dirty(checkout: Checkout) -> bool:
    if known := get_known_snapshot(checkout.folder):
        return known.tree != await checkout.ask("rev-parse", "HEAD^{tree}")
    return bool(await checkout.ask("status", "--porcelain"))


def _first_rows(conversations: list[Conversation]) -> tuple[list[str], int]:
    return [each.id for each in conversations[:_ROWS_SHOWN]], len(conversations[_ROWS_SHOWN:])
