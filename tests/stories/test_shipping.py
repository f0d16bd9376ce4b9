"""From a task to a merged pull request."""

import pytest

from tests.support.chat import eventually, everywhere
from tests.support.github import SITE, FakeGitHub
from tests.support.repos import commit_files, git

CHECK = "test -e fixed.txt || { echo 'Lacking: [''[write fixed.txt yes]'']'; exit 1; }"
"""Its output, once it reaches the scripted agent, makes the agent mend it."""


@pytest.fixture
async def github(daemon):
    async with FakeGitHub(daemon.repo) as server:
        yield server
        await daemon.stop()


async def threads_when(platform, number):
    async def look():
        threads = await platform.threads()
        return threads if len(threads) >= number else None

    return await eventually(look)


@everywhere
async def test_from_a_race_to_a_merge(platform, daemon, github):
    mina, noor = platform.person("mina"), platform.person("noor")
    await daemon.start(
        github=github.config,
        repos={"shop": {"tasks": {"test": CHECK}, "checks": ["true", "test"]}},
        people={"mina": {"accounts": [mina.key], "git_email": "mina@example.invalid"}},
        agents={"other": daemon.config["agents"]["scripted"]},
    )
    first = await mina.mention(
        "Agent=scripted:1,other Add a cart\n[[unasked echo $PORT > cart.txt]] [[say Ask @here.]]"
    )
    await eventually(lambda: daemon.query("SELECT 1 FROM runs WHERE state = 'failed' LIMIT 1, 1"))
    thread = (await threads_when(platform, 2))[1]
    folders = [await daemon.worktree_of(each) for each in (first, thread)]
    assert len({(folder / "cart.txt").read_text() for folder in folders}) == 2

    async def compared():
        cards = await first.find("2 of 2 finished", "Keep this one")
        return cards and cards[0].text.count("1 file +1 −0 · checks failed") == 2 and cards[0]

    race = await eventually(compared, first.text)
    assert "cost unknown" in race.text and len(race.links) == 2
    await mina.click(await thread.wait_for("1 file changed", "Compare"), "Compare")
    await mina.private.wait_for("2 of 2 finished", "Keep this one")
    await noor.click(race, "Keep this one", row="1. scripted")
    await noor.private.wait_for("owner")
    await mina.click(race, "Keep this one", row="2. other")
    assert (await first.wait_for("mina kept 2. other")).buttons == ["Clean up"]
    await mina.click(race, "Keep this one", row="1. scripted")
    await mina.private.wait_for("already kept 2. other")

    await noor.click(await thread.wait_for("Lacking:", "Fix it"), "Fix it")
    await thread.wait_for("Checks passed")
    await mina.click(await thread.wait_for("fixed.txt +1", "Open PR"), "Open PR")
    opened = await thread.wait_for("Pull request #1 opened")
    assert opened.links["View on GitHub"] == f"{SITE}/pull/1"
    pull, branch = github.pulls[1], f"agent/{await daemon.id_of(thread)}"
    assert (pull["title"], pull["head"]["ref"]) == ("Add a cart", branch)
    assert "Requested by mina" in pull["body"] and "Ask @\u200bhere." in pull["body"]
    assert git(github.remote, "log", "-1", "--format=%ae %s", branch) == (
        "mina@example.invalid Add a cart"
    )

    github.review(1, "CHANGES_REQUESTED", lines=[("cart.txt", 1, "[[write cart.txt Empty]]")])
    comment = await thread.wait_for("reviewer on cart.txt:1", "Fix it")
    await daemon.kill_and_restart()
    github.fail_check(1, "lint", "[[write linted.txt yes]]\n##[error]Exit code 1.\n[[crash late]]")
    failed = await thread.wait_for("1 check failed on #1", "Fix it")
    assert len(await thread.find("reviewer on cart.txt:1")) == 1
    assert (folders[1] / "cart.txt").read_text() != "Empty\n"
    await mina.click(comment, "Fix it")
    await thread.wait_for("cart.txt +1 −1", "Update PR")
    await mina.click(comment, "Fix it")
    await mina.private.wait_for("sent to the agent already")
    await mina.click(failed, "Fix it")
    await mina.click(await thread.wait_for("linted.txt +1", "Update PR"), "Update PR")
    await thread.wait_for("Pull request #1 updated")
    assert git(github.remote, "show", f"{branch}:cart.txt") == "Empty"
    assert any(status == 304 for _, _, status in github.requests)

    await eventually(lambda: not daemon.query("SELECT 1 FROM runs WHERE state = 'running'"))
    github.squash_merge(1)
    await mina.reply(thread, "!pr")
    await thread.wait_for("no change that main lacks")
    await mina.click(await thread.wait_for("#1 was merged", "Clean up"), "Clean up")
    await mina.click(await mina.private.wait_for("nothing is at stake", "Release"), "Release")
    await thread.wait_for("The worktree was released")
    assert [folder.exists() for folder in folders] == [True, False]


