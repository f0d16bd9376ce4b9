"""Looking at a conversation's changes, undoing them, and putting its worktree away."""

import re

import pytest
from playwright.async_api import expect

from tests.support.chat import eventually, everywhere
from tests.support.repos import add_remote, commit_files, git, make_repo
from tests.support.web.browser import signed_in_page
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
    assert "Ignored files, set aside for 30 days, then deleted:\nrun.log" in card.text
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
    assert git(worktree, "rev-parse", "HEAD") == adrift and (worktree / "run.log").exists()

    await mina.click(await thread.wait_for("Repository", "Delete"), "Delete")
    await mina.click(await mina.private.wait_for("deleted for good. Messages", "Delete"), "Delete")
    await eventually(lambda: not daemon.query("SELECT id FROM listed_conversations"))
    assert not worktree.exists()
    if platform.name != "web":
        await thread.wait_for("mina deleted this conversation. Uncommitted work is kept")


async def test_overlaps_shared_folders_and_idle_clean_up(platform, daemon):
    add_remote(daemon.repo)
    guard = {"action": "deny", "path": ["private/**"]}
    await daemon.start(repos={"shop": {"rules": [guard]}})
    mina, ada = platform.person("mina"), platform.person("ada")
    edit = "[[unasked date +%N >> README.md]]"
    first = await mina.mention(f"Secret plan {edit}")
    await first.wait_for("1 file changed")
    first_id, folder = await daemon.id_of(first), await daemon.worktree_of(first)
    (folder / "private").mkdir()
    for name, reason in {".env": "may hold keys", "private/pay": "guards private/pay"}.items():
        (folder / name).write_text("1")
        await mina.reply(first, f"!show {name}")
        await first.wait_for(reason)
    guest = await mina.mention(f"in={first_id} {edit}")
    await guest.wait_for("1 file changed")
    await mina.reply(guest, "!release")
    await mina.click(await guest.wait_for("The folder stays", "Release"), "Release")
    await guest.wait_for("Its folder stays, because another conversation")

    second = await mina.mention(edit)
    assert "README.md" in (await first.wait_for(f"{await daemon.id_of(second)}, on")).text
    assert "Secret" not in (await second.wait_for(f"{first_id}, on")).text
    await mina.reply(second, "[[unasked git checkout README.md]]")
    await second.wait_for("1 file changed", count=2)
    main = await ada.mention(f"worktree=off {edit}")
    await main.wait_for("1 file changed")
    await ada.reply(main, "!release")
    await main.wait_for("never released")
    assert [len(await each.find("same files")) for each in (first, second, guest)] == [1, 1, 0]

    # The daemon is killed while an undo waits for a filter.
    git(daemon.repo, "commit", "-am", "By hand")
    held, edited = daemon.folder / "held", (daemon.repo / "README.md").read_text()
    slow = f"touch {held}; while test -e {held}; do sleep 0.05; done; cat"
    git(daemon.repo, "config", "filter.slow.smudge", slow)
    (daemon.repo / ".git/info/attributes").write_text("README.md filter=slow\n")
    try:
        await ada.click(await main.wait_for("1 file changed", "Undo"), "Undo")
        await eventually(held.exists)
        await daemon.kill()
    finally:
        (daemon.repo / ".git/info/attributes").unlink()
        held.unlink(missing_ok=True)
    daemon.query("UPDATE conversations SET updated_at = updated_at - 15 * 86400")
    await daemon.start()
    await ada.click(await main.wait_for("cut short", "Redo"), "Redo")
    redone = await main.wait_for("Redone by ada", "Undo")
    assert (daemon.repo / "README.md").read_text() == edited
    await ada.click(redone, "Undo")
    await main.wait_for("Committing now would reverse")
    assert "lacks, and was deleted" in (await second.wait_for("after 14 idle days")).text
    assert folder.exists() and (daemon.repo / "README.md").exists()
    rivals = await mina.mention("agent=scripted:2 [[unasked date +%N > both.txt]]")
    await eventually(
        lambda: len(daemon.query("SELECT 1 FROM touched WHERE path = 'both.txt'")) == 2
    )
    make_repo(folder / "nested")
    await mina.reply(first, "!release")
    await mina.click(await first.wait_for("README.md", "Release"), "Release")
    await first.wait_for("released by mina")
    assert not await rivals.find("same files")


