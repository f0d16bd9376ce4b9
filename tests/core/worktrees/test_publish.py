import os
import shutil

import pytest

from core.errors import Refusal
from core.worktrees.git import Checkout
from core.worktrees.merging import Conflict, merge_in
from core.worktrees.publish import Author, commit_all, fetch_branch, push_branch
from core.worktrees.remotes import parse_remote
from tests.support.repos import add_remote, commit_files, git, make_repo

MINA = Author("Mina", "mina@example.invalid")


@pytest.fixture(autouse=True)
def _no_identity(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", {"a.txt": "a\n", "b.txt": "b\n", ".gitignore": ".env\n"})


@pytest.fixture
def work(repo):
    folder = repo.with_name("work")
    git(repo, "worktree", "add", "--quiet", "-b", "topic", folder)
    return Checkout(folder, repo / ".git/worktrees/work")


def state(work):
    files = {p.name: p.read_bytes() for p in work.folder.iterdir() if p.is_file()}
    return git(work.folder, "rev-parse", "HEAD"), git(work.folder, "status", "--short"), files


async def test_awkward_files_are_committed_and_pushed(repo, work):
    remote, folder = add_remote(repo), work.folder
    (folder / "a.txt").rename(folder / "-r é.txt")
    (folder / "blob.bin").write_bytes(bytes(range(256)))
    (folder / "link").symlink_to("../outside")
    (folder / ".env").write_text("KEY=1\n")
    make_repo(folder / "nested")

    commit = await commit_all(work, "-m # Odd\n\nnames", MINA)
    assert (commit.files, commit.left_out) == (4, ["nested/"])
    assert git(folder, "status", "--porcelain") == "?? nested/"
    assert await commit_all(work, "Again", MINA) is None
    assert await push_branch(Checkout(repo), "origin", "topic")
    assert not await push_branch(Checkout(repo), "origin", "topic")
    log = git(remote, "log", "-1", "--format=%an %cn %s", "topic")
    assert log == "Mina Threadhand -m # Odd"
    names = git(remote, "ls-tree", "-z", "--name-only", "topic").split("\0")
    assert names == ["-r é.txt", ".gitignore", "b.txt", "blob.bin", "link", ""]


async def test_nothing_planted_runs_and_a_submodule_moves(tmp_path, repo, work):
    add_remote(repo)
    ran, folder = tmp_path / "ran", work.folder
    inner = make_repo(folder / "inner", {"file": "1\n", ".gitattributes": "* filter=x\n"})
    commit_files(folder, {".gitmodules": '[submodule "i"]\npath = inner\nignore = none\n'})
    moved_to = commit_files(inner, {"file": "2\n"})
    git(inner, "config", "filter.x.clean", f"touch {ran}; cat")
    (inner / "file").write_text("3\n")
    theirs = commit_files(repo, {"b.txt": "new\n"})
    for hook in ("pre-commit", "post-commit", "post-merge", "pre-push", "reference-transaction"):
        (folder / hook).write_text(f"#!/bin/sh\ntouch {ran}\n")
        (folder / hook).chmod(0o755)
    git(repo, "config", "core.hooksPath", folder)

    await commit_all(work, "Move", MINA)
    await merge_in(work, theirs, "Merge", MINA)
    await push_branch(Checkout(repo), "origin", "topic")
    assert not ran.exists()
    assert git(repo, "rev-parse", "topic:inner") == moved_to


async def test_a_commit_keeps_a_submodule_that_only_the_index_knows(work):
    assert await commit_all(work, "Nothing", MINA) is None
    (work.folder / "lib").mkdir()
    git(work.folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    git(work.folder, "commit", "-m", "Library")
    (work.folder / "a.txt").write_text("changed\n")
    assert (await commit_all(work, "Change", MINA)).files == 1
    assert git(work.folder, "rev-parse", "HEAD:lib") == "1" * 40


async def test_a_merge_keeps_uncommitted_work_in_other_files(repo, work):
    theirs = commit_files(repo, {"b.txt": "theirs\n"})
    commit_files(work.folder, {"c.txt": "c\n"})
    (work.folder / "a.txt").write_text("staged\n")
    git(work.folder, "add", "a.txt")
    (work.folder / "a.txt").write_text("unstaged\n")
    assert await merge_in(work, theirs, "Merge", MINA) == 1
    assert await merge_in(work, theirs, "Merge", MINA) == 0
    assert git(work.folder, "status", "--short") == "MM a.txt"
    assert (work.folder / "b.txt").read_text() == "theirs\n"
    assert git(work.folder, "rev-parse", "HEAD^2") == theirs


@pytest.mark.parametrize("name", ["a.txt", "new é.txt", ".env"])
async def test_a_merge_overwrites_nothing(repo, work, name):
    (repo / name).write_text("theirs\n")
    git(repo, "add", "--force", name)
    theirs = commit_files(repo, {"b.txt": "new\n"})
    (work.folder / name).write_text("mine\n")
    before = state(work)
    with pytest.raises(Refusal) as refused:
        await merge_in(work, theirs, "Merge", MINA)
    assert (refused.value.output, state(work)) == (name, before)


async def test_a_conflict_changes_nothing(repo, work):
    theirs = commit_files(repo, {"-é b.txt": "theirs\n"})
    commit_files(work.folder, {"-é b.txt": "mine\n"})
    before = state(work)
    with pytest.raises(Conflict) as conflict:
        await merge_in(work, theirs, "Merge", MINA)
    assert (conflict.value.paths, state(work)) == (["-é b.txt"], before)


async def test_a_remote_that_refuses_is_quoted(repo, work):
    hook = add_remote(repo) / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho Branches are frozen; exit 1\n")
    hook.chmod(0o755)
    commit_files(work.folder, {"c.txt": "c\n"})
    with pytest.raises(Refusal, match="rejected by `origin`") as refused:
        await push_branch(Checkout(repo), "origin", "topic")
    assert "Branches are frozen" in refused.value.output


async def test_large_files_reach_the_remote(repo, work):
    assert shutil.which("git-lfs"), "Install git-lfs."
    remote = add_remote(repo)
    git(repo, "remote", "set-url", "origin", remote.as_uri())
    git(repo, "lfs", "install", "--local", "--skip-repo")
    (work.folder / ".gitattributes").write_text("*.bin filter=lfs -text\n")
    (work.folder / "big.bin").write_bytes(b"large" * 1000)
    await commit_all(work, "Large", MINA)
    await push_branch(Checkout(repo), "origin", "topic")
    assert git(remote, "show", "topic:big.bin").startswith("version ")
    assert [path.read_bytes() for path in remote.glob("lfs/objects/*/*/*")] == [b"large" * 1000]


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@git.invalid:acme/shop.git", "https://git.invalid/acme/shop/compare/main...a/b%23c"),
        ("ssh://git@git.invalid:22/acme/shop", "https://git.invalid/acme/shop/compare/"),
        ("http://me:secret@Git.invalid:8080/a/b.git/", "http://git.invalid:8080/a/b/compare/"),
        ("git@gitlab.invalid:a/b/c.git", "https://gitlab.invalid/a/b/c/-/merge_requests/new?"),
    ],
)
def test_compare_links(url, link):
    assert parse_remote("origin", url).compare_link("main", "a/b#c").startswith(link)


