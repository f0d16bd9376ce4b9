"""An isolated agent's other branches and stashes stay within reach."""

import re
import shutil

import pytest

from tests.stories.test_git_privacy import delete
from tests.stories.test_moves import release
from tests.support.repos import add_remote, commit_files, git, make_repo

IDEA = "git checkout -qb idea; git commit -q --allow-empty -m 'The idea'; git checkout -q -"
STASH = "echo later >> README.md; git stash -q"


async def test_commits_to_a_shared_branch_outlive_gc_and_a_sync(platform, daemon):
    git(daemon.repo, "branch", "stable")
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    backport = "git checkout -q stable; git commit -q --allow-empty -m Backport; git checkout -q -"
    thread = await mina.mention(f"[[unasked {backport}; git gc -q]]")
    await thread.wait_for("No files changed")
    commit_files(daemon.repo, {"theirs.txt": ""}, "Theirs")
    await mina.reply(thread, "!sync")
    await thread.wait_for("Synced")
    await mina.reply(thread, "[[unasked git branch --list main stable --format='%(subject)']]")
    await thread.wait_for("Theirs\nBackport")


async def test_branches_and_stashes_come_back_with_the_worktree(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    thread = await mina.mention(f"[[unasked {IDEA}; {STASH}]]")
    await thread.wait_for("No files changed")
    await release(mina, thread)
    look = "git stash pop -q; cat README.md; git log -1 --format=%s idea"
    await mina.reply(thread, f"[[unasked {look}]]")
    await thread.wait_for("later\nThe idea")


async def test_a_deletion_names_rescued_branches_and_their_owner_can_use_them(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention(f"[[unasked {IDEA}]]")
    await thread.wait_for("No files changed")
    await release(mina, thread)
    await delete(mina, thread)
    [branch] = re.findall(r"recovered/\w+", (await thread.wait_for("deleted this")).text)

    refused = await noor.mention(f"on={branch} [[say Hello.]]")
    await refused.wait_for("that you can use")
    allowed = await mina.mention(f"on={branch} [[unasked git log -1 --format=%s]]")
    await allowed.wait_for("The idea")


async def test_a_deletion_rescues_what_was_stashed_in_the_main_checkout(platform, daemon):
    await daemon.start(isolation="sandbox")
    ada = platform.person("ada")
    (daemon.repo / "README.md").write_text("Ada's draft\n")
    thread = await ada.mention("worktree=off [[unasked git stash -q]]")
    await thread.wait_for("1 file changed")
    await delete(ada, thread)
    [branch] = re.findall(r"recovered/\w+", (await thread.wait_for("deleted this")).text)
    assert git(daemon.repo, "show", f"{branch}:README.md") == "Ada's draft"


async def test_the_command_for_work_that_conflicts_runs_in_the_sandbox(platform, daemon):
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    thread = await mina.mention("name=fix [[unasked echo mine > README.md]]")
    await thread.wait_for("1 file changed")
    await release(mina, thread)
    git(daemon.repo, "switch", "-q", "fix")
    commit_files(daemon.repo, {"README.md": "theirs\n"})
    git(daemon.repo, "switch", "-q", "main")
    await mina.reply(thread, "[[say Back.]]")
    [command] = re.findall(r"git stash apply \S+", (await thread.wait_for("conflicts with")).text)
    await mina.reply(thread, f"[[unasked {command}; cat README.md; git reset -q --hard]]")
    await thread.wait_for("=======\nmine")
    await thread.wait_for("No files changed", count=2)
    await mina.reply(thread, "!release")
    await thread.wait_for("nothing is at stake")


async def test_work_goes_on_after_the_history_was_rewritten_and_deleted(platform, daemon):
    git(daemon.repo, "switch", "-qc", "leak")
    commit_files(daemon.repo, {"key.txt": "key"})
    git(daemon.repo, "switch", "-q", "main")
    await daemon.start(isolation="sandbox")
    mina = platform.person("mina")
    thread = await mina.mention(f"[[unasked {IDEA}; git branch copy leak]]")
    await thread.wait_for("No files changed")
    await daemon.stop()
    git(daemon.repo, "branch", "-D", "leak")
    git(daemon.repo, "commit", "--amend", "-qm", "Rewritten")
    shutil.rmtree(daemon.repo / ".git/threadhand/history")
    await daemon.start()

    look = "git log --all > /dev/null && git log --no-walk=unsorted --format=%s idea main"
    await mina.reply(thread, f"[[unasked {look}]]")
    await thread.wait_for("The idea\nRewritten")
    await thread.wait_for("No files changed", count=2)
    await mina.reply(thread, "!release")
    await thread.wait_for("1 commit outside the repository's branches")


@pytest.mark.parametrize("isolation", ["sandbox", "host"])
async def test_setup_leaves_a_restored_submodule_on_its_new_commit(platform, daemon, isolation):
    library, local = make_repo(daemon.folder / "library"), ("-c", "protocol.file.allow=always")
    git(daemon.repo, *local, "submodule", "add", library, "vendor/lib")
    git(daemon.repo, "commit", "-m", "Add a submodule")
    setup = [f"git {' '.join(local)} submodule update --init --recursive"]
    await daemon.start(isolation=isolation, repos={"shop": {"setup": setup}})
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked git -C vendor/lib commit -q --allow-empty -m Inner]]")
    await thread.wait_for("Done")
    await release(mina, thread)
    await mina.reply(thread, "[[unasked git -C vendor/lib log -1 --format='On %s']]")
    await thread.wait_for("On Inner")


async def test_a_release_names_the_branch_that_the_agent_switched_to(platform, daemon):
    add_remote(daemon.repo)
    await daemon.start(isolation="host")
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked git switch -qc idea; git commit --allow-empty -m Idea]]")
    await thread.wait_for("No files changed")
    for _ in range(2):  # The second time, the conversation's own branch is gone.
        await release(mina, thread)
        assert "idea stays" in (await thread.wait_for(button="Release")).text
        assert "commits stay on idea." in (await thread.wait_for("was released by")).text
        done = len(await thread.find("No files changed"))
        await mina.reply(thread, "[[say Back.]]")
        await thread.wait_for("No files changed", count=done + 1)
