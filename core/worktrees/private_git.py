"""The git folder that an isolated agent has in place of the real one, and what the bot gives it.

It borrows the shared history and has objects, refs, an index and a config of its own. The bot's git
never runs on it, since the agent can write all of it: see `core.worktrees.taking`.
"""

import asyncio
import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from core.processes.untrusted import UntrustedFolder
from core.processes.view import (
    BORROWED_MODULES,
    BORROWED_OBJECTS,
    common_dir,
    private_git_dir,
    submodule_stores,
)
from core.worktrees.git import Checkout
from core.worktrees.history import History
from core.worktrees.lending import lend_large_files, lend_objects, list_staged_objects
from core.worktrees.private_branches import is_private, list_marked

_REFS_BYTES = 2**26
_PACKED_REF = re.compile(r"^([0-9a-f]{40,64}) (.+)$", re.MULTILINE)
_LARGE_FILE_BYTES = 5 * 2**30
_SHARED_SETTINGS = (
    r"^(user\.(name|email)|extensions\.objectformat|filter\..*|core\.(autocrlf|eol|filemode"
    r"|ignorecase|precomposeunicode|symlinks|sparsecheckout(cone)?|excludesfile))$"
)
"""Not remotes, whose addresses can hold a password."""
_OWN_SETTINGS = {
    "core.repositoryformatversion": "1",
    "core.logallrefupdates": "true",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "user.name": "Threadhand",
    "user.email": "threadhand@localhost",
}
_WATCHED = ("HEAD", "index", "logs/HEAD")


@dataclass(frozen=True)
class Agreed:
    """Where both sides stood when they last agreed."""

    branch: str
    """Its whole ref, or `HEAD` when detached."""
    commit: str
    """Empty before the first commit."""
    real_stamp: str
    private_stamp: str
    history: str = ""
    """The id of the history that it borrows. In format 1 it borrowed the whole repository."""


