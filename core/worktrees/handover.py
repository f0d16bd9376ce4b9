"""Keeping a conversation's real branch and index in step with its agent's private ones.

The private git folder is only ever read by a git inside the isolation. What comes out is a pack,
which is checked as one from a stranger would be, and it moves one branch.
"""

import asyncio
import os
import re
import tempfile
import weakref
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from io import BufferedRandom
from pathlib import Path

from core.config import Config
from core.errors import Refusal
from core.processes.launch import Launch, Workspace, environment
from core.processes.supervisor import Process, Supervisor
from core.processes.view import common_dir
from core.worktrees.git import Checkout, GitError, GitUnanswered
from core.worktrees.history import PACK_REACHED
from core.worktrees.private_git import Agreed, PrivateGit

PACK_BYTES = 2**30
_EXPORT_SECONDS = 300
_LIST_BYTES = 2**24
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
# Every commit that a branch, a tag, a stash or HEAD names. Git passes over a folder of refs that it
# cannot read, so `find` looks first.
_LIST_TIPS = """
echo started; exec 2>/dev/null; export GIT_REF_PARANOIA=1
find "$3/refs" > /dev/null && tips=$(git rev-list --no-walk --all) || exit
if git rev-parse -q --verify refs/stash > /dev/null; then
  stashes=$(git log --walk-reflogs --format=%H refs/stash) || exit
fi
echo $tips $stashes end
"""
_EXPORT_TIPS = """
echo started; exec 2>/dev/null
git pack-objects -q --revs --local --stdout
"""
# Copies in what it uses of the whole repository, apart from the tips on its input.
_STOP_BORROWING = """
echo started; exec 2>/dev/null
{ git rev-list --objects --no-object-names --missing=allow-any --indexed-objects '^HEAD^{tree}'
  git rev-list --objects --no-object-names --missing=allow-any --ignore-missing --all --reflog \\
    --stdin; } | git pack-objects -q --non-empty "$3/objects/pack/pack" > /dev/null && echo end
"""
_TIPS = re.compile(rb"(?:[0-9a-f]{40,64} )*+end\n")
_CHECK_WHOLE = ("rev-list", "--objects", "--quiet", "--stdin")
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
        """Make the private git folder, or have it borrow from today's history."""
        if self._is_current():
            return
        async with self._lock:
            if not (agreed := self._private.read_agreed()):
                await self._reset()
            elif not self._is_current():
                await self._change_lender(agreed)

    def _is_current(self) -> bool:
        agreed = self._private.read_agreed()
        return bool(agreed and agreed.history and agreed.history == self._private.history.read_id())

    async def _change_lender(self, agreed: Agreed) -> None:
        private = self._private
        await private.give_refs()
        await private.give_objects(await self._commit_if_there(agreed.commit))
        if not agreed.history:
            await private.take_back_refs(agreed.branch)
            whole = common_dir(private.git_dir) / "objects"
            shared = [f"^{tip}" for tip in private.history.read_tips()]
            with suppress(Unreadable):  # What is damaged stays so, and the next `settle` tells.
                async with self._run(agreed, _STOP_BORROWING, shared, whole) as process:
                    await process.stdout.readline()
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
                tips = await self._fetch_tips(agreed) - {agreed.commit}
                if strays := await self._private.history.find_lacking(sorted(tips)):
                    known = [f"^{agreed.commit}"] if agreed.commit else []
                    with tempfile.TemporaryFile(dir=self._private.git_dir) as pack:
                        async with self._run(agreed, _EXPORT_TIPS, [*strays, *known]) as process:
                            await _read_pack(process, pack)
                        await self._take_pack(pack, [*strays, *known])
            except Unreadable as error:
                raise Refusal(
                    f"The agent's other branches and stashes could not be taken ({error}), so the"
                    " worktree was left as it is.",
                    fix="Have the agent mend or delete them. `!sh git fsck` may name the cause.",
                ) from None
            return strays

    async def _fetch_tips(self, agreed: Agreed) -> set[str]:
        async with self._run(agreed, _LIST_TIPS) as process:
            said = b""
            while len(said) <= _LIST_BYTES and (chunk := await process.stdout.read(2**20)):
                said += chunk
        if not _TIPS.fullmatch(said):
            raise Unreadable("its git data cannot be read")
        return set(said.decode().split()[:-1])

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

    async def _fetch_offer(self, agreed: Agreed) -> Offer:
        """Leaves its objects in the repository."""
        with tempfile.TemporaryFile(dir=self._private.git_dir) as pack:
            async with self._run(agreed, _EXPORT) as process:
                offer = await _read_offer(process)
                await _read_pack(process, pack)
            if agreed.commit and not offer.commit:
                raise Unreadable("its branch is gone")
            tips = [f"{offer.commit}^{{commit}}"] if offer.commit else []
            known = [f"^{agreed.commit}"] if agreed.commit else []
            await self._take_pack(pack, [offer.tree, *tips, *known])
        return offer

    async def _take_pack(self, pack: BufferedRandom, revisions: list[str]) -> None:
        """Afterwards the repository has all that `revisions` reach."""
        try:
            await self._unpack(self._checkout, pack)
            await self._checkout.git(*_CHECK_WHOLE, lines=revisions)
        except GitUnanswered:
            raise
        except GitError:
            await self._take_pack_with_history(pack, revisions)

    async def _take_pack_with_history(self, pack: BufferedRandom, revisions: list[str]) -> None:
        """The agent may have built on history that the repository has since pruned."""
        view = self._private.history.beside_repository
        try:
            await self._unpack(view, pack)
            await view.git(*_CHECK_WHOLE, lines=revisions)
        except GitUnanswered:
            raise
        except GitError as error:
            if "No space left" in error.output:
                raise
            raise Unreadable("git finds them damaged or incomplete") from error
        await view.git(*PACK_REACHED, str(view.objects[0] / "pack/pack"), lines=revisions)

    async def _unpack(self, into: Checkout, pack: BufferedRandom) -> None:
        pack.seek(0)
        await into.git("unpack-objects", "-q", "--strict", stdin=pack)

    @asynccontextmanager
    async def _run(
        self, agreed: Agreed, script: str, lines: Sequence[str] = (), borrowed: Path | None = None
    ) -> AsyncIterator[Process]:
        """Inside the isolation, with `lines` as its input. What it prints is not trusted."""
        workspace = replace(self._workspace, cwd=self._workspace.folder, borrowed_objects=borrowed)
        command = ("sh", "-c", script, "sh", agreed.branch, agreed.commit, str(workspace.git_dir))
        try:
            launch = Launch("Git", command, environment(self._config), workspace)
            process = await self._supervisor.start(launch)
        except Refusal as refusal:
            raise GitError(refusal.reason, fix=refusal.fix, output=refusal.output) from None
        try:
            async with asyncio.timeout(_EXPORT_SECONDS):
                process.stdin.write("".join(f"{line}\n" for line in lines).encode())
                process.stdin.close()
                if not await process.stdout.readline():
                    assert process.stderr
                    said = (await process.stderr.read(2000)).decode(errors="replace")
                    reason = "The agent's commits cannot be read: its isolation fails."
                    raise GitError(reason, output=said)
                yield process
        except (TimeoutError, ValueError, asyncio.IncompleteReadError) as error:
            raise Unreadable("its git data cannot be read") from error
        finally:
            await process.end()


async def _read_offer(process: Process) -> Offer:
    header = _HEADER.fullmatch(await process.stdout.readline())
    if not header or int(header[3]) > _LIST_BYTES:
        raise ValueError
    conflicts = os.fsdecode(await process.stdout.readexactly(int(header[3])))
    return Offer((header[1] or b"").decode(), header[2].decode(), conflicts.split("\0")[:-1])


async def _read_pack(process: Process, pack: BufferedRandom) -> None:
    while chunk := await process.stdout.read(2**20):
        await asyncio.to_thread(pack.write, chunk)
        if pack.tell() > PACK_BYTES:
            raise Unreadable(f"they are over {PACK_BYTES // 2**30} GB")
