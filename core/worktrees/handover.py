"""Keeping a conversation's real branch and index in step with its agent's private ones.

The private git folder is only ever read by a git inside the isolation. What comes out is a pack,
which is checked as one from a stranger would be, and it moves one branch.
"""

import asyncio
import os
import re
import tempfile
import weakref
from dataclasses import dataclass, replace
from io import BufferedRandom
from pathlib import Path

from core.config import Config
from core.errors import Refusal
from core.processes.launch import Launch, Workspace, environment
from core.processes.supervisor import Process, Supervisor
from core.worktrees.git import Checkout, GitError
from core.worktrees.private_git import Agreed, PrivateGit

PACK_BYTES = 2**30
_EXPORT_SECONDS = 300
_CONFLICT_BYTES = 2**24
# Commits on a side branch count when they carry on from the conversation's, and a visit to some
# other branch does not undo them. The index goes as a tree and a list of conflicts, made from
# a copy so that it does not look touched again.
_EXPORT = """
echo started; exec 2>/dev/null
tip=$(git rev-parse -q --verify "$1^{commit}"); head=$(git rev-parse -q --verify 'HEAD^{commit}')
if [ -z "$tip" ] || git merge-base --is-ancestor "$tip" "$head"; then tip=$head
elif git merge-base --is-ancestor "$tip" "$2"; then tip=$2; fi
export GIT_INDEX_FILE=/tmp/threadhand-index
cp "$3/index" $GIT_INDEX_FILE
git ls-files -u -z > /tmp/threadhand-conflicts
sides=$(git ls-files -u | grep -v ^16 | cut -d' ' -f2)
git ls-files -u | cut -f2 | git update-index --force-remove --stdin
tree=$(git write-tree) || exit
echo "$tip" $tree $(wc -c < /tmp/threadhand-conflicts); cat /tmp/threadhand-conflicts
printf '%s\\n' $tip $tree $sides ${2:+^$2} | git pack-objects -q --revs --local --stdout
"""
# What only the private folder has (other branches, a detached HEAD, stashes), as the parents of one
# commit. Its date is fixed, so that the same strays give the same commit.
_EXPORT_STRAYS = """
echo started; exec 2>/dev/null
tips=$({ git rev-parse HEAD; find "$3/refs/heads" -type f -exec cat {} +
  git log --walk-reflogs --format=%H refs/stash; } | sort -u | head -200)
export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
tree=$(git mktree < /dev/null)
all=$(git commit-tree --no-gpg-sign -m Strays $(printf -- '-p %s ' $tips) $tree) || exit
echo $all $tree 0
printf '%s\\n' $all ${2:+^$2} | git pack-objects -q --revs --local --stdout
"""
_HEADER = re.compile(rb"([0-9a-f]{40,64})? ([0-9a-f]{40,64}) (\d{1,9})\n")
_locks: weakref.WeakValueDictionary[Path, asyncio.Lock] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Offer:
    commit: str
    tree: str
    conflicts: list[str]


class Unreadable(Exception):
    """The private git folder gave something that git will not take."""


class Handover:
    def __init__(self, supervisor: Supervisor, config: Config, workspace: Workspace) -> None:
        self._supervisor, self._config, self._workspace = supervisor, config, workspace
        self._checkout = Checkout(workspace.folder, workspace.git_dir)
        self._private = PrivateGit(self._checkout)
        self._lock = _locks.setdefault(self._private.git_dir, asyncio.Lock())

    async def begin(self) -> None:
        """Make the private git folder, if there is none."""
        if not self._private.read_agreed():
            async with self._lock:
                if not self._private.read_agreed():
                    await self._reset()

    def is_due(self) -> bool:
        private, agreed = self._private, self._private.read_agreed()
        return agreed is not None and (agreed.real_stamp, agreed.private_stamp) != (
            private.real_stamp(agreed.branch),
            private.private_stamp(agreed.branch),
        )

    async def settle(self, *, after_writing: bool = False) -> str:
        """Bring each side what the other did. Returns anything that the thread should be told."""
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
        async with self._lock:
            if not (agreed := self._private.read_agreed()):
                return []
            try:
                offer = await self._fetch_offer(agreed, _EXPORT_STRAYS)
            except Unreadable:
                return []
            return (await self._checkout.git("rev-parse", f"{offer.commit}^@")).split()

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
            offer = await self._fetch_offer(agreed)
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
        await asyncio.to_thread(private.give_index)
        if real_moved:
            await asyncio.to_thread(private.give_head, branch, commit)
            await private.give_refs()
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
        await asyncio.to_thread(private.give_head, branch, commit)
        stamps = private.real_stamp(branch), private.private_stamp(branch)
        private.save_agreed(Agreed(branch, commit, *stamps))

    async def _accept(self, offer: Offer, commit: str) -> None:
        git = self._checkout.git
        try:
            await git("read-tree", "--reset", offer.tree)
            if offer.conflicts:
                await git("update-index", "-z", "--index-info", stdin=offer.conflicts)
        except GitError as error:
            if ".lock" in error.output:
                raise
            raise Unreadable("its index is not valid") from error
        if offer.commit != commit:
            await git("update-ref", "-m", "threadhand: by the agent", "HEAD", offer.commit, commit)

    async def _fetch_offer(self, agreed: Agreed, script: str = _EXPORT) -> Offer:
        """Leaves its objects in the repository."""
        workspace = replace(self._workspace, cwd=self._workspace.folder)
        arguments = (agreed.branch, agreed.commit, str(workspace.git_dir))
        command = ("sh", "-c", script, "sh", *arguments)
        try:
            launch = Launch("Git", command, environment(self._config), workspace)
            process = await self._supervisor.start(launch)
        except Refusal as refusal:
            raise GitError(refusal.reason, fix=refusal.fix, output=refusal.output) from None
        with tempfile.TemporaryFile(dir=self._private.git_dir) as pack:
            try:
                async with asyncio.timeout(_EXPORT_SECONDS):
                    offer = await _read_offer(process, pack)
            except (TimeoutError, ValueError, asyncio.IncompleteReadError) as error:
                raise Unreadable("its git data cannot be read") from error
            finally:
                await process.end()
            if agreed.commit and not offer.commit:
                raise Unreadable("its branch is gone")
            tips = [f"{offer.commit}^{{commit}}"] if offer.commit else []
            known = [f"^{agreed.commit}"] if agreed.commit else []
            try:
                await self._checkout.git("unpack-objects", "-q", "--strict", stdin=pack)
                await self._checkout.git(
                    "rev-list", "--objects", "--quiet", offer.tree, *tips, *known, "--"
                )
            except GitError as error:
                raise Unreadable("git finds them damaged or incomplete") from error
        return offer


async def _read_offer(process: Process, pack: BufferedRandom) -> Offer:
    process.stdin.close()
    if not await process.stdout.readline():
        assert process.stderr
        said = (await process.stderr.read(2000)).decode(errors="replace")
        raise GitError("The agent's commits cannot be read: its isolation fails.", output=said)
    header = _HEADER.fullmatch(await process.stdout.readline())
    if not header or int(header[3]) > _CONFLICT_BYTES:
        raise ValueError
    conflicts = os.fsdecode(await process.stdout.readexactly(int(header[3])))
    while chunk := await process.stdout.read(2**20):
        await asyncio.to_thread(pack.write, chunk)
        if pack.tell() > PACK_BYTES:
            raise Unreadable(f"they are over {PACK_BYTES // 2**30} GB")
    pack.seek(0)
    return Offer((header[1] or b"").decode(), header[2].decode(), conflicts.split("\0")[:-1])