class PrivateGit:
    def __init__(self, checkout: Checkout) -> None:
        assert checkout.git_dir
        self.checkout, self.git_dir = checkout, checkout.git_dir
        self.folder = UntrustedFolder(private_git_dir(self.git_dir))
        self.history = History(checkout)
        self._record = self.git_dir / "threadhand-agreed.json"

    def read_agreed(self) -> Agreed | None:
        try:
            return Agreed(**json.loads(self._record.read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def save_agreed(self, agreed: Agreed) -> None:
        agreed = replace(agreed, history=self.history.read_id())
        UntrustedFolder(self.git_dir).write(self._record.name, json.dumps(asdict(agreed)).encode())

    def real_stamp(self, branch: str) -> str:
        """Changes whenever git has written the branch, HEAD or the index."""
        refs = (common_dir(self.git_dir) / name for name in (branch, "reftable/tables.list"))
        return _stamp(*(self.git_dir / name for name in _WATCHED), *refs)

    def private_stamp(self, branch: str) -> str:
        return _stamp(*(self.folder.root / name for name in (*_WATCHED, branch)))

    async def fetch_real_head(self) -> tuple[str, str]:
        """The branch and the commit, as `Agreed` has them."""
        if both := await self.checkout.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"):
            commit, branch = both.splitlines()
            return branch, commit
        return await self.checkout.git("symbolic-ref", "HEAD"), ""

    async def give_refs(self) -> None:
        """Branches and tags, to read and merge. Those of other conversations stay out.

        One that the agent has committed to stays its own, also once `git gc` has packed it.
        """
        given = await self.history.update()
        held = await asyncio.to_thread(self._read_refs)
        local = (ref for ref in held.keys() & given.keys() if not ref.startswith("refs/remotes/"))
        moved = {ref: held[ref] for ref in local if held[ref] != given[ref]}
        lacking = set(await self.history.find_lacking(moved.values()) if moved else ())
        given = {ref: target for ref, target in given.items() if moved.get(ref) not in lacking}
        await asyncio.to_thread(self._write_refs, given)

    async def give_released_work(self, ref: str) -> None:
        """Put `ref` and its objects in the private git folder, so that the agent can apply it."""
        commit = await self.checkout.git("rev-parse", "--verify", ref)
        await self.history.update()
        self.folder.root.mkdir(exist_ok=True)
        await lend_objects(self.checkout, self.folder, [commit], "")
        self.folder.write(ref, f"{commit}\n".encode())

    def borrows_todays_history(self) -> bool:
        agreed = self.read_agreed()
        return bool(agreed and agreed.history and agreed.history == self.history.read_id())

    async def give_objects(self, commit: str, known: str = "") -> None:
        """Lend the commit's and the index's objects. The agent has all of the commit `known`."""
        staged, _ = await asyncio.gather(
            list_staged_objects(self.checkout, commit), lend_large_files(self.checkout)
        )
        await lend_objects(self.checkout, self.folder, [commit, *staged], known)

    async def take_back_refs(self, own: str) -> None:
        """Format 1 gave it the branches of other conversations that a person had named."""
        marked, refs = await list_marked(self.checkout), self._read_refs()
        for ref, target in list(refs.items()):
            if ref == own or not is_private(ref, marked):
                continue
            if await self.checkout.ask("merge-base", "--is-ancestor", target, ref) is not None:
                del refs[ref]
        self._pack_refs(refs)

    async def give_settings(self) -> None:
        found = await self.checkout.ask("config", "-z", "--get-regexp", _SHARED_SETTINGS) or ""
        entries = (entry.partition("\n") for entry in found.split("\0") if entry)
        settings = {key: value if given else "true" for key, given, value in entries}
        await asyncio.to_thread(self._write_settings, _OWN_SETTINGS | settings)

    async def give_submodules(self) -> None:
        """Lend the main checkout's submodules, so `git submodule update` needs no login."""
        for name, store in (await asyncio.to_thread(submodule_stores, self.git_dir)).items():
            module = Checkout(store, store)
            refs, url = await asyncio.gather(
                module.ask("show-ref", "--head"), module.ask("config", "remote.origin.url")
            )
            if refs and not self.folder.read("modules" / name / "HEAD", _REFS_BYTES):
                await asyncio.to_thread(self._write_submodule, name, store, refs, url or "")

    def give_index(self) -> None:
        for shared in self.git_dir.glob("sharedindex.*"):
            self.folder.copy_in(shared, shared.name)
        self.folder.copy_in(self.git_dir / "index", "index")

    def give_head(self, branch: str, commit: str) -> None:
        if commit:
            self.folder.write(branch, os.fsencode(f"{commit}\n"))
        if branch != "HEAD":
            self.folder.write("HEAD", os.fsencode(f"ref: {branch}\n"))
        self.folder.remove("MERGE_HEAD")

    def take_large_files(self) -> None:
        """What Git LFS stored inside. Each is named for its content, which is checked."""
        for found in self.folder.root.glob("lfs/objects/*/*/*"):
            name = found.relative_to(self.folder.root)
            target = common_dir(self.git_dir) / name
            if target.exists() or not (source := self.folder.open(name, _LARGE_FILE_BYTES)):
                continue
            with source, tempfile.NamedTemporaryFile(dir=self.git_dir) as copy:
                shutil.copyfileobj(source, copy)
                copy.seek(0)
                digest = hashlib.file_digest(copy, "sha256").hexdigest()
                if name.parts[2:] == (digest[:2], digest[2:4], digest):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    os.link(copy.name, target)

    def _read_refs(self) -> dict[str, str]:
        packed = os.fsdecode(self.folder.read("packed-refs", _REFS_BYTES) or b"")
        return {ref: target for target, ref in _PACKED_REF.findall(packed)}

    def _pack_refs(self, refs: dict[str, str]) -> None:
        lines = (f"{refs[ref]} {ref}\n" for ref in sorted(refs, key=os.fsencode))
        self.folder.write("packed-refs", os.fsencode("".join(lines)))

    def _write_refs(self, given: dict[str, str]) -> None:
        self._pack_refs(self._read_refs() | given)
        self.folder.copy_in(common_dir(self.git_dir) / "shallow", "shallow")

    def _write_submodule(self, name: Path, store: Path, listing: str, url: str) -> None:
        own, folder = "modules" / name, self.folder
        # Git fetches a commit that no ref reaches, even one that it has.
        refs = [line.replace(" HEAD", " refs/borrowed") for line in listing.splitlines()]
        settings = {
            "remote.origin.url": re.sub(r"^(https?://)[^/]*@", r"\1", url),
            "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
        }
        folder.make(own / "refs", is_folder=True)
        folder.write(own / "objects/info/alternates", bytes(BORROWED_MODULES / name / "objects"))
        folder.write(own / "config", _config_file(_OWN_SETTINGS | settings))
        folder.write(own / "packed-refs", os.fsencode("".join(f"{line}\n" for line in refs)))
        folder.write(own / "HEAD", f"{refs[0].split()[0]}\n".encode())
        folder.copy_in(store / "shallow", own / "shallow")

    def _write_settings(self, settings: dict[str, str]) -> None:
        common, folder = common_dir(self.git_dir), self.folder
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "ignore")
        ignored = b""
        for path in (Path(settings.pop("core.excludesfile", usual)), common / "info" / "exclude"):
            with contextlib.suppress(OSError):
                ignored += path.expanduser().read_bytes() + b"\n"
        folder.make("refs/heads", is_folder=True)
        folder.write("objects/info/alternates", bytes(BORROWED_OBJECTS) + b"\n")
        folder.write("config", _config_file(settings))
        folder.write("info/exclude", ignored)
        folder.copy_in(common / "info" / "attributes", "info/attributes")
        folder.copy_in(self.git_dir / "info" / "sparse-checkout", "info/sparse-checkout")


def _stamp(*paths: Path) -> str:
    parts = []
    for path in paths:
        with contextlib.suppress(OSError):
            found = path.lstat()
            parts.append(f"{path.name} {found.st_ino} {found.st_ctime_ns} {found.st_size}")
    return ", ".join(parts)


def _config_file(settings: dict[str, str]) -> bytes:
    return os.fsencode("".join(map(_config_lines, settings.items())))


def _config_lines(setting: tuple[str, str]) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, _, rest = setting[0].partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {quoted(setting[1])}\n"
