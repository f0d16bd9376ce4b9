import shutil
import subprocess

import pytest

from core.processes.view import private_git_dir
from core.worktrees.git_sync import GitSync
from tests.support.real_agents import require
from tests.support.repos import add_remote, commit_files, git, make_repo

COMMIT = "echo {0} > {0}.txt && git add {0}.txt && git commit -qm {0}"


async def begin(site, *how):
    """In a new worktree, made with those options; with none, in the main checkout."""
    if how:
        git(site.repo, "worktree", "add", "--quiet", *how, site.work)
    folder = site.work if how else site.repo
    git_dir = site.repo / git(folder, "rev-parse", "--absolute-git-dir")
    site.move(folder=folder, cwd=folder, git_dir=git_dir)
    handover = GitSync(site.supervisor, site.config, site.workspace)
    await handover.begin()
    return handover


def subjects(folder, ref="HEAD"):
    return git(folder, "log", "--format=%s", ref).splitlines()


async def test_commits_and_the_index_go_both_ways(site):
    add_remote(site.repo)
    git(site.repo, "remote", "set-url", "origin", "https://me:SECRET@example.invalid/shop")
    git(site.repo, "branch", "agent/other")
    site.put({".config/git/ignore": "*.local"})
    handover = await begin(site, "-b", "agent/one")
    said = await site.shell("touch a.local; git status -s; git branch -a; git config -l; git log")
    assert "origin/main" in said and "Add files" in said
    assert not any(hidden in said for hidden in ("SECRET", "agent/other", "a.local"))
    assert not handover.is_due()

    await site.shell(f"{COMMIT.format('one')}; touch staged loose; git add staged; git gc -q")
    assert await handover.settle() == "" and not handover.is_due()
    assert subjects(site.repo, "agent/one") == ["one", "Add files"]
    assert git(site.work, "status", "--porcelain") == "A  staged\n?? loose"

    commit_files(site.work, {}, "by the bot")
    commit_files(site.repo, {"base.txt": ""}, "on the base")
    await handover.settle(after_writing=True)
    look = "git status -s; git log -1 --format=%s; git log -1 --format=%s main"
    assert await site.shell(look) == "by the bot\non the base\n"

    await site.shell(f"git checkout -qb side; {COMMIT.format('two')}; git commit -q --amend -m 2")
    await handover.settle()
    await site.shell("git checkout -q main")
    await handover.settle()
    assert subjects(site.repo, "agent/one")[:2] == ["2", "by the bot"]
    assert git(site.repo, "branch", "--list", "side") == ""
    git(site.repo, "fsck", "--strict")


async def test_a_conflict_shows_outside_until_it_is_resolved(site):
    handover = await begin(site, "-b", "agent/one")
    commit_files(site.repo, {"é one.txt": "theirs\n"})
    await handover.settle(after_writing=True)
    await site.shell("echo ours > 'é one.txt'; git add -A; git commit -qm ours; git merge main")
    await handover.settle()
    assert git(site.work, "status", "--porcelain").startswith("AA")

    await site.shell("echo both > 'é one.txt'; git commit -qam merged")
    await handover.settle()
    assert git(site.work, "status", "--porcelain") == ""
    assert git(site.work, "rev-parse", "HEAD^2") == git(site.repo, "rev-parse", "main")


async def test_a_spare_is_put_on_its_branch_under_a_running_agent(site):
    handover = await begin(site, "--detach")
    process = await site.start(
        "sh", "-c", f"read go; git branch --show-current; {COMMIT.format(1)}"
    )
    git(site.work, "checkout", "--quiet", "-b", "feature/named")
    await handover.settle()
    process.stdin.write(b"\n")
    assert await process.stdout.read() == b"feature/named\n"
    await handover.settle()
    assert subjects(site.repo, "feature/named")[0] == "1"


