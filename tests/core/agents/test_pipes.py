import asyncio

import pytest

from core.agents.pipes import LineTooLong, Pipe
from core.agents.traffic import Update
from core.config.limits import LimitsConfig
from core.engine.output_limits import MOST_POSTS, Allowance


def pipe_of(data):
    stream = asyncio.StreamReader(limit=8)
    stream.feed_data(data)
    stream.feed_eof()
    return Pipe(stream)


async def test_lines_come_whole_up_to_the_limit():
    lines = [b"short\n", b"\n", b"x" * 99 + b"\n", b"unfinished, and long", b""]
    pipe = pipe_of(b"".join(lines))
    assert [await pipe.read_line(100) for _ in lines] == lines
    with pytest.raises(LineTooLong):
        await pipe_of(b"x" * 100 + b"\n").read_line(100)


async def test_only_what_follows_a_burst_waits(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("time.monotonic", lambda: 1000.0)
    monkeypatch.setattr("asyncio.sleep", sleep)
    pipe = pipe_of(b"{}\n" * 20_000)
    while await pipe.read_line(100):
        pass
    assert waits[16_000] < 0 and waits[-1] == pytest.approx(1.8, abs=0.1)


def test_files_are_counted_however_small():
    allowance = Allowance(LimitsConfig())
    icon = Update({"sessionUpdate": "agent_message_chunk", "content": {"type": "image"}})
    assert sum(allowance.admits(icon) for _ in range(1000)) == MOST_POSTS
    assert "200 files" in allowance.verdict
