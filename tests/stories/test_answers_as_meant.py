"""Only what a person meant as an answer settles a request."""

import pytest
from playwright.async_api import expect

from tests.stories.test_requests import elicit
from tests.support.chat import eventually
from tests.support.seeding import seed, seed_daemon
from tests.support.web.browser import signed_in_page

in_the_console = pytest.mark.parametrize("platform", ["web"], indirect=True)
ASKING = {
    "question": (elicit("Which?", colour={"type": "string", "enum": ["Red", "Blue"]}), "Blue"),
    "plan": ("mode=plan Tidy up [[plan Sweep.]]", "Approve"),
}


@in_the_console
async def test_a_double_click_on_two_shown_requests_allows_one(platform, daemon):
    await daemon.start()
    mina, threads = platform.person("mina"), {}
    for title in ("Upper", "Lower"):
        threads[title] = await mina.mention(f"{title}\n[[run touch one\ntouch two]]")
        await threads[title].wait_for(button="Allow once")

    async with signed_in_page(daemon.sign_in_link) as page:
        cards = page.locator("#toasts .card")
        for title in threads:
            await page.locator(".item", has_text=title).get_by_role("button", name="Show").click()
            await expect(cards.last).to_contain_text(f"In “{title}”")
        await cards.last.get_by_role("button", name="Allow once").click()
        await expect(cards).to_have_count(1)
        await page.mouse.down(click_count=2)
        await page.mouse.up(click_count=2)
        await threads["Lower"].wait_for("Operator: Allow once")
        await cards.get_by_role("button", name="Reject", exact=True).click()
        await threads["Upper"].wait_for("Operator: Reject")


@in_the_console
@pytest.mark.parametrize("kind", ASKING)
async def test_review_comments_and_scripts_queue_behind_an_open_request(platform, daemon, kind):
    await daemon.start()
    mina, (task, answer) = platform.person("mina"), ASKING[kind]
    thread = await mina.mention(task)
    request, conversation_id = await thread.wait_for(button=answer), await daemon.id_of(thread)
    (await daemon.worktree_of(thread) / "cart.py").write_text("total = 1\n")

    async with signed_in_page(daemon.sign_in_link) as page:
        await page.goto(f"{daemon.console_url}/c/{conversation_id}/review")
        await page.locator(".commentable").get_by_label("Comment on line 1").click()
        await page.keyboard.type("Why one? [[say Read the review.]]")
        await page.get_by_role("button", name="Send 1 comment").click()
        await thread.wait_for("Queued for the agent")
    assert (await daemon.cli("task", "--to", conversation_id, "[[say Read the script.]]"))[0] == 0
    assert daemon.query("SELECT state FROM requests") == [("open",)]

    await mina.click(request, answer)
    sql = "SELECT text FROM entries WHERE text LIKE 'Read the%' ORDER BY id"
    await eventually(lambda: len(daemon.query(sql)) == 2)
    said = daemon.query(sql)
    assert [text.strip() for (text,) in said] == ["Read the review.", "Read the script."]


@in_the_console
async def test_a_held_shortcut_does_not_go_on_to_the_next_row(platform, daemon):
    seed_daemon(daemon, lambda db: [seed(db, title, age=age) for age, title in enumerate("ABC")])
    await daemon.start()
    async with signed_in_page(daemon.sign_in_link) as page:
        titles = page.locator(".item .row-title")
        await titles.first.focus()
        await page.keyboard.down("e")
        await expect(page.get_by_role("link", name="B", exact=True)).to_be_focused()
        await page.keyboard.down("e")
        await page.keyboard.up("e")
        await page.keyboard.type("j4")
        await expect(page.get_by_role("img", name="Tagged green")).to_be_visible()
        await expect(titles).to_have_text(["B", "C"])
