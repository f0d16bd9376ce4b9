"""Looking at a conversation's changes, undoing them, and putting its worktree away."""

from tests.support.chat import eventually, everywhere
from tests.support.repos import commit_files, git
from tests.support.web.client import Client

EDIT = (
    "[[unasked echo '**Open** daily' >> README.md; git mv old.py -- '-é new.py'; touch run.log;"
    " printf 'a\\0b' > logo.bin; ln -s ../../../config.toml way-out; echo draft > 'my notes.txt']]"
)


@everywhere
async def test_look_undo_release_restore_and_delete(platform, daemon):
    commit_files(daemon.repo, {".gitignore": "*.log\n", "old.py": "price = 1\n"})
    await daemon.start(web={"enabled": True})
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention(EDIT)
    result = await thread.wait_for("6 files changed", "Undo")
    worktree = await daemon.worktree_of(thread)

    await mina.reply(thread, "!Diff")
    summary = await thread.wait_for("Whole branch against main · 5 files")
    assert "renamed from old.py" in summary.text and "logo.bin added, binary" in summary.text
    await thread.wait_for("+**Open** daily")
    await noor.click(result, "Review")
    link = (await noor.private.wait_for("Last turn · 5 files")).links["Open the review page"]
    guest = Client(link)
    assert "-é new.py" in await (await guest.get(link)).text()
    assert (await guest.get(link.replace(await daemon.id_of(thread), "zzzzzz"))).status == 401
    await guest.close()
    for typed, shown in {
        "!files": "* my notes.txt",
        "!show “README.md”": "daily",
        "!show -é new.py": "price = 1",
        "!show way-out": "way-out leads outside",
        "!log": "0 commits on agent/",
    }.items():
        await mina.reply(thread, typed)
        await thread.wait_for(shown)

    await mina.reply(thread, "[[say Busy.]] [[wait run.go]]")
    await thread.wait_for("In progress")
    await mina.click(result, "Undo")
    await mina.private.wait_for("A turn is running")
    (worktree / "run.go").touch()
    await thread.wait_for("1 file changed")
    staged = git(worktree, "ls-files", "--stage")
    await mina.click(result, "Undo")
    undone = await thread.wait_for("Undone by mina", "Redo")
    assert "Changes made after that turn" in undone.text
    names = {path.name for path in worktree.iterdir()}
    assert names == {".git", ".gitignore", "README.md", "old.py", "run.log"}
    assert git(worktree, "ls-files", "--stage") == staged
    await noor.click(result, "Undo")
    await noor.private.wait_for("already been undone")
    await noor.click(undone, "Redo")
    await thread.wait_for("Redone by noor", "Undo")
    await mina.reply(thread, "[[echo]]")
    await thread.wait_for("mina undid a turn")
    await thread.wait_for("No files changed")

    await noor.reply(thread, "!release")
    await thread.wait_for("approvers and admins")
    await mina.reply(thread, "!release")
    card = await thread.wait_for("my notes.txt", "Release")
    assert "Ignored files, deleted for good:\nrun.log" in card.text
    git(worktree, "checkout", "--detach")
    git(worktree, "commit", "-m", "Adrift")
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
    await mina.reply(thread, "!diff uncommitted")
    await thread.wait_for("Uncommitted · 5 files")

    await mina.reply(thread, "[[unasked cat my*]] [[recall]]")
    await thread.wait_for("draft\nEarlier: From mina")
    await thread.wait_for("No files changed", count=2)
    assert git(worktree, "rev-parse", "HEAD") == adrift

    await mina.click(await thread.wait_for("Repository", "Delete"), "Delete")
    await mina.click(await mina.private.wait_for("deleted for good. Messages", "Delete"), "Delete")
    await eventually(lambda: not daemon.query("SELECT id FROM conversations"))
    assert not worktree.exists()
    if platform.name != "web":
        await thread.wait_for("mina deleted this conversation. Uncommitted work is kept")