@pytest.mark.parametrize("url", ["/srv/shop.git", "file:///srv/shop.git", "../shop"])
def test_a_folder_has_no_link(url):
    assert parse_remote("origin", url).compare_link("main", "topic") == ""


async def test_a_fetch_that_another_overtakes_still_succeeds(repo, tmp_path):
    remote, old = add_remote(repo), git(repo, "rev-parse", "HEAD")
    between = commit_files(repo, {"a.txt": "between\n"})
    git(tmp_path, "clone", repo, colleague := tmp_path / "colleague")
    newest = commit_files(colleague, {"a.txt": "newest\n"})
    git(colleague, "push", remote, "main")
    # The remote runs this while it sends its objects, when the fetch has read the old value.
    overtake = tmp_path / "overtake"
    overtake.write_text(
        f"#!/bin/sh\ngit --git-dir={repo}/.git update-ref refs/remotes/origin/main {between} {old}"
        '\nexec "$@"\n'
    )
    overtake.chmod(0o755)
    serve = f"git -c uploadpack.packObjectsHook={overtake} upload-pack"
    git(repo, "config", "remote.origin.uploadpack", serve)

    assert await fetch_branch(Checkout(repo), "origin", "main") == newest
    assert between in git(repo, "reflog", "--format=%H", "origin/main")
