"""Keeping a conversation's real branch and index in step with its agent's private ones."""

import asyncio
import weakref
from contextlib import suppress
from pathlib import Path

from core.config import Config
from core.errors import Refusal
from core.processes.launch import Workspace
from core.processes.supervisor import Supervisor
from core.worktrees.git import Checkout, GitError, GitUnanswered
from core.worktrees.private_git import Agreed, PrivateGit
from core.worktrees.taking import Offer, Taker, Unreadable

_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


class GitSync:
    def __init__(self, supervisor: Supervisor, config: Config, workspace: Workspace) -> None:
        self._checkout = Checkout(workspace.folder, workspace.git_dir)
        self._private = PrivateGit(self._checkout)
        self._taker = Taker(supervisor, config, workspace, self._private)
        self._lock = _locks.setdefault(self._private.git_dir, asyncio.Lock())

    async def begin(self) -> None:
        """Make the private git folder, or have it borrow from today's history."""
        if self._private.borrows_todays_history():
            return
        async with self._lock:
            if not (agreed := self._private.read_agreed()):
                await self._reset()
            elif not self._private.borrows_todays_history():
                await self._change_lender(agreed)

    async def _change_lender(self, agreed: Agreed) -> None:
        private = self._private
        if agreed.history:
            await private.history.update()
            with suppress(Unreadable):
                await self._taker.drop_dead_refs(agreed)
        await private.give_refs()
        await private.give_objects(await self._commit_if_there(agreed.commit))
        if not agreed.history:
            await private.take_back_refs(agreed.branch)
            with suppress(Unreadable):  # What is damaged stays so, and the next `settle` tells.
                await self._taker.stop_borrowing(agreed)
        private.save_agreed(agreed)

    async def _commit_if_there(self, commit: str) -> str:
        return await self._checkout.ask("rev-parse", "--verify", "--quiet", f"{commit}^{{}}") or ""

    def is_due(self) -> bool:
        private, agreed = self._private, self._private.read_agreed()
        return agreed is not None and (agreed.real_stamp, agreed.private_stamp) != (
            private.real_stamp(agreed.branch),
            private.private_stamp(agreed.branch),
        )

    async def settle(self, *, after_writing: bool = False) -> str:
        """Bring each side what the other did. Returns anything that the thread should be told."""
        if self._private.read_agreed():
            await self.begin()
        async with self._lock:
            if not (agreed := self._private.read_agreed()):
                return ""
            try:
                return await self._settle_or_reset(agreed, after_writing)
            except (OSError, RecursionError) as error:
                raise GitError(
                    "The agent's own git folder cannot be written.",
                    fix="Check the disk, and have the agent undo any change to its permissions.",
                    output=str(error),
                ) from error

    async def fetch_strays(self) -> list[str]:
        """The tips of all that the agent has committed, also beside the conversation's branch."""
        if not self._private.read_agreed():
            return []
        await self.begin()
        async with self._lock:
            if not (agreed := self._private.read_agreed()):
                return []
            try:
                return await self._taker.fetch_strays(agreed)
            except Unreadable as error:
                raise Refusal(
                    f"The agent's other branches and stashes could not be taken ({error}), so the"
                    " worktree was left as it is.",
                    fix="Have the agent mend or delete them. `!sh git fsck` may name the cause.",
                ) from None

    async def _settle_or_reset(self, agreed: Agreed, after_writing: bool) -> str:
        if after_writing:
            await self._private.give_refs()
        try:
            return await self._settle(agreed, after_writing) if self.is_due() else ""
        except Unreadable as error:
            await self._reset()
            return (
                f"The agent's latest commits could not be taken from its isolation: {error}."
                " Its files are intact, and count as uncommitted."
            )

    async def _settle(self, agreed: Agreed, after_writing: bool) -> str:
        private, news = self._private, ""
        real_stamp, private_stamp = (
            private.real_stamp(agreed.branch),
            private.private_stamp(agreed.branch),
        )
        branch, commit = await private.fetch_real_head()
        real_moved = (branch, commit) != (agreed.branch, agreed.commit)
        real_touched = real_stamp != agreed.real_stamp
        if private_stamp != agreed.private_stamp:
            offer = await self._taker.fetch_offer(agreed)
            if committed := offer.commit != agreed.commit:
                await asyncio.to_thread(private.take_large_files)
            if not real_moved and (committed or not (after_writing and real_touched)):
                await self._accept(offer, commit)
                private.save_agreed(
                    Agreed(branch, offer.commit, private.real_stamp(branch), private_stamp)
                )
                return ""
            if committed and offer.commit != commit:
                kept = f"refs/threadhand/displaced/{offer.commit[:12]}"
                await self._checkout.git("update-ref", kept, offer.commit)
                news = (
                    "The branch was moved while the agent was committing to it. The agent's files"
                    f" are intact, and its commits are kept as `{kept}`."
                )
        if real_moved:
            await private.give_refs()
        await private.give_objects(commit, await self._commit_if_there(agreed.commit))
        await asyncio.to_thread(private.give_index)
        if real_moved:
            await asyncio.to_thread(private.give_head, branch, commit)
        real_stamp = real_stamp if branch == agreed.branch else private.real_stamp(branch)
        private.save_agreed(Agreed(branch, commit, real_stamp, private.private_stamp(branch)))
        return news

    async def _reset(self) -> None:
        private = self._private
        private.folder.root.mkdir(exist_ok=True)
        (branch, commit), *_ = await asyncio.gather(
            private.fetch_real_head(),
            private.give_settings(),
            private.give_submodules(),
            private.give_refs(),
            asyncio.to_thread(private.give_index),
        )
        await private.give_objects(commit)
        await asyncio.to_thread(private.give_head, branch, commit)
        stamps = private.real_stamp(branch), private.private_stamp(branch)
        private.save_agreed(Agreed(branch, commit, *stamps))

    async def _accept(self, offer: Offer, commit: str) -> None:
        git = self._checkout.git
        try:
            await git("read-tree", "--reset", offer.tree)
            if offer.conflicts:
                await git("update-index", "-z", "--index-info", stdin=offer.conflicts)
        except GitUnanswered:
            raise
        except GitError as error:
            raise Unreadable("its index is not valid") from error
        if offer.commit != commit:
            await git("update-ref", "-m", "threadhand: by the agent", "HEAD", offer.commit, commit)
