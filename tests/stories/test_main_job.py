"""A mention becomes a worktree, an agent, an approval and a result, also across a crash."""

from tests.support.chat import eventually, everywhere
from tests.support.repos import git


@everywhere
async def test_from_a_mention_to_a_result_and_on(platform, daemon):
    daemon.forked = False
    await daemon.start()
    mina, noor, eve = (platform.person(name) for name in ("mina", "noor", "eve"))
    thread = await mina.mention(
        "Add the marker\n[[think Hmm.]] [[say On it.]] [[todo look | touch]] [[tools 2]]"
        " [[run echo 'a < b && c' > marker.txt]] [[todo *look | *touch]]"
    )
    card = await thread.wait_for("echo 'a < b && c' > marker.txt", "Allow once")
    assert "Always allow" not in card.buttons
    await thread.wait_for("Awaiting approval", "Stop")
    worktree = await daemon.worktree_of(thread)
    assert git(worktree, "branch", "--show-current") == f"agent/{await daemon.id_of(thread)}"

    await noor.click(card, "Allow once")
    await noor.private.wait_for("owner")
    await noor.reply(thread, "[[recall]]")
    await thread.wait_for("Queued")
    assert not (worktree / "marker.txt").exists()

    await mina.click(card, "Allow once")
    assert "marker.txt +1" in (await thread.wait_for("1 file changed")).text
    assert (await thread.wait_for("mina: Allow once")).buttons == []
    assert (worktree / "marker.txt").read_text() == "a < b && c\n"
    assert git(daemon.repo, "status", "--porcelain") == ""
    await mina.click(card, "Reject")
    await mina.private.wait_for("mina has already answered")

    await thread.wait_for("Earlier: From mina")
    await thread.wait_for("2 of 2 done")
    header = await thread.wait_for("Completed")
    assert "Add the marker" in header.text and "Stop" not in header.buttons
    assert "Read file 2" in (await thread.wait_for("2 of 2 done")).text
    assert "Hmm." not in (await thread.wait_for("2 of 2 done")).text

    async def queue_is_clear():
        return not await thread.find("Queued")

    await eventually(queue_is_clear)

    await mina.reply(thread, "[[run echo once >> again.txt]]")
    waiting = await thread.wait_for("again.txt", "Allow once")
    await daemon.kill_and_restart()
    await mina.click(waiting, "Allow once")
    await thread.wait_for("again.txt +1")
    assert (worktree / "again.txt").read_text() == "once\n"
    assert len(daemon.query("SELECT id FROM requests")) == 2
    assert "REPLAYED" not in await thread.text()

    if platform.name != "web":
        assert card.pinged == {"mina"}
        refusal = await (await eve.mention("let me in")).wait_for(eve.key)
        assert "access.members" in refusal.text
        assert len(daemon.query("SELECT id FROM listed_conversations")) == 1
