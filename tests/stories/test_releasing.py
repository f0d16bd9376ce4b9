"""A worktree is released and restored, and a conversation is deleted."""

from tests.support.chat import everywhere
from tests.support.repos import commit_files, git


@everywhere
async def test_release_restore_and_delete(platform, daemon):
    commit_files(daemon.repo, {".gitignore": "*.log\n"})
    await daemon.start()
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention("[[unasked echo draft > 'my notes.txt'; touch run.log]]")
    await thread.wait_for("1 file changed")
    worktree = await daemon.worktree_of(thread)

    await noor.reply(thread, "!release")
    await thread.wait_for("owner")
    await mina.reply(thread, "!release")
    card = await thread.wait_for("my notes.txt", "Release")
    assert "Ignored files, deleted for good:\nrun.log" in card.text

    git(worktree, "checkout", "--detach")
    git(worktree, "commit", "--allow-empty", "-m", "Adrift")
    adrift = git(worktree, "rev-parse", "HEAD")
    await mina.click(card, "Release")
    card = await mina.private.wait_for("has changed since", "Release")
    assert "1 commit on a detached HEAD" in card.text and worktree.exists()
    await mina.click(card, "Release")
    await thread.wait_for("The worktree was released by mina")
    assert not worktree.exists() and not daemon.agent_processes()
    assert str(worktree) not in git(daemon.repo, "worktree", "list")

    git(daemon.repo, "reflog", "expire", "--expire=now", "--all")
    git(daemon.repo, "gc", "--prune=now")
    ref = git(daemon.repo, "for-each-ref", "--format=%(refname)", "refs/threadhand/recovery")
    assert git(daemon.repo, "show", f"{ref}:my notes.txt") == "draft"
    assert git(daemon.repo, "branch", "--contains", adrift).startswith("recovered/")

    await mina.reply(thread, "[[unasked cat my*]] [[recall]]")
    await thread.wait_for("draft\nEarlier: From mina")
    await thread.wait_for("No files changed")
    assert git(worktree, "rev-parse", "HEAD") == adrift
