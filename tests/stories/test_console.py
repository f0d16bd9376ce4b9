"""Getting into the console, and the first thing that a newcomer does there."""

import asyncio
import re
import shutil
import sys

import pytest
from playwright.async_api import expect

from tests.support.chat import everywhere
from tests.support.daemon import Daemon
from tests.support.web.browser import signed_in_page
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
        if platform.name == "slack":
            await start_work_from_the_console(platform, daemon, browser)
    finally:
        await browser.close()


async def start_work_from_the_console(platform, daemon, browser):
    """A fork stays as private as its source, and what is new there stays in the console."""

    def places():
        rows = daemon.query("SELECT place FROM listed_conversations ORDER BY created_at")
        return [row[0].rpartition(":")[0] for row in rows]

    secret = platform.channel("secret", ["mina"])
    thread = await platform.person("mina").mention("Merger\n[[say Noted.]]", "secret")
    await thread.wait_for("Done")
    await browser.send(await daemon.id_of(thread), "!fork")
    await thread.wait_for("forked this")
    new_here = re.search(r'data-action="([^"]+)">New here', await (await browser.get("/")).text())
    values = {"task": "Some day", "when": "draft"}
    pressed = await browser.post("/clicks", json={"action": new_here[1], "values": values})
    assert (await pressed.json())["go"].startswith("/t/")
    assert places() == [secret, secret, "web:console"]

    sql = "SELECT id, console FROM conversations WHERE title = 'Some day'"
    ((new_id, place),) = daemon.query(sql)
    in_chat = await platform.person("mina").mention(f"!continue {new_id}")
    await in_chat.wait_for("Some day")
    await browser.send(place.rpartition(":")[2], "[[say From the console.]]")
    await in_chat.wait_for("From the console.")


@pytest.fixture
async def bare_daemon(tmp_path):
    """`threadhand` in a repository, with no config. Gives its sign-in link and its HOME."""
    daemon = Daemon(tmp_path)
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("git", "wc"):  # No agent that this machine may have is found.
        (tools / name).symlink_to(shutil.which(name))
    with daemon.log_file.open("w") as log:
        daemon.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot"),
            env=daemon.env | {"PATH": str(tools)},
            cwd=daemon.repo,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
        )
    try:
        said = await daemon.process.stdout.readuntil(b"is ready.")
        yield re.search(r"http\S+", said.decode())[0], daemon.home
    finally:
        await daemon.stop()
    assert "Traceback" not in daemon.log, daemon.log


async def test_the_demo_in_a_browser_with_no_config(bare_daemon):
    link, home = bare_daemon
    async with signed_in_page(link) as page:
        thread, header = page.get_by_role("region", name="Thread"), page.locator("#pinned")

        def button(name):
            return page.get_by_role("main").get_by_role("button", name=name, exact=True)

        await page.keyboard.type("agent=demo Buy more tea\n")
        await expect(thread).to_contain_text("scripted demo")
        await expect(header).to_contain_text("Awaiting approval")
        await button("Approve").click()
        await expect(header).to_contain_text("Waiting on your answer")
        await button("As a to-do").click()

        # The command is approved from an inbox in the thread, which then says so.
        await expect(thread).to_contain_text("wants to run a command")
        await page.get_by_role("textbox", name="Reply").fill("inbox")
        await page.keyboard.press("Enter")
        inbox = page.locator(".view")
        await inbox.get_by_role("button", name="Allow once").press("Enter")
        await expect(inbox).to_contain_text("Operator: Allow once")
        await inbox.get_by_role("button", name="Dismiss").click()
        await expect(thread).to_contain_text("1 file changed")
        await expect(button("Allow once")).to_have_count(0)
        await expect(thread.get_by_text("1 file changed")).to_be_in_viewport()
        conversation_id = re.search(r"agent/(\w+)", await header.inner_text())[1]
        notes = home / ".worktrees/demo" / conversation_id / "NOTES.md"
        assert notes.read_text().endswith("- [ ] Buy more tea\n")
        assert "tea" not in (home / ".worktrees/.demo/NOTES.md").read_text()

        # A follow-up works in the same worktree, and is answered from the Inbox page.
        await page.get_by_role("textbox", name="Reply").fill("And milk")
        await page.keyboard.press("Enter")
        await button("Approve").click()
        await page.get_by_role("link", name="Inbox").click()
        await page.wait_for_url("**/inbox")  # Until its scripts have loaded.
        # By keyboard, since a list whose buttons have just changed ignores the pointer.
        await button("As a bullet").press("Enter")
        await button("Allow once").press("Enter")
        await expect(page.get_by_role("main")).to_contain_text("Nothing waits")
        await expect(page.get_by_role("navigation")).to_contain_text("Completed")
        assert notes.read_text().endswith("- [ ] Buy more tea\n- And milk\n")
