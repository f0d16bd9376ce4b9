"""Mention to first text with each real agent on the scripted model, with and without a spare."""

import asyncio
import time

from aiohttp.test_utils import TestServer

from tests.benchmarks.harness import report_median, rig, shown_at
from tests.support.model_server import create_app
from tests.support.real_agents import REAL_AGENTS, use_real_agent


async def first_text(agent, spares, model_url):
    async with rig("slack", 5000) as (platform, daemon):
        config = use_real_agent(daemon, agent, model_url)
        await daemon.start(isolation="sandbox", limits={"spares": spares}, **config)
        mina, firsts, replies = platform.person("mina"), [], []
        for _ in range(3):
            await asyncio.sleep(9 if spares else 2)
            since = time.monotonic()
            thread = await mina.mention("Say a word\n[[say alpha]]")
            firsts.append(await shown_at(platform, thread, "alpha", since) - since)
            await thread.wait_for("Done")
            await asyncio.sleep(0 if spares else 2)
            since = time.monotonic()
            await mina.reply(thread, "[[say beta]]")
            replies.append(await shown_at(platform, thread, "beta", since) - since)
        report_median(f"{agent}, {'a' if spares else 'no'} spare: mention to first text", firsts)
        if not spares:
            report_median(f"{agent}: reply to text", replies)


async def main():
    async with TestServer(create_app()) as server:
        for agent in REAL_AGENTS:
            for spares in (1, 0):
                await first_text(agent, spares, str(server.make_url("")).rstrip("/"))


if __name__ == "__main__":
    asyncio.run(main())
