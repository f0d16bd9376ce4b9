"""What an isolated agent can read of the repository, and that nothing of its own is lost."""

import shutil

import pytest

from core.errors import Refusal
from core.processes.view import history_dir
from core.worktrees import history
from core.worktrees.create import add_worktree, list_branches, put_on_new_branch
from core.worktrees.git import Checkout
from core.worktrees.git_sync import GitSync
from core.worktrees.private_branches import leave_branch, list_marked, list_shared_refs
from core.worktrees.snapshots import scan
from tests.support.real_agents import require
from tests.support.repos import add_remote, commit_files, git, make_repo

COMMIT = "echo {0} > {0}.txt && git add {0}.txt && git commit -qm {0}"
EVERYTHING = "git cat-file --batch-all-objects --batch | grep -a -o '[a-z]*-words'; git branch -a"


async def worktree(site, name, branch):
    checkout = await add_worktree(Checkout(site.repo), site.work.with_name(name), "HEAD")
    await put_on_new_branch(checkout, branch)
    return checkout


async def begin(site):
    own = await worktree(site, "one", "agent/one")
    site.move(git_dir=own.git_dir)
    handover = GitSync(site.supervisor, site.config, site.workspace)
    await handover.begin()
    return handover


async def test_it_reads_the_repositorys_history_and_nothing_of_another_conversation(site):
    add_remote(site.repo)
    commit_files(site.repo, {"base.txt": "base-words"})
    (site.repo / "README.md").write_text("stashed-words")
    git(site.repo, "stash")
    for name, branch in (("two", "agent/two"), ("three", "acquire-globex")):
        other = await worktree(site, name, branch)
        commit_files(other.folder, {"a": f"{name}-words"})
        (other.folder / "b").write_text("staged-words")
        git(other.folder, "add", "b")
        (other.folder / "c").write_text("loose-words")
        await scan(other)
    git(site.repo, "gc", "--quiet")
    handover = await begin(site)
    seen = ["base-words", "*", "agent/one", "main", "remotes/origin/main"]
    assert (await site.shell(EVERYTHING)).split() == seen
    assert await list_branches(Checkout(site.repo)) == ["main"]

    git(site.repo, "push", "origin", "acquire-globex")
    await handover.settle(after_writing=True)
    assert await site.shell("git show origin/acquire-globex:a") == "three-words"
    assert "two-words" not in await site.shell(EVERYTHING)


async def test_a_carried_on_branch_is_the_repositorys_again_once_it_has_no_work_of_its_own(site):
    repo, other = Checkout(site.repo), await worktree(site, "two", "feature")
    commit_files(other.folder, {"a": "a"})
    await leave_branch(repo, "feature", "mina", was_there=True)
    assert await list_branches(repo) == ["main"]
    git(site.repo, "merge", "feature")
    await leave_branch(repo, "feature", "mina", was_there=True)
    assert set(await list_branches(repo)) == {"main", "feature"}


async def test_the_name_of_a_released_branch_stays_private_though_it_has_no_commits(site):
    await worktree(site, "two", "acquire-globex")
    await leave_branch(Checkout(site.repo), "acquire-globex", "mina", was_there=False)
    assert await list_branches(Checkout(site.repo)) == ["main"]


async def test_a_named_branch_is_shared_at_no_step_of_its_making(site, monkeypatch):
    repo, run, seen = Checkout(site.repo), Checkout.git, set()

    async def run_and_look(self, *args, **options):
        output = await run(self, *args, **options)
        if self is not repo:
            seen.update(await list_shared_refs(repo))
        return output

    monkeypatch.setattr(Checkout, "git", run_and_look)
    await worktree(site, "two", "acquire-globex")
    assert seen == {"refs/heads/main"}


async def test_a_name_that_is_taken_leaves_no_mark(site):
    git(site.repo, "branch", "feature")
    for name, branch in (("two", "feature"), ("three", "feature/inner")):
        with pytest.raises(Refusal):
            await worktree(site, name, branch)
    assert await list_marked(Checkout(site.repo)) == {}


async def test_a_folder_listed_for_reading_does_not_show_a_repositorys_objects(site):
    site.configure(sandbox={"read": [str(site.repo)]})
    await begin(site)
    said = await site.shell(f"cat {site.repo}/README.md; ls {site.repo}/.git")
    assert said == "# Shop\nworktrees\n"


