"""What people do across an upgrade. Each scene runs on the old release up to its `yield`."""

import json
from datetime import UTC, datetime, timedelta

from tests.stories.test_deleting import ask_to_delete
from tests.stories.test_forks import export_of, fork_of
from tests.support.chat import eventually
from tests.support.clock import Clock
from tests.support.looking import READ_EVERY_OBJECT, shell
from tests.support.repos import git


async def in_private(platform, person, text):
    if platform.name != "web":
        return await person.direct_message(text)
    return await person.mention(text)


async def people_sign_in_again(platform, daemon):
    """A cookie may have reached an agent's server, so it opens nothing. Later scenes need this."""
    if platform.name != "web":
        yield
        return
    client = await platform.person("mina").client()
    (cookie,) = client.http.cookie_jar
    yield
    for key in (cookie.value, client.headers["Threadhand-Key"]):
        assert (await client.get("/", headers={"Threadhand-Key": key})).status == 401
    await platform.sign_in_again()


async def direct_messages_stay_private(platform, daemon):
    ada, mina, noor = (platform.person(name) for name in ("ada", "mina", "noor"))
    named = await in_private(
        platform,
        mina,
        "name=acquire-globex [[unasked echo secret-committed > bid; git add bid;"
        " git commit -qm secret-subject; echo secret-staged > terms; git add terms;"
        " echo secret-untracked > price]]",
    )
    await named.wait_for("3 files changed")
    deleted = await in_private(platform, ada, "[[unasked echo secret-deleted > layoffs]]")
    await deleted.wait_for("1 file changed")
    deleted_id = await daemon.id_of(deleted)
    await ada.click(await deleted.wait_for("Repository", "Delete"), "Delete")
    await ada.click(await ada.private.wait_for("deleted for good", "Delete"), "Delete")
    await eventually(
        lambda: not daemon.query("SELECT 1 FROM conversations WHERE id = ?", deleted_id)
    )
    older = await noor.mention("[[say Ready.]]")
    await older.wait_for("No files changed")
    yield
    said = await shell(
        mina, named, "git branch --show-current; git show HEAD:bid :terms; cat price"
    )
    assert said.split() == [
        "acquire-globex",
        "secret-committed",
        "secret-staged",
        "secret-untracked",
    ]
    assert git(daemon.repo, "show", "acquire-globex:bid") == "secret-committed"
    if daemon.config["isolation"] == "host":
        return
    newer = await noor.mention("[[say Ready.]]")
    look = (
        f"({READ_EVERY_OBJECT}; git for-each-ref) | grep -aoE '# Shop|secret-\\w+|globex' | sort -u"
    )
    for thread in (older, newer):
        await thread.wait_for("No files changed")
        assert await shell(noor, thread, look) == "# Shop"


async def the_main_checkout_is_cleaned(platform, daemon):
    """Every later scene goes on after this."""
    yield
    expiring = ("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now")
    git(daemon.repo, *expiring, "gc", "--quiet", "--prune=now")
    git(daemon.repo, "fsck", "--no-dangling")


