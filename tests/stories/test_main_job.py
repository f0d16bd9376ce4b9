"""A mention becomes a worktree, an agent, an approval and a result."""

import pytest

from tests.support.chat import eventually, everywhere
from tests.support.real_agents import ALLOW, REAL_AGENTS, use_real_agent
from tests.support.repos import git


@everywhere
async def test_from_a_mention_to_a_result_and_on(platform, daemon):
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
    if platform.name != "web":
        assert card.pinged == {"mina"}
        await (await eve.mention("let me in")).wait_for(eve.key)
        assert len(daemon.query("SELECT id FROM conversations")) == 1


@everywhere
async def test_an_approval_still_works_after_a_crash(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[run echo once >> marker.txt]]")
    card = await thread.wait_for("marker.txt", "Allow once")

    await daemon.kill_and_restart()
    await mina.click(card, "Allow once")

    await thread.wait_for("1 file changed")
    assert (await daemon.worktree_of(thread) / "marker.txt").read_text() == "once\n"
    assert len(daemon.query("SELECT id FROM requests")) == 1
    assert "REPLAYED" not in await thread.text()


@pytest.mark.parametrize(
    ("platform", "agent"),
    [*(("slack", agent) for agent in REAL_AGENTS), ("discord", "claude"), ("web", "claude")],
    indirect=["platform"],
)
async def test_a_real_agent_asks_acts_and_remembers(platform, daemon, model_url, agent):
    await daemon.start(**use_real_agent(daemon, agent, model_url))
    mina = platform.person("mina")
    thread = await mina.mention("Leave a pebble [[run touch pebble.txt]] [[say All done.]]")
    card = await thread.wait_for("touch pebble.txt", ALLOW[agent])
    worktree = await daemon.worktree_of(thread)
    assert not (worktree / "pebble.txt").exists()

    await mina.click(card, ALLOW[agent])
    await thread.wait_for("1 file changed")
    assert (worktree / "pebble.txt").exists()

    await mina.reply(thread, "[[recall]]")
    await thread.wait_for("Earlier: From mina:\nLeave a pebble")

    if agent == "gemini":  # It alone refuses to open what it takes for ignored by git.
        files = {"big.log": (b"needle\n" + b"x" * 110_000, "text/plain")}
        await mina.reply(thread, "[[read .threadhand-attachments/3-0/big.log]]", files=files)
        await thread.wait_for("needle")
