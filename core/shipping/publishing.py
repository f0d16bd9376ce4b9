"""Taking a conversation's work to a commit, up to date with its base, and to its remote."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from core.access.audit import AuditEntry, add_audit_entry
from core.access.people import Person, Role, require_role
from core.config import Config
from core.conversations.creating import title_from
from core.conversations.prompt_notes import add_memo
from core.conversations.records import Conversation, update_conversation
from core.conversations.services import Services
from core.conversations.shared_extras import SUBJECT
from core.conversations.turns import Turn, running_turn
from core.errors import Refusal
from core.shipping.withholding import check_push, sift
from core.store import Db
from core.workspaces.git_access import git_access
from core.workspaces.prepare import prepare_folder
from core.worktrees.base import current_branch
from core.worktrees.git import Checkout, printable
from core.worktrees.merging import Conflict, merge_in
from core.worktrees.publish import (
    Author,
    Commit,
    commit_all,
    count_commits,
    fetch_branch,
    push_branch,
    tip_of,
)
from core.worktrees.release import check_nothing_unfinished
from core.worktrees.remotes import Remote, find_remote


@dataclass(frozen=True)
class Committed:
    commit: Commit | None
    """None when there was nothing to commit."""
    subject: str
    guarded: list[str]
    """The files that have changed, and were left out."""


@dataclass(frozen=True)
class Synced:
    merged: dict[str, int]
    """How many commits came from each branch."""
    conflict: tuple[str, str, list[str]] | None = None
    """The branch and commit that could not be merged, and the files."""


@dataclass(frozen=True)
class Shipment:
    """A conversation's branch, in the bot's hands for one person."""

    services: Services
    conversation: Conversation
    person: Person
    repo: Checkout
    branch: str
    base: str
    remote: Remote | None

    @property
    def checkout(self) -> Checkout:
        return self.conversation.checkout

    async def commit(self, message: str, mask: Callable[[str], str]) -> Committed:
        store, conversation = self.services.store, self.conversation
        if not message:
            is_first = not await self.count_own_commits()
            turn = None if is_first else await store.run(last_change, conversation.id)
            subject = turn and (SUBJECT.get(turn) or title_from(turn.text))
            message = subject or conversation.title
        subject, _, body = mask(message).partition("\n")
        message = "\n\n".join(filter(None, [subject, body.strip(), self._trailers()]))
        guarded: list[str] = []

        async def without_guarded(old: str, new: str) -> str:
            sifted = await sift(self.services, conversation, old, new, to_commit=True)
            guarded.extend(sifted.guarded)
            return sifted.tree

        async with self._writing():
            commit = await commit_all(self.checkout, message, self._author(), without_guarded)
        if commit:
            await self.record(f"Committed {commit.id[:10]} to {self.branch}")
            await store.run(update_conversation, conversation.id, added=0, removed=0)
            but = ", but for guarded files, which must stay uncommitted" if guarded else ""
            memo = f"[{self.person.name} committed all the changes as {commit.id[:10]}{but}.]"
            await store.run(add_memo, conversation.id, memo)
        return Committed(commit, subject, guarded)

    async def sync(self) -> Synced:
        """What others pushed to this branch comes first, then the base."""
        remote, sources = self.remote, {}
        for branch in dict.fromkeys([self.branch, self.base]):
            if remote and (tip := await fetch_branch(self.repo, remote.name, branch)):
                sources[f"{remote.name}/{branch}"] = tip
            elif branch == self.base:
                if not (tip := await tip_of(self.repo, f"refs/heads/{branch}")):
                    raise Refusal(f"The base, `{branch}`, is gone, so nothing was merged.")
                sources[branch] = tip
        merged: dict[str, int] = {}
        for name, tip in sources.items():
            message = f"Merge {name} into {self.branch}\n\n{self._trailers()}"
            try:
                async with self._writing():
                    merged[name] = await merge_in(self.checkout, tip, message, self._author())
            except Conflict as conflict:
                return Synced(merged, (name, tip, conflict.paths))
            except Refusal as refusal:
                if came := [earlier for earlier, commits in merged.items() if commits]:
                    reason = f"`{came[0]}` came in, but not `{name}`. {refusal.reason}"
                    raise Refusal(reason, fix=refusal.fix, output=refusal.output) from None
                raise
            if merged[name]:
                await self.record(f"Merged {name} into {self.branch}")
                memo = f"[{self.person.name} merged {name} in, so files may have changed.]"
                await self.services.store.run(add_memo, self.conversation.id, memo)
        return Synced(merged)

    async def push(self) -> bool:
        """False if the remote had it all."""
        remote, usual = (
            self.require_remote(),
            self.conversation.repo_config(self.services.config).base,
        )
        if self.branch in (self.base, usual, await _main_branch(self.repo, remote)):
            require_role(self.person, Role.ADMIN, f"Pushing straight to `{self.branch}`")
        # A turn may be running, so what is pushed is the very commit that was checked.
        tip = await self.repo.git("rev-parse", "--verify", f"refs/heads/{self.branch}")
        await check_push(self.services, self.conversation, self.repo, remote.name, tip)
        if pushed := await push_branch(self.repo, remote.name, self.branch, tip):
            await self.record(f"Pushed {self.branch} to {remote.name} at {tip[:10]}")
        return pushed

    async def record(self, effect: str) -> None:
        """Put it in the audit at once, since the next step may fail."""
        entry = AuditEntry(time.time(), self.conversation.id, self.person.id, "shipped", effect)
        await self.services.store.run(add_audit_entry, entry)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        """The agent may have gone on while the remote was being asked."""
        async with git_access(self.services, self.conversation, writes=True) as checkout:
            await self.services.store.run(check_at_rest, self.conversation.id)
            await _check_branch(checkout, self.branch)
            yield

    def require_remote(self) -> Remote:
        if self.remote is None:
            raise Refusal(
                f"`{self.conversation.repo}` has no remote, so there is nowhere to push.",
                fix="An admin can add one with `git remote add origin URL`.",
            )
        return self.remote

    async def count_own_commits(self) -> int:
        """Those that the base does not have."""
        tip = await self._find_base()
        return await count_commits(self.checkout, "HEAD", tip) if tip else 0

    async def list_moved_submodules(self) -> list[str]:
        """Those that the branch adds, or points at another commit than its base did."""
        tip = await self._find_base()
        if not (fork := tip and await self.checkout.ask("merge-base", tip, "HEAD")):
            return []
        listing = await self.checkout.fields("diff-tree", "-r", "-z", "--no-renames", fork, "HEAD")
        entries = zip(listing[::2], listing[1::2], strict=True)
        return [printable(path) for entry, path in entries if entry.split()[1] == "160000"]

    async def _find_base(self) -> str | None:
        """Its newest commit; None also before the branch's first."""
        bases = [f"refs/remotes/{self.remote.name}/{self.base}"] if self.remote else []
        for ref in (*bases, f"refs/heads/{self.base}"):
            if (tip := await tip_of(self.repo, ref)) and await tip_of(self.checkout, "HEAD"):
                return tip
        return None

    def _author(self) -> Author:
        return _author_of(self.services.config, self.person.id, self.person.name)

    def _trailers(self) -> str:
        conversation = self.conversation
        owner = _author_of(self.services.config, conversation.owner, conversation.owner_name)
        lines = [
            f"Requested-by: {each.name}" + (f" <{each.email}>" if each.email else "")
            for each in dict.fromkeys([self._author(), owner])
        ]
        if owner.email and owner != self._author():
            lines[1] = f"Co-authored-by: {owner.name} <{owner.email}>"
        return "\n".join(lines)