async def an_open_approval(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention("[[run touch approved]]")
    card = await thread.wait_for("touch approved", "Allow once")
    yield
    await mina.click(card, "Allow once")
    await thread.wait_for("1 file changed")
    assert (await daemon.worktree_of(thread) / "approved").exists()
    assert (await thread.wait_for("mina: Allow once")).buttons == []


async def an_open_question(platform, daemon):
    mina = platform.person("mina")
    asking = json.dumps({"question": "Tea or coffee?", "choices": ["Tea", "Coffee"]})
    thread = await mina.mention(f"[[tool ask_person {asking} ]]")
    card = await thread.wait_for("Tea or coffee?", "Coffee")
    await thread.wait_for("They have been asked")
    yield
    await mina.click(card, "Coffee")
    await thread.wait_for("mina: Coffee")
    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("mina answered: Coffee")


async def an_open_plan(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention("mode=plan Tidy up [[plan Sweep the floor.]]")
    card = await thread.wait_for("Sweep the floor.", "Approve")
    yield
    await mina.click(card, "Approve")
    await thread.wait_for("mina: Approve")
    await thread.wait_for("Completed")


async def checkpoints(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo first > draft]]")
    first = await thread.wait_for("1 file changed", "Undo")
    folder = await daemon.worktree_of(thread)
    (folder / "by-hand").write_text("only in a checkpoint\n")
    await mina.reply(thread, "[[unasked echo second > draft; rm by-hand]]")
    second = await thread.wait_for("2 files changed", "Undo")
    yield
    await mina.reply(thread, "!diff turn")
    await thread.wait_for("-only in a checkpoint")
    await mina.click(second, "Undo")
    await thread.wait_for("Undone by mina", "Redo")
    assert (folder / "draft").read_text() == "first\n"
    assert (folder / "by-hand").read_text() == "only in a checkpoint\n"
    await mina.click(first, "Undo")
    await thread.wait_for("Undone by mina", "Redo", count=2)
    assert git(folder, "status", "--porcelain") == ""


async def an_undone_turn(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo from the agent > undone]]")
    result = await thread.wait_for("1 file changed", "Undo")
    folder = await daemon.worktree_of(thread)
    (folder / "later").write_text("only in the undo\n")
    await mina.click(result, "Undo")
    undone = await thread.wait_for("Undone by mina", "Redo")
    assert git(folder, "status", "--porcelain") == ""
    yield
    await mina.click(undone, "Redo")
    redone = await thread.wait_for("Redone by mina", "Undo")
    assert (folder / "undone").read_text() == "from the agent\n"
    assert (folder / "later").read_text() == "only in the undo\n"
    await mina.click(redone, "Undo")
    await thread.wait_for("Undone by mina", count=2)
    assert git(folder, "status", "--porcelain") == ""


async def a_released_worktree(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention(
        "Mind the heron [[unasked echo one > kept; git add kept; git commit -qm Released;"
        " echo two > staged; git add staged; echo three > loose; echo four > ignored.log]]"
    )
    result = await thread.wait_for("3 files changed", "Undo")
    folder = await daemon.worktree_of(thread)
    await mina.reply(thread, "!release")
    await mina.click(await thread.wait_for("loose", "Release"), "Release")
    await thread.wait_for("released by mina")
    assert not folder.exists()
    yield
    await mina.reply(thread, "!diff uncommitted")
    await thread.wait_for("Uncommitted · 2 files")
    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("Earlier: From mina:\nMind the heron")
    said = await shell(
        mina, thread, "git log -1 --format=%s; git status -s; cat staged loose *.log"
    )
    assert said.splitlines() == ["Released", "A  staged", "?? loose", "two", "three", "four"]
    await thread.wait_for("No files changed", count=2)
    await mina.click(result, "Undo")
    await thread.wait_for("Undone by mina")
    assert not (folder / "loose").exists()


async def an_agents_git(platform, daemon):
    """A snapshot has stored the staged file's content first, so git did not store it again."""
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo seen by a snapshot > staged; echo too > early]]")
    await thread.wait_for("2 files changed")
    await shell(
        mina,
        thread,
        "git switch -qc side; git add early; git commit -qm Aside; git switch -q -;"
        " echo ours > ours; git add ours; git commit -qm Ours;"
        " echo put aside >> README.md; git stash push -qm Shelved; git add staged",
    )
    await thread.wait_for("2 files changed", count=2)
    branch = f"agent/{await daemon.id_of(thread)}"
    yield
    for command, expected in {
        "git fsck --no-dangling --no-progress && echo whole": "whole",
        "git log --format=%s": "Ours\nAdd files\nAdd files",
        "git status --short; git show :staged": "A  staged\nseen by a snapshot",
        "git show side:early": "too",
        "git stash list --format=%s; git show stash:README.md": (
            f"On {branch}: Shelved\n# Shop\nput aside"
        ),
        "git commit -qm Since && echo committed": "committed",
    }.items():
        assert await shell(mina, thread, command) == expected
    await eventually(lambda: git(daemon.repo, "log", "-1", "--format=%s", branch) == "Since")
    assert git(daemon.repo, "show", f"{branch}:staged") == "seen by a snapshot"