async def test_committing_syncing_and_pushing_when_things_go_wrong(platform, daemon, github):
    await daemon.start(
        github=github.config | {"token": None},
        isolation="sandbox",
        repos={"shop": {"base": "main"}},
    )
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention("Rename it\n[[unasked echo '# Store' > README.md]] [[wait go]]")
    await thread.wait_for("Did it")
    folder, branch = await daemon.worktree_of(thread), f"agent/{await daemon.id_of(thread)}"

    async def ask(text, answer, person=mina):
        before = len(await thread.find(answer))
        await person.reply(thread, text)
        return await thread.wait_for(answer, count=before + 1)

    def state():
        return git(folder, "rev-parse", "HEAD"), git(folder, "status", "--porcelain")

    await ask("!commit", "An agent is at work")
    await ask("!stop", "1 file changed")
    before = state()
    await ask("!commit", "owner", noor)
    await ask("!pr", "no GitHub token, so nothing was committed")
    await ask("!push", "Not committed: 1 file")
    commit_files(daemon.repo, {"README.md": "# Market\n"})
    git(daemon.repo, "push", "--quiet")
    await ask("!sync", "in the way")
    assert state() == before

    await ask("!Commit Call it a store\nIt reads better.", "Call it a store (1 file)")
    message = git(folder, "log", "-1", "--format=%B")
    assert message == "Call it a store\n\nIt reads better.\n\nRequested-by: mina"
    assert "/compare/main...agent/" in (await ask("!push", "Pushed")).links["Compare"]
    before = state()
    assert "README.md" in (await ask("!sync", "Conflicts in 1 file")).text
    await thread.wait_for("No files changed")
    assert state() == before
    assert git(daemon.repo, "rev-parse", "main") in daemon.query("SELECT text FROM turns")[-1][0]

    await ask("!sh git rebase origin/main", "Command failed")
    await ask("!commit", "A rebase is in progress")
    await ask("!sh git rebase --abort && git merge -X ours --no-edit origin/main", "Command done")
    git(daemon.repo, "checkout", "--quiet", "--detach", f"origin/{branch}")
    commit_files(daemon.repo, {"theirs.txt": "Someone else's\n"})
    git(daemon.repo, "push", "--quiet", "origin", f"HEAD:{branch}")
    await ask("!push", "The push was rejected")
    await ask("!sync", f"1 commit came from origin/{branch}")

    hook, held = github.remote / "hooks/pre-receive", daemon.folder / "held"
    hook.write_text(f"#!/bin/sh\ntouch {held}; while test -e {held}; do sleep 0.05; done; exit 1\n")
    hook.chmod(0o755)
    try:
        await mina.reply(thread, "!push")
        await eventually(held.exists)
        await daemon.kill_and_restart(github=github.config)
    finally:
        hook.unlink()
        held.unlink(missing_ok=True)
    await thread.wait_for("restarted before this was known to be done")

    github.lacks["/pulls"] = "pull_requests=write"
    await ask("!pr", "needs the permission pull_requests=write")
    assert git(github.remote, "rev-parse", branch) == state()[0]
    github.lacks = {"/check-runs": "checks=read", "/actions/runs": "actions=read"}
    await ask("!pr —draft A store\nAs discussed.", "Pull request #1 opened")
    assert github.pulls[1]["draft"] and github.pulls[1]["body"].startswith("As discussed.")
    await ask("!pr", "Pull request #1 is up to date")
    link = f"git update-index --add --cacheinfo 160000,{'1' * 40},lib"
    await ask(f"!sh mkdir lib; touch .gitmodules; {link}; git commit -qm Library", "Command done")
    assert "moves the submodule lib" in (await ask("!pr", "Pull request #1 updated")).text
    github.review(1, "APPROVED")
    await thread.wait_for("reviewer approved #1")
    github.pulls[1]["state"] = "closed"
    await thread.wait_for("#1 was closed")
    assert len(await thread.find("needs the permission actions=read")) == 1

    git(daemon.repo, "push", "--quiet", "origin", f"{branch}:refs/heads/theirs")
    github.comment(github.add_pull("theirs"), "Why a store?")
    await (await mina.mention("pr=2 Carry on")).wait_for("Why a store?", "Fix it")

    # Away from GitHub, the branch is pushed and the rest is left to a person.
    git(daemon.repo, "remote", "set-url", "origin", github.remote)
    await ask("!pr", "open the pull request there")

    thread = await mina.mention("on=main [[unasked touch straight.txt]]")
    await thread.wait_for("1 file changed")
    await ask("!pr", "a pull request needs another branch")
    await ask("!commit", "Committed to main")
    await ask("!push", "Pushing straight to main is for admins")