async def test_large_files_of_another_conversation_are_not_lent(site):
    require(shutil.which("git-lfs"), "Install git-lfs.")
    git(site.repo, "lfs", "install", "--local")
    commit_files(site.repo, {".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "base-words\n"})
    other = await worktree(site, "two", "agent/two")
    commit_files(other.folder, {"b.bin": "other-words\n"})
    await begin(site)
    assert await site.shell("grep -rh words /run/threadhand/lfs") == "base-words\n"


async def test_work_on_a_branch_that_the_main_checkout_has_since_pruned_is_taken(site):
    git(site.repo, "switch", "-c", "spike")
    commit_files(site.repo, {"spike.txt": "spike\n"})
    git(site.repo, "switch", "main")
    handover = await begin(site)
    git(site.repo, "branch", "-D", "spike")
    git(site.repo, "reflog", "expire", "--expire=now", "--all")
    git(site.repo, "gc", "--quiet", "--prune=now")

    assert await site.shell(f"git merge -q spike && {COMMIT.format('one')} && git fsck") == ""
    assert await handover.settle() == ""
    shutil.rmtree(history_dir(site.workspace.git_dir))
    git(site.repo, "fsck", "--strict")
    assert git(site.repo, "show", "agent/one:spike.txt") == "spike"
    await handover.begin()
    assert await site.shell("git show HEAD~:spike.txt; git status -s") == "spike\n"


async def test_what_a_person_stages_or_commits_outside_can_be_read_inside(site):
    handover = await begin(site)
    commit_files(site.work, {"committed": "committed\n"})
    (site.work / "staged").write_text("staged\n")
    git(site.work, "add", "staged")
    await handover.settle()
    script = "git show HEAD:committed :staged; git gc -q; git fsck --no-dangling"
    assert await site.shell(script) == "committed\nstaged\n"


async def test_small_packs_are_joined_and_no_object_is_lost(site, monkeypatch):
    monkeypatch.setattr(history, "_MOST_PACKS", 3)
    handover, commits = await begin(site), []
    for n in range(8):
        git(site.repo, "commit", "--amend", "-m", f"Version {n}")
        commits.append(git(site.repo, "rev-parse", "HEAD"))
        await handover.settle(after_writing=True)
    assert len([*history_dir(site.workspace.git_dir).glob("objects/pack/*.pack")]) <= 4
    assert await site.shell(f"git rev-list --objects --quiet {' '.join(commits)}") == ""


@pytest.mark.parametrize("how", ["--filter=blob:none", "--depth=1", "--shared"])
async def test_clones_that_lack_or_borrow_objects(site, how):
    origin = make_repo(site.folder / "origin", {"a.txt": "old\n"})
    commit_files(origin, {"a.txt": "new\n"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    site.repo = site.folder / "clone"
    git(site.folder, "clone", how, origin if how == "--shared" else f"file://{origin}", site.repo)
    site.configure()
    handover = await begin(site)
    assert await site.shell(f"git show HEAD:a.txt; {COMMIT.format('one')}") == "new\n"
    assert await handover.settle() == ""

    git(site.repo, "fetch", *(["--unshallow"] if how == "--depth=1" else []))
    git(site.repo, "show", "main~:a.txt")
    git(site.repo, "gc", "--quiet")
    await handover.settle(after_writing=True)
    assert await site.shell("git show main~:a.txt") == "old\n"


async def test_every_side_branch_tag_and_stash_is_found(site):
    git(site.repo, "branch", "gone")
    handover = await begin(site)
    git(site.repo, "branch", "-D", "gone")
    side = "git branch side$n $(git commit-tree -p HEAD -m side$n HEAD^{tree})"
    tag = "git tag -a -m Tag v9 $(git commit-tree -p HEAD -m tagged HEAD^{tree})"
    stash = "echo $n > README.md; git stash -q"
    await site.shell(
        f"for n in $(seq 210); do {side}; done; {tag}; for n in 1 2; do {stash}; done; git gc -q"
    )
    strays = await handover.fetch_strays()
    subjects = git(site.repo, "log", "--no-walk", "--format=%s", *strays).splitlines()
    assert len(subjects) == 213 and {"side1", "side210", "tagged"} < set(subjects)


async def test_side_branches_that_cannot_be_read_are_not_taken_for_none(site):
    handover = await begin(site)
    await site.shell(
        "git branch try/one $(git commit-tree -m idea HEAD^{tree});"
        " chmod 0 $(git rev-parse --git-dir)/refs/heads/try"
    )
    with pytest.raises(Refusal, match="other branches and stashes could not be taken"):
        await handover.fetch_strays()
    await site.shell("chmod 700 $(git rev-parse --git-dir)/refs/heads/try")
    assert len(await handover.fetch_strays()) == 1
