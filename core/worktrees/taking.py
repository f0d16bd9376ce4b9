"""Taking commits out of an isolated agent's private git folder.

That folder is only ever read by a git inside the isolation. What comes out is a pack, which is
checked as one from a stranger would be.
"""

import asyncio
import os
import re
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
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
find "$3/refs" > /dev/null || exit
tips=$(git rev-list --no-walk --exclude='refs/threadhand/recovery/*' --all) || exit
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
# Those that named a commit which only an earlier copy of the history had, but for the branch
# that is in use.
_DROP_DEAD_REFS = """
echo started; exec 2>/dev/null
git for-each-ref --format='%(objectname)' | git cat-file --batch-check | grep ' missing$' |
  cut -d' ' -f1 > /tmp/threadhand-missing
git for-each-ref --format='%(objectname) delete %(refname)' | grep -F -f /tmp/threadhand-missing |
  cut -d' ' -f2- | grep -v -x -F -e "delete $1" -e "delete $(git symbolic-ref HEAD)" |
  git update-ref --stdin
echo end
"""
_TIPS = re.compile(rb"(?:[0-9a-f]{40,64} )*+end\n")
_CHECK_WHOLE = ("rev-list", "--objects", "--quiet", "--stdin")
_HEADER = re.compile(rb"([0-9a-f]{40,64})? ([0-9a-f]{40,64}) (\d{1,9})\n")


@dataclass(frozen=True)
class Offer:
    commit: str
    tree: str
    conflicts: list[str]


class Unreadable(Exception):
    """The private git folder gave something that git will not take."""


class Taker:
    def __init__(
        self, supervisor: Supervisor, config: Config, workspace: Workspace, private: PrivateGit
    ) -> None:
        self._supervisor, self._config, self._workspace = supervisor, config, workspace
        self._private, self._checkout = private, private.checkout

    async def fetch_strays(self, agreed: Agreed) -> list[str]:
        """The tips of its own work beside the branch. Leaves their objects in the repository."""
        tips = await self._fetch_tips(agreed) - {agreed.commit}
        if strays := await self._private.history.find_lacking(sorted(tips)):
            known = [f"^{agreed.commit}"] if agreed.commit else []
            with tempfile.TemporaryFile(dir=self._private.git_dir) as pack:
                async with self._run(agreed, _EXPORT_TIPS, [*strays, *known]) as process:
                    await _read_pack(process, pack)
                await self._take_pack(pack, [*strays, *known])
        return strays

    async def stop_borrowing(self, agreed: Agreed) -> None:
        """Have a folder of format 1 copy what it needs and the shared history lacks."""
        whole = common_dir(self._private.git_dir) / "objects"
        shared = [f"^{tip}" for tip in self._private.history.read_tips()]
        async with self._run(agreed, _STOP_BORROWING, shared, whole) as process:
            await process.stdout.readline()

    async def drop_dead_refs(self, agreed: Agreed) -> None:
        async with self._run(agreed, _DROP_DEAD_REFS, (), self._private.history.objects) as process:
            await process.stdout.readline()

    async def _fetch_tips(self, agreed: Agreed) -> set[str]:
        async with self._run(agreed, _LIST_TIPS) as process:
            said = b""
            while len(said) <= _LIST_BYTES and (chunk := await process.stdout.read(2**20)):
                said += chunk
        if not _TIPS.fullmatch(said):
            raise Unreadable("its git data cannot be read")
        return set(said.decode().split()[:-1])

    async def fetch_offer(self, agreed: Agreed) -> Offer:
        """Read what the private git folder offers, and copy its objects to the repository."""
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