async def test_when_both_sides_commit_neither_is_lost(site):
    handover = await begin(site, "-b", "agent/one")
    await site.shell(COMMIT.format("inside"))
    git(site.work, "commit", "--allow-empty", "-m", "outside")
    kept = (await handover.settle()).split("`")[1]
    assert (subjects(site.work)[0], subjects(site.repo, kept)[0]) == ("outside", "inside")
    assert await site.shell("git status -s") == "?? inside.txt\n"


async def test_in_a_main_checkout_with_no_commit_yet(site):
    site.repo = make_repo(site.folder / "new", files={})
    site.configure()
    handover = await begin(site)
    await site.shell(f"git config alias.planted '!true'; {COMMIT.format('first')}")
    assert await handover.settle() == ""
    assert subjects(site.repo, "main") == ["first"]
    assert "planted" not in (site.repo / ".git/config").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        "echo nonsense > $G/HEAD",
        "echo nonsense > $G/index",
        "rm -r $G/refs $G/HEAD; ln -s $OUTSIDE $G/refs; ln -s $OUTSIDE/kept $G/HEAD",
        'git update-ref HEAD $(printf "040000 tree $(git write-tree)\\t.git\\n" | git mktree'
        " | xargs git commit-tree -m planted)",
    ],
)
async def test_damaged_git_data_reaches_nothing_and_is_made_anew(site, damage):
    handover, outside = await begin(site, "-b", "agent/one"), site.folder / "outside"
    site.put({outside / "kept": "kept"})
    await site.shell(
        f"echo work > work.txt; G={site.workspace.git_dir} OUTSIDE={outside}; {damage}"
    )

    assert "Its files are intact" in await handover.settle()
    assert subjects(site.work) == ["Add files"]
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"kept": "kept"}
    await site.shell(COMMIT.format("work"))
    assert await handover.settle() == "" and subjects(site.work)[0] == "work"


async def test_what_it_configures_never_runs_outside(site):
    handover, ran = await begin(site, "-b", "agent/one"), site.folder / "ran"
    await site.shell(f"git config core.fsmonitor 'touch {ran} #'; {COMMIT.format('one')}")
    await handover.settle()
    assert git(site.work, "status", "--porcelain") == "" and not ran.exists()

    private = private_git_dir(site.workspace.git_dir)
    subprocess.run(["git", f"--git-dir={private}", "ls-files"], cwd=site.work, capture_output=True)
    assert ran.exists(), "The planted setting is a live one."


async def test_large_files_can_be_read_inside_and_come_out(site):
    require(shutil.which("git-lfs"), "Install git-lfs.")
    git(site.repo, "lfs", "install", "--local")
    attributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
    commit_files(site.repo, {".gitattributes": attributes, "old.bin": "old\n"})
    handover = await begin(site, "-b", "agent/one")
    forged = f"{site.workspace.git_dir}/lfs/objects/00/00/{'0' * 64}"
    script = "rm old.bin; git checkout -q old.bin; cat old.bin; echo new > new.bin; git add new.bin"
    script += f"; git commit -qm new; rm new.bin; mkdir -p $(dirname {forged}); echo x > {forged}"
    assert await site.shell(script) == "old\n"

    await handover.settle()
    git(site.work, "checkout", "new.bin")
    assert (site.work / "new.bin").read_text() == "new\n"
    assert not (site.repo / ".git/lfs/objects/00").exists()


async def test_a_submodule_is_checked_out_from_the_main_checkouts_copy(site):
    library = make_repo(site.folder / "library", {"book.txt": "book\n"})
    git(site.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib")
    git(site.repo, "commit", "-m", "Add a submodule")
    git(site.repo / "vendor/lib", "remote", "set-url", "origin", "https://SECRET@example.invalid/")
    handover = await begin(site, "-b", "agent/one")
    script = f"git submodule -q update --init; {COMMIT.format('one')}; git status -s; cd vendor/lib"
    said = await site.shell(f"{script}; cat book.txt; git remote get-url origin")
    assert said == "book\nhttps://example.invalid/\n"
    assert await handover.settle() == "" and subjects(site.repo, "agent/one")[0] == "one"