def _author_of(config: Config, person_id: str, name: str) -> Author:
    known = config.people.get(person_id)
    name = (known and known.git_name) or name
    return Author(" ".join(name.split()), known.git_email if known else None)


def last_change(db: Db, conversation_id: str) -> Turn | None:
    """The latest turn that changed files."""
    row = db.one(
        "SELECT * FROM turns WHERE conversation_id = ? AND changes != '[]'"
        " ORDER BY ended_at DESC LIMIT 1",
        conversation_id,
    )
    return Turn.from_row(row) if row else None


def check_at_rest(db: Db, conversation_id: str) -> None:
    sharing = db.all(
        "SELECT id FROM conversations WHERE state = 'running'"
        " AND folder = (SELECT folder FROM conversations WHERE id = ?)",
        conversation_id,
    )
    if any(running_turn(db, row["id"]) for row in sharing):
        raise Refusal(
            "An agent is at work in this folder, so nothing was changed.",
            fix="Wait for its turn to end, or press Stop.",
        )


async def prepare_shipment(services: Services, conversation_id: str, person: Person) -> Shipment:
    """Restores a released worktree. Refuses one that git is in the middle of changing."""
    conversation = await prepare_folder(services, conversation_id)
    settings = conversation.repo_config(services.config)
    if conversation.git_dir is None:
        raise Refusal(f"`{conversation.repo}` is not a git repository.")
    async with git_access(services, conversation) as checkout:
        own = None if conversation.worktree == "off" else conversation.branch
        branch = await _check_branch(checkout, own)
    repo, base = Checkout(settings.path), conversation.base or settings.base
    remote = await find_remote(repo, base)
    if base in (None, "HEAD"):
        base = await _main_branch(repo, remote)
    base = (base or branch).removeprefix(f"{remote.name}/" if remote else "")
    return Shipment(services, conversation, person, repo, branch, base, remote)


async def _check_branch(checkout: Checkout, own: str | None) -> str:
    """The branch that is checked out, which must be `own` if that is given."""
    check_nothing_unfinished(checkout)
    branch = await current_branch(checkout)
    if branch is None or own not in (None, branch):
        where = f"`{branch}`" if branch else "a detached HEAD"
        raise Refusal(
            f"The folder is on {where}, so nothing was changed.",
            fix=f"Have the agent take its work to {f'`{own}`' if own else 'a branch'}.",
        )
    return branch


async def _main_branch(repo: Checkout, remote: Remote | None) -> str | None:
    default = remote and await repo.ask(
        "symbolic-ref", "--short", f"refs/remotes/{remote.name}/HEAD"
    )
    if default:
        return default.partition("/")[2]
    for name in ("main", "master"):
        if await repo.git("for-each-ref", f"refs/heads/{name}", f"refs/remotes/*/{name}"):
            return name
    return None
