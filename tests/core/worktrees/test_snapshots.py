"""Checkpoints, rewinds, diffs and releases of awkward worktrees."""

import mmap
import os
import shutil

import pytest

from core.errors import Refusal
from core.worktrees import snapshots, watching
from core.worktrees.browsing import locate, read_file
from core.worktrees.create import add_worktree, put_on_new_branch
from core.worktrees.diffs import read_diff
from core.worktrees.git import Checkout
from core.worktrees.release import (
    inspect_worktree,
    is_merged,
    put_away,
    put_back,
    remake_worktree,
    save_contents,
)
from core.worktrees.rewinding import prepare_rewind, rewind
from core.worktrees.shelving import SetAside, unshelve
from core.worktrees.snapshot_store import with_snapshots
from core.worktrees.snapshots import scan
from core.worktrees.watching import get_known_snapshot, take_checkpoint, watch_folder
from tests.support.chat import eventually
from tests.support.real_agents import require
from tests.support.repos import add_remote, commit_files, git, make_repo

REF = "refs/threadhand/recovery/one"


@pytest.fixture
def repo(tmp_path):
    files = {
        ".gitignore": ".env\nbuild/\n",
        "src/cart.py": "one\ntwo\nthree\n",
        "README.md": "Hi\n",
    }
    return Checkout(make_repo(tmp_path / "shop", files))


@pytest.fixture
async def work(repo, tmp_path):
    checkout = await add_worktree(repo, tmp_path / "trees" / "one", "HEAD")
    await put_on_new_branch(checkout, "work")
    await scan(checkout)
    yield checkout
    await watching.stop_watching(checkout.folder)


def write(checkout, files):
    for name, text in files.items():
        (checkout.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout.folder / name).write_text(text)


async def names(checkout):
    tree = (await scan(checkout)).tree
    return set(await with_snapshots(checkout).fields("ls-tree", "-r", "-z", "--name-only", tree))


async def go_to(checkout, target):
    source = await prepare_rewind(checkout, target)
    await rewind(checkout, source, target)
    return source


async def release(repo, work):
    contents = await inspect_worktree(work)
    await save_contents(work, contents, REF)
    await put_away(repo, work, contents, SetAside.beside(work, "one"))
    return contents


async def test_a_checkpoint_is_skipped_only_while_nothing_has_changed(work):
    folder = work.folder
    write(work, {"build/out": "1"})
    (folder / "empty" / "inner").mkdir(parents=True)

    def through_mmap():
        with (folder / "README.md").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:2] = b"Yo"

    for edit in (
        lambda: write(work, {"src/cart.py": "ONE\ntwo\nthree\n"}),
        lambda: write(work, {"empty/inner/new": ""}),
        lambda: (folder / "src/cart.py").chmod(0o755),
        lambda: (folder / "src").rename(folder / "lib"),
        through_mmap,
        lambda: write(work, {".gitignore": ""}),
        lambda: write(work, {"build/out": "2"}),
    ):
        await watch_folder(work)
        known = get_known_snapshot(folder)
        assert known is await take_checkpoint(work)
        edit()
        assert known != await take_checkpoint(work) == await scan(work)

    write(work, {".gitignore": "*.log\n"})
    await watch_folder(work)
    write(work, {"ignored.log": ""})
    assert await eventually(lambda: get_known_snapshot(folder)) == await scan(work)


async def test_ignored_folders_are_not_watched_and_watches_are_limited(work, monkeypatch):
    write(work, {f"build/{n}/out": "" for n in range(10)})
    monkeypatch.setattr(watching, "_most_watches", lambda: 5)
    await watch_folder(work)
    write(work, {"build/1/out": "again"})
    assert get_known_snapshot(work.folder)
    write(work, {f"src/{n}/a.py": "" for n in range(10)})
    await watch_folder(work)
    assert not get_known_snapshot(work.folder)
    assert await take_checkpoint(work) == await scan(work)


async def test_undo_loses_no_file_when_the_turn_changed_what_is_ignored(work):
    write(work, {".env": "KEY=1", "notes": "mine"})
    before = await scan(work)
    write(work, {".gitignore": "notes\n", "notes": "theirs"})
    assert await names(work) == {".gitignore", ".env", "README.md", "src/cart.py"}
    after = await go_to(work, before)
    assert [(work.folder / name).read_text() for name in (".env", "notes")] == ["KEY=1", "mine"]
    await go_to(work, after)
    assert (work.folder / "notes").read_text() == "theirs"


async def test_a_snapshot_has_what_git_tracks_however_large_or_ignored(work, monkeypatch):
    monkeypatch.setattr(snapshots, "LARGEST_NEW_FILE", 100)
    write(work, {"huge": "x" * 101, "added": "x" * 101, "build/kept": ""})
    git(work.folder, "add", "--force", "added", "build/kept")
    os.mkfifo(work.folder / "pipe")
    assert await names(work) == {".gitignore", "README.md", "src/cart.py", "added", "build/kept"}
    assert (await inspect_worktree(work)).unrecorded == ("huge",)

    write(work, {"loose": "pruned"})
    await scan(work)
    git(work.folder, "prune", "--expire=now")
    write(work, {"more": ""})
    assert {"loose", "more"} <= await names(work)


