"""Too much of anything is refused in plain words, by a daemon whose memory is capped."""

import asyncio
import resource

import psutil
import pytest

from bot.control import ask_daemon
from core.errors import Refusal
from tests.support.chat import eventually
from tests.support.daemon import FLOODING_AGENT, SCRIPTED_AGENT

ROOM = 2**28


async def test_floods_and_oversized_input_stop_at_their_limits(platform, daemon):
    limits = {"reply_mb": 0.2, "stored_mb": 3, "message_chars": 2000, "attachment_mb": 0.1}
    limits |= {"live_agents": 3, "queue": 2, "conversations_per_minute": 3}
    limits["spares"] = 0  # The three floods need all three slots, and an idle agent can lose its.
    await daemon.start(
        agents={"scripted": {"command": FLOODING_AGENT}},
        limits=limits,
        sandbox={"read": SCRIPTED_AGENT[-1:]},
    )
    mina, noor = platform.person("mina"), platform.person("noor")
    thread = await mina.mention("Remember the kettle [[say Noted.]] [[flood_later calls]]")
    await thread.wait_for("Done")
    process = psutil.Process(daemon.process.pid)
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + ROOM,) * 2)

    # These two are never stored, so they go on beside all the rest.
    loud = [await noor.mention(f"[[flood {kind}]]") for kind in ("stderr", "invalid")]
    (await daemon.worktree_of(thread) / "go").touch()
    await thread.wait_for("limits.reply_mb")
    for kind, limit in (("line", "32 MB"), ("results", "3 MB to store")):
        await mina.reply(thread, f"[[flood {kind}]]")
        await thread.wait_for(f"more than {limit}")
    await mina.reply(thread, "[[flood text]]")
    await thread.wait_for("limits.reply_mb", "Retry")

    await mina.reply(thread, "word " * 401)
    await thread.wait_for("the limit is 2,000")
    await mina.reply(thread, "[[recall]]", files={"big.bin": (bytes(2**17), "image/png")})
    await thread.wait_for("big.bin")
    await thread.wait_for("Earlier: From mina:\nRemember the kettle")
    for text in ("One", "Two", "Three"):
        await noor.reply(loud[0], text)
    await loud[0].wait_for("2 messages already wait here")
    await (await noor.mention("A third")).wait_for("Done")
    await (await noor.mention("A fourth")).wait_for("3 conversations within a minute")
    for size, why in ((2001, "2,000 characters"), (2**23, "8 MB")):
        with pytest.raises(Refusal, match=why):
            await asyncio.to_thread(ask_daemon, daemon.data_dir, "task", text="x" * size)

    await noor.reply(loud[1], "stop")
    await loud[1].wait_for("Stopped")
    await noor.reply(loud[1], "[[flood requests]]")
    await eventually(lambda: daemon.query("SELECT 1 FROM turns WHERE detail LIKE '%200 files%'"))
    assert daemon.query("SELECT count(*) FROM requests") == [(50,)]
    assert daemon.log.count("not valid ACP") == 1
    assert sum(file.stat().st_size for file in daemon.data_dir.glob("threadhand.db*")) < 2**26
