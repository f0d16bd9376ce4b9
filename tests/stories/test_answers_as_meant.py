"""Only what a person meant as an answer settles a request."""

import pytest
from playwright.async_api import expect

from tests.support.web.browser import signed_in_page

in_the_console = pytest.mark.parametrize("platform", ["web"], indirect=True)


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