async def test_a_submodule_that_is_not_checked_out_follows_the_index(work):
    write(work, {".gitmodules": '[submodule "lib"]\npath = lib\n'})
    (work.folder / "lib").mkdir()
    for commit in ("1" * 40, "2" * 40):
        git(work.folder, "update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
        tree = (await scan(work)).tree
        assert await with_snapshots(work).git("rev-parse", f"{tree}:lib") == commit


async def test_nothing_planted_in_a_worktree_is_run(repo, work, tmp_path):
    mark, before = tmp_path / "ran", await scan(work)
    script = f"#!/bin/sh\ntouch {mark}\ncat\n"
    hooks = ("post-checkout", "post-index-change", "reference-transaction", "other")
    for hook in hooks:
        write(work, {f"hooks/{hook}": script})
        (work.folder / "hooks" / hook).chmod(0o755)
    run = str(work.folder / "hooks/other")
    nested = make_repo(work.folder / "lib", {"a": "1", ".gitattributes": "* filter=own\n"})
    write(work, {".gitmodules": '[submodule "lib"]\npath = lib\nignore = none\n'})
    write(work, {".gitattributes": "* diff=own\n", "README.md": "Changed\n"})
    git(work.folder, "add", "lib")
    git(nested, "config", "filter.own.clean", run)
    write(work, {"lib/a": "2"})
    git(work.folder, "add", "--all")
    assert mark.exists(), "Plain git does run the nested repository's filter."
    mark.unlink()
    for key in ("core.fsmonitor", "diff.external", "diff.own.textconv"):
        git(work.folder, "config", key, run)
    git(work.folder, "config", "core.hooksPath", str(work.folder / "hooks"))
    (work.folder / ".git").write_text(f"gitdir: {nested}/.git\n")

    await watch_folder(work)
    diff = await read_diff(work, before.tree, (await scan(work)).tree)
    assert ["added", "submodule"] in [file.remarks for file in diff.files]
    for command in (("status",), ("diff", "HEAD"), ("log", "-p")):
        await work.git(*command)
    await go_to(work, await go_to(work, before))
    assert (nested / "a").read_text() == "2"
    assert (await release(repo, work)).unrecorded == ("lib/",)
    assert not mark.exists()


async def test_large_file_storage_keeps_working(repo, work):
    require(shutil.which("git-lfs"), "Install git-lfs.")
    git(repo.folder, "lfs", "install", "--local", "--skip-repo")
    write(work, {".gitattributes": "*.psd filter=lfs -text\n", "logo.psd": "first"})
    before = await scan(work)
    assert "oid sha256" in await with_snapshots(work).git(
        "cat-file", "-p", f"{before.tree}:logo.psd"
    )
    write(work, {"logo.psd": "second one"})
    await go_to(work, before)
    assert (work.folder / "logo.psd").read_text() == "first"
    contents = await release(repo, work)
    assert await put_back(await remake_worktree(repo, work.folder, "work", ""), REF, contents.files)
    assert (work.folder / "logo.psd").read_text() == "first"


async def test_each_file_of_a_diff_gets_its_own_hunks(work):
    before = await scan(work)
    (work.folder / "README.md").unlink()
    (work.folder / "README.md").symlink_to("elsewhere")
    (work.folder / "src/cart.py").rename(work.folder / "-é\tcart.py")
    (work.folder / ".gitignore").chmod(0o755)
    write(work, {"a.bin": "\0", "z.patch": "diff --git a/x b/x\n@@ -1 +1 @@\n"})
    diff = await read_diff(work, before.tree, (await scan(work)).tree)
    assert {file.path: (file.remarks, file.added, file.hunks[-8:]) for file in diff.files} == {
        "-é\tcart.py": (["renamed from `src/cart.py`"], 0, ""),
        ".gitignore": (["now executable"], 0, ""),
        "README.md": (["changed type", "link"], 1, "of file\n"),
        "a.bin": (["added", "binary"], None, ""),
        "z.patch": (["added"], 2, "1 +1 @@\n"),
    }


@pytest.mark.parametrize(
    ("merge", "expected"),
    [
        ([], False),
        ([("merge", "--no-edit", "work")], True),
        ([("merge", "--squash", "work"), ("commit", "-m", "All")], True),
        ([("cherry-pick", "work~1", "work")], True),
        ([("cherry-pick", "work~1")], False),
    ],
)
async def test_a_branch_is_merged_only_once_a_remote_has_all_its_work(repo, work, merge, expected):
    add_remote(repo.folder)
    commit_files(work.folder, {"a": "1\n"})
    commit_files(work.folder, {"a": "2\n"})
    git(repo.folder, "push", "origin", "work")
    commit_files(repo.folder, {"b": "1\n"})
    for command in merge:
        git(repo.folder, *command)
    commit_files(repo.folder, {"a": "later\n"})
    assert not await is_merged(repo, "work", "main")
    git(repo.folder, "push")
    assert await is_merged(repo, "work", "main") == expected
    commit_files(work.folder, {"a": "    2\n"})
    assert not await is_merged(repo, "work", "main")


@pytest.mark.parametrize(("theirs", "fits"), [("README.md", True), ("src/cart.py", False)])
async def test_restoring_on_a_branch_that_has_moved_on(repo, work, theirs, fits):
    write(work, {"src/cart.py": "mine\n", "new": "mine\n"})
    contents = await release(repo, work)
    git(repo.folder, "switch", "work")
    commit_files(repo.folder, {theirs: "theirs\n"})
    with pytest.raises(Refusal, match="checked out elsewhere"):
        await remake_worktree(repo, work.folder, "work", contents.head)
    git(repo.folder, "switch", "main")
    restored = await remake_worktree(repo, work.folder, "work", contents.head)
    assert await put_back(restored, REF, contents.files) == fits
    assert (work.folder / theirs).read_text() == "theirs\n"
    assert (work.folder / "new").exists() == fits


async def test_what_git_does_not_hold_is_set_aside_and_comes_back(repo, work, tmp_path):
    folder, shelf = work.folder, SetAside.beside(work, "one")
    library = make_repo(tmp_path / "library")
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(folder, "config", "filter.strip.clean", "head -1")
    commit_files(folder, {".gitattributes": "*.nb filter=strip\n", "a.nb": "code\noutput\n"})
    unpushed = commit_files(folder / "lib", {"new": "Only here\n"})
    make_repo(folder / "nested")
    git(folder, "update-index", "--assume-unchanged", "README.md")
    (work.git_dir / "threadhand-index").unlink()
    files = {".env": "KEY=1", "lib/draft": "a", "nested/draft": "b", "README.md": "Local"}
    write(work, files | {"build/CACHEDIR.TAG": ""})

    contents = await release(repo, work)
    assert (contents.ignored, contents.caches) == ((".env",), ("build/",))
    assert set(os.listdir(shelf.files)) == {".env", "README.md", "a.nb", "lib", "nested"}
    restored = await remake_worktree(repo, folder, "work", contents.head)
    assert await put_back(restored, REF, contents.files)
    assert not await unshelve(shelf, restored, overwrite=False)
    assert set(os.listdir(shelf.files)) == {"README.md", "a.nb"}
    assert await unshelve(shelf, restored, overwrite=True)
    assert {name: (folder / name).read_text() for name in files} == files
    assert git(folder / "lib", "rev-parse", "HEAD") == unpushed


async def test_a_sparse_checkout_stays_sparse_and_loses_nothing(repo, tmp_path):
    commit_files(repo.folder, {"docs/far.md": "Far\n", "docs/near.md": "Near\n"})
    git(repo.folder, "sparse-checkout", "set", "src")
    work = await add_worktree(repo, tmp_path / "trees" / "one", "HEAD")
    await put_on_new_branch(work, "work")
    before, folder = await scan(work), work.folder
    assert before.tree == git(folder, "rev-parse", "HEAD^{tree}") and not (folder / "docs").exists()
    edits = {"src/cart.py": "mine\n", "docs/new.md": "New\n", "docs/near.md": "Nearer\n"}
    write(work, edits)
    after = await go_to(work, before)
    assert git(folder, "status", "--porcelain") == ""
    await go_to(work, after)
    contents = await release(repo, work)
    assert contents.uncommitted == tuple(sorted(edits))
    assert await put_back(await remake_worktree(repo, folder, "work", ""), REF, contents.files)
    assert {name: (folder / name).read_text() for name in edits} == edits
    assert "docs/far.md" in await names(work) and not (folder / "docs/far.md").exists()


async def test_a_worktree_in_the_middle_of_a_rebase_is_not_released(work):
    git(work.folder, "-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD")
    with pytest.raises(Refusal, match="A rebase is in progress"):
        await inspect_worktree(work)


async def test_only_files_inside_the_folder_are_read(work, tmp_path):
    folder = work.folder
    (tmp_path / "secret").write_text("no")
    (folder / "out").symlink_to(tmp_path)
    (folder / "within").symlink_to("src/cart.py")
    os.mkfifo(folder / "pipe")
    for typed in (
        "src/cart.py",
        "`src/cart.py`",
        "@src/cart.py",
        "Src/cart.py",
        "within",
        "cart.py",
    ):
        assert locate(folder, typed, folder / "src") == "src/cart.py"
    for typed in ("../../secret", str(tmp_path / "secret"), "out/secret", ".git", "src/../.GIT"):
        with pytest.raises(Refusal, match="leads outside"):
            locate(folder, typed)
    for path, reason in {
        "pipe": "Not a regular",
        "out/secret": "cannot be",
        "README.md": "limit",
    }.items():
        with pytest.raises(Refusal, match=reason):
            read_file(folder, path, 2)
