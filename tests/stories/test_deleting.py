"""What people are told of a deleted conversation."""

import re
import subprocess

import pytest
from playwright.async_api import expect

from tests.support.chat import everywhere, in_chat
from tests.support.repos import git
from tests.support.web.browser import signed_in_page


async def ask_to_delete(person, thread):
    await person.click(await thread.wait_for("Repository", "Delete"), "Delete")
    return await person.private.wait_for("transcript", "Delete")


@everywhere
@pytest.mark.parametrize("released", [False, True], ids=["in use", "released"])
async def test_a_deletion_says_how_to_get_the_work_back(platform, daemon, released):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[write plan.txt Buy tea]]")
    await thread.wait_for("1 file changed")
    conversation_id = await daemon.id_of(thread)
    if released:
        await mina.reply(thread, "!release")
        await mina.click(await thread.wait_for("plan.txt", "Release"), "Release")
        await thread.wait_for("A message restores it")

    question = await ask_to_delete(mina, thread)
    assert "Uncommitted work" in question.text and "plan.txt" in question.text
    await mina.click(question, "Delete")

    told = (await thread.wait_for("mina deleted this conversation")).text
    assert (
        git(daemon.repo, "for-each-ref", "--format=%(refname)", "refs/threadhand/recovery") in told
    )
    steps = re.search(r"cd /.*\n.*\n.*recovery/[\w-]+", told)[0]
    subprocess.run(["sh", "-ec", steps], env=daemon.env, check=True, capture_output=True)
    recovered = daemon.folder / f"recovered-{conversation_id}"
    assert (recovered / "plan.txt").read_text() == "Buy tea\n"


@in_chat
async def test_a_reply_in_chat_is_told_of_the_deletion_and_kept(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[say Hello.]]")
    await thread.wait_for("No files changed")
    await mina.click(await ask_to_delete(mina, thread), "Delete")
    await thread.wait_for("mina deleted")

    await mina.reply(thread, "!diff")
    await thread.wait_for("This conversation was deleted. Mention the bot")
    await mina.reply(thread, "One more thing [[say Begun again.]]")
    await mina.reply(thread, "Oh well")
    kept = await thread.wait_for("This conversation was deleted", "Start a new one")
    assert "One more thing" in kept.text and not daemon.query("SELECT 1 FROM listed_conversations")

    await mina.click(kept, "Start a new one")
    await thread.wait_for("No files changed", count=2)
    assert "Oh well" not in await thread.text()


@pytest.mark.parametrize("platform", ["slack"], indirect=True)
async def test_an_open_tab_says_that_it_was_deleted_and_keeps_the_reply(platform, daemon):
    await daemon.start(web={"enabled": True})
    thread = await platform.person("mina").mention("[[write plan.txt Buy tea]]")
    await thread.wait_for("1 file changed")
    async with signed_in_page(daemon.sign_in_link) as board:
        page = await board.context.new_page()
        await page.goto(f"{daemon.console_url}/c/{await daemon.id_of(thread)}")
        await expect(page.locator("#composer textarea[style]")).to_be_visible()
        await page.get_by_role("textbox").fill("And milk")

        await board.locator("[data-row-menu]").click()
        await board.get_by_role("button", name="Delete…").click()
        await board.locator("#toasts").get_by_role("button", name="Delete").click()
        await expect(board.locator("#toasts")).to_contain_text("stash apply")

        await expect(page.get_by_role("status")).to_have_text("This conversation was deleted.")
        await expect(page.get_by_role("main").get_by_role("article")).to_have_count(0)
        await page.get_by_role("textbox").press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("This conversation was deleted")
        await page.reload()
        await expect(page.get_by_role("textbox")).to_have_value("And milk")
        await expect(page.get_by_role("status")).to_have_text("This conversation was deleted.")
    assert not daemon.query("SELECT 1 FROM listed_conversations")