async def a_commit_by_the_bot(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo apples > cart]]")
    await thread.wait_for("1 file changed")
    await mina.reply(thread, "!commit Add a cart")
    await thread.wait_for("Add a cart (1 file)")
    yield
    look = "git fsck --no-dangling --no-progress; git status -s; git show -s --format=%s"
    assert await shell(mina, thread, f"{look}; git show HEAD:cart") == "Add a cart\napples"
    await mina.reply(thread, "[[unasked echo pears >> cart]]")
    await thread.wait_for("1 file changed", count=2)
    await mina.reply(thread, "!commit Add pears")
    await thread.wait_for("Add pears (1 file)")
    await mina.reply(thread, "!log")
    await thread.wait_for("2 commits on agent/")


async def work_in_the_main_checkout(platform, daemon):
    ada = platform.person("ada")
    (daemon.repo / "notes").write_text("the operator's\n")
    thread = await ada.mention("worktree=off [[unasked rm notes]]")
    result = await thread.wait_for("1 file changed", "Undo")
    yield
    await ada.click(result, "Undo")
    await thread.wait_for("Undone by ada")
    assert (daemon.repo / "notes").read_text() == "the operator's\n"


async def search(platform, daemon):
    thread = await platform.person("mina").mention("Count birds\n[[say Two kingfishers.]]")
    await thread.wait_for("No files changed")
    yield
    code, output = await daemon.cli("board", "kingfishers", "--json")
    assert code == 0, output
    assert [row["id"] for row in json.loads(output)["conversations"]] == [
        await daemon.id_of(thread)
    ]


async def a_fork_of_a_fork(platform, daemon):
    mina = platform.person("mina")
    source = await mina.mention("Kettle [[say Steel.]]")
    await source.wait_for("No files changed")
    first = await fork_of(mina, platform, daemon, source, "Lid [[say Copper.]]")
    second = await fork_of(mina, platform, daemon, first, "Handle [[say Oak.]]")
    await mina.reply(source, "Afterwards [[say Tin.]]")
    await source.wait_for("No files changed", count=2)
    yield
    for told in (await export_of(mina, daemon, second), (await second.wait_for("Kettle")).text):
        assert "Kettle" in told and "Lid" in told and "Afterwards" not in told
    assert len(await second.find("A fork of")) == 1


async def a_deleted_thread(platform, daemon):
    mina = platform.person("mina")
    thread = await mina.mention("[[say Short-lived.]]")
    await thread.wait_for("No files changed")
    deleted_id = await daemon.id_of(thread)
    await mina.click(await ask_to_delete(mina, thread), "Delete")
    sql = "SELECT 1 FROM conversations WHERE id = ?"
    await eventually(lambda: not daemon.query(sql, deleted_id))
    yield
    if platform.name == "web":
        await mina.reply(thread, "Still there?")
        await mina.private.wait_for("This conversation was deleted")


async def schedules(platform, daemon):
    """It moves the clock, so it comes last."""
    mina = platform.person("mina")
    once = await mina.mention("!schedule in 2 hours [[unasked echo Ran$((1+1))]]")
    await once.wait_for("Schedule 1")
    yearly = await mina.mention("!schedule tz=Tokyo 0 9 29 2 * Leap")
    card = await yearly.wait_for("Schedule 2", "Pause")
    assert "29 Feb" in card.text and "09:00 JST" in card.text
    yield
    await mina.click(card, "Pause")
    await mina.click(await yearly.wait_for("Paused", "Resume"), "Resume")
    assert (await yearly.wait_for("Next run", "Pause")).text == card.text

    await daemon.stop()
    Clock(daemon, (datetime.now(UTC) + timedelta(hours=2)).isoformat())
    await daemon.start()

    async def runs():
        return [thread for thread in await platform.threads() if await thread.find("Ran2")]

    assert len(await eventually(runs)) == 1


SCENES = (
    people_sign_in_again,
    direct_messages_stay_private,
    the_main_checkout_is_cleaned,
    an_open_approval,
    an_open_question,
    an_open_plan,
    checkpoints,
    an_undone_turn,
    a_released_worktree,
    an_agents_git,
    a_commit_by_the_bot,
    work_in_the_main_checkout,
    search,
    a_fork_of_a_fork,
    a_deleted_thread,
    schedules,
)