async def test_a_sandboxed_agent_loses_no_commit_to_a_release(platform, daemon):
    commit_files(daemon.repo, {".gitignore": ".env\nnode_modules/\n"})
    library = make_repo(daemon.repo.with_name("library"))
    await daemon.start(
        repos={"shop": {"copy": [".env"]}},
        isolation="sandbox",
        agents={"scripted": {"state": [".scripted"]}},
    )
    mina = platform.person("mina")
    thread = await mina.mention(
        "[[unasked git switch -qc side; touch a; git add a; git commit -qm Aside; git switch -q -;"
        " touch b; git add b; git commit -qm Kept; touch c; git add c]]"
    )
    await thread.wait_for("2 files changed")
    await mina.reply(thread, "!log")
    await thread.wait_for("1 commit on agent/")
    folder = await daemon.worktree_of(thread)
    library.rename(folder / "origin")
    await mina.reply(
        thread,
        "!sh git -c protocol.file.allow=always submodule add -q $PWD/origin lib; echo 1 > .env;"
        " mkdir node_modules; touch node_modules/a lib/draft",
    )
    await thread.wait_for("Command done")

    # As a crash leaves it, once the release is noted and before the folder has moved.
    await daemon.kill()
    cut_short = "UPDATE conversations SET worktree = 'released', releasing = 1 WHERE folder = ?"
    daemon.query(cut_short, str(folder))
    await daemon.start()
    await thread.wait_for("cut short, so the worktree is as it was")
    await mina.reply(thread, "!release")
    card = await thread.wait_for("1 commit outside", "Release")
    assert "Caches, deleted now:\nnode_modules/" in card.text
    await mina.click(card, "Release")
    assert "origin/, lib/, .env." in (await thread.wait_for("released by mina")).text
    assert git(daemon.repo, "log", "-1", "--format=%s", "--branches=recovered") == "Aside"
    (daemon.repo / ".env").write_text("Newer than the worktree's own")
    await mina.reply(thread, "[[unasked git log -1 --format=%s; git status -s . ':!.gitm*']]")
    await thread.wait_for("Kept\nA  c")
    await mina.reply(thread, "!sh cat .env; git -C lib status --short; ls -d node*")
    await thread.wait_for("1\n?? draft\nls: cannot access")


@pytest.mark.parametrize("platform", ["web"], indirect=True)
async def test_line_comments_become_one_prompt(platform, daemon):
    key = "-----BEGIN PRIVATE KEY-----\n" + "QUJD" * 16 + "\n-----END PRIVATE KEY-----\n"
    commit_files(daemon.repo, {"cart.py": "def total():\n    return 1\n", "old.pem": key})
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention(
        "[[unasked sed -i s/1/2/ cart.py; echo '<b>**Open**' >> README.md; rm old.pem;"
        " seq 10001 > rows.csv]]"
    )
    await thread.wait_for("4 files changed")
    await mina.reply(thread, "!diff")
    link = (await thread.wait_for("Whole branch against")).links["Open the review page"]
    guest = Client(link)
    html = await (await guest.get(link)).text()
    assert "Read-only" in html and "Send to the agent" not in html and "<b>" not in html
    assert "QUJD" not in html + await thread.text()
    address = daemon.console_url + re.search('data-address="([^"]+)', html)[1]
    assert (await guest.get(address)).status == 200
    assert (await guest.get(address + "A")).status == 404
    await guest.close()

    async with signed_in_page(daemon.sign_in_link) as page:
        await page.goto(link)
        cart, keys = page.locator("[data-path='cart.py']"), page.keyboard
        await page.get_by_role("button", name="Rendered").click()
        await expect(page.locator(".rendered strong")).to_have_text("Open")
        await cart.get_by_label("Comment on line 1").click()
        await keys.type("Add a docstring.")
        await cart.get_by_label("Comment on line 1").focus()
        for key in ("ArrowDown", "Enter"):
            await keys.press(key)
        await keys.type("Why not one? [[recall]]")
        await page.reload()
        await cart.get_by_role("button", name="Whole file").click()
        await expect(cart.locator(".k").first).to_have_text("def")
        await expect(cart.get_by_role("textbox")).to_have_count(2)
        await page.get_by_role("button", name="Show this file").click()
        await expect(page.get_by_label("Comment on line 10001")).to_be_attached()
        await page.get_by_role("button", name="Send 2 comments").click()
        await thread.wait_for("Earlier: From mina")
    (prompt,) = daemon.query("SELECT text FROM turns WHERE author_name = 'Operator'")
    assert prompt[0].endswith(
        "cart.py:1\n> def total():\nAdd a docstring.\n\n"
        "cart.py:2 (a removed line)\n> return 1\nWhy not one? [[recall]]"
    )


async def test_many_overlaps_are_told_a_few_at_a_time(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    for number in range(5):
        thread = await mina.mention(f"Task {number}\n[[write deps.lock {number}]]")
        await thread.wait_for("Overlap" if number else "1 file changed")
    (card,) = await thread.find("Overlap")
    assert card.text.count("deps.lock") == 3 and "1 more overlap" in card.text
    await mina.reply(thread, "[[write deps.lock again]]")
    assert (await thread.wait_for("Overlap", count=2)).text.count("deps.lock") == 1
