"""Getting into the console, and the first thing that a newcomer does there."""

import re

from tests.support.chat import everywhere
from tests.support.web.client import Client


@everywhere
async def test_a_member_gets_a_sign_in_link_of_their_own(platform, daemon):
    await daemon.start(web={"enabled": True})
    mina = platform.person("mina")
    thread = await mina.mention("!console")
    link = re.search(r"http\S+token=\w+", (await mina.private.wait_for("console link")).text)[0]
    assert "token" not in await thread.text()

    browser = Client(daemon.console_url)
    try:
        await browser.sign_in(link)
        assert f'data-me="{mina.key}"' in await (await browser.get("/")).text()
    finally:
        await browser.close()