@everywhere
async def test_a_second_agent_reviews_in_its_own_checkout(platform, daemon):
    await daemon.start(agents={"other": daemon.config["agents"]["scripted"]})
    mina = platform.person("mina")
    thread = await mina.mention("Add a cart\n[[unasked printf '[%s]' '[say Heard]' > cart.txt]]")
    await thread.wait_for("1 file changed")
    await mina.reply(thread, "!review agent=other [[unasked cat cart.txt; rm cart.txt; pwd]]")

    report = await thread.wait_for("Review by other", "Fix it")
    folder = await daemon.worktree_of(thread)
    assert "[[say Heard]]" in report.text and str(folder) not in report.text
    assert git(folder, "status", "--porcelain") == "?? cart.txt"
    await mina.click(report, "Fix it")
    await thread.wait_for("No files changed")
    assert any(message.text == "Heard" for message in await thread.messages())


async def test_races_that_cannot_start_and_one_that_is_cut_short(platform, daemon):
    await daemon.start(limits={"spares": 1})
    ada = platform.person("ada")
    for options, words in {
        "agent=scripted,nobody": "nobody",
        "agent=scripted:9": "at most 8",
        "agent=scripted:2 worktree=off": "worktree of its own",
        "agent=scripted:2 on=main": "cannot take on=",
    }.items():
        await (await ada.mention(f"{options} Do it")).wait_for(words)
    assert daemon.query("SELECT id FROM listed_conversations") == []

    first = await ada.mention("agent=scripted:2 name=fast [[say Be]] [[say gun]] [[wait go]]")
    second = (await threads_when(platform, 6))[-1]
    for rival in (first, second):
        await rival.wait_for("Begun")
    await ada.reply(first, "!effort high")
    await second.wait_for("ada set the effort to high")
    await ada.reply(first, "And then this")
    await first.wait_for("Queued")
    await ada.click(await first.wait_for("0 of 2", "Keep this one"), "Keep this one", row="2. ")
    await first.wait_for("Stopped by ada")
    assert daemon.query("SELECT branch, state FROM listed_conversations ORDER BY branch") == [
        ("fast-1", "cancelled"),
        ("fast-2", "running"),
    ]
    await ada.reply(second, "!effort low")
    await second.wait_for("ada set the effort to low")
    efforts = daemon.query("SELECT choices ->> 'effort' FROM listed_conversations ORDER BY branch")
    assert efforts == [("high",), ("low",)]
