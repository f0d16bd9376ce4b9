"""Undo and its undo, and release and restore, over random trees."""

import asyncio
import os
import shutil
import stat
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.worktrees.create import add_worktree, put_on_new_branch
from core.worktrees.git import Checkout
from core.worktrees.release import (
    inspect_worktree,
    put_away,
    put_back,
    remake_worktree,
    save_contents,
)
from core.worktrees.rewinding import prepare_rewind, rewind
from core.worktrees.shelving import SetAside, unshelve
from core.worktrees.snapshots import Snapshot, scan
from tests.support.repos import git, make_repo

START = {
    ".gitignore": "*.log\n",
    ".gitattributes": "*.txt text=auto\n*.bat eol=crlf\n",
    "a": "a\n",
    "d/e.txt": "e\n",
    "run.bat": "rem\n",
}
names = st.sampled_from(["a", "d", "e.txt", "run.bat", "-n", "é ü", ":x*", "\udcff\n", "out.log"])
paths = st.lists(names, min_size=1, max_size=2).map("/".join)
data = st.sampled_from([b"", b"one\n", b"one\r\n", b"a\r\nb\n", b"\0\xff"]) | st.binary(max_size=9)
steps = st.lists(
    st.one_of(
        st.tuples(st.just("write"), paths, data, st.sampled_from([0o644, 0o755, 0o600])),
        st.tuples(st.just("link"), paths, st.sampled_from(["a", "nowhere", "../../outside"])),
        st.tuples(st.just("delete"), paths),
        st.just(("stage",)),
    ),
    max_size=7,
)


def play(folder, script):
    for kind, *details in script:
        if kind == "stage":
            git(folder, "add", "--all")
            continue
        path = folder / details[0]
        if path.parent != folder and (path.parent.is_symlink() or path.parent.is_file()):
            path.parent.unlink()
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if kind != "delete":
            path.parent.mkdir(exist_ok=True)
        if kind == "write":
            path.write_bytes(details[1])
            path.chmod(details[2])
        elif kind == "link":
            path.symlink_to(details[1])


def read(folder):
    """The files that are not ignored, and those that are."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files if name != ".git"):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file():
                found[name] = (stat.S_IMODE(path.stat().st_mode), path.read_bytes())
    ignored = {name: found.pop(name) for name in list(found) if ".log" in name}
    return found, ignored


async def check(root, before, during):
    repo = Checkout(make_repo(root / "shop", START))
    (root / "outside").mkdir()
    folder = root / "trees" / "one"
    checkout = await add_worktree(repo, folder, "HEAD")
    await put_on_new_branch(checkout, "work")
    await scan(checkout)

    play(folder, before)
    first, (files_before, _) = Snapshot.decode((await scan(checkout)).encode()), read(folder)
    play(folder, during)
    after, index = read(folder), (checkout.git_dir / "index").read_bytes()

    second = await prepare_rewind(checkout, first)
    await rewind(checkout, second, first)
    assert read(folder)[0] == files_before
    await rewind(checkout, await prepare_rewind(checkout, second), second)
    assert read(folder) == after
    assert (checkout.git_dir / "index").read_bytes() == index

    staged, contents = git(folder, "ls-files", "--stage"), await inspect_worktree(checkout)
    for name in after[1]:
        assert any(f"{name}/".startswith(f"{at.rstrip('/')}/") for at in contents.ignored)
    await save_contents(checkout, contents, "refs/threadhand/recovery/one")
    await put_away(repo, checkout, contents, shelf := SetAside.beside(checkout, "one"))
    git(repo.folder, "prune", "--expire=now")
    checkout = await remake_worktree(repo, folder, "work", contents.head)
    assert await put_back(checkout, "refs/threadhand/recovery/one", contents.files)
    assert read(folder) == (after[0], {})
    assert await unshelve(shelf, checkout, overwrite=True)
    assert read(folder) == after
    assert git(folder, "ls-files", "--stage") == staged
    assert not any((root / "outside").iterdir())


@settings(max_examples=int(os.environ.get("EXAMPLES", 15)))
@given(steps, steps)
@example([("write", "d/e.txt", b"e\r\n", 0o600), ("stage",)], [("link", "d", "../../outside")])
@example([("write", "run.bat", b"lf\n", 0o755)], [("write", "run.bat/out.log", b"x", 0o644)])
@example([("write", "a", b"", 0o644)], [("write", "a", b"", 0o600)])
def test_the_same_bytes_come_back(before, during):
    with tempfile.TemporaryDirectory() as root:
        asyncio.run(check(Path(root), before, during))
