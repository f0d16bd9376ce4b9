import time

import pytest
from playwright.async_api import expect

from adapters.web.tokens import add_link
from tests.support.seeding import seed, seed_daemon
from tests.support.web.browser import signed_in_page
from tests.support.web.driver import ACCOUNTS


@pytest.mark.parametrize("platform", ["web"], indirect=True)
async def test_the_list_holds_still_and_the_keyboard_is_enough(platform, daemon):
    def fill(db):
        for age, (repo, title) in enumerate([("api", "Paging"), ("shop", "Cart"), ("shop", "Tax")]):
            seed(db, title, age=age, repo=repo, said=[f"All about {title} and apples{age}."])
        return add_link(db, ACCOUNTS["mina"], time.time())

    link = seed_daemon(daemon, fill)
    await daemon.start()
    async with signed_in_page(daemon.console_url + link) as page:
        keys, titles = page.keyboard, page.locator(".item .row-title")
        groups, cart = page.locator(".group-head span"), page.locator(".item", has_text="Cart")

        await cart.hover()
        await platform.person("mina").mention("Deploy\n[[run touch deployed]]")
        await expect(page.get_by_role("button", name="1 needs an answer")).to_be_visible()
        await expect(titles).to_have_text(["Paging", "Cart", "Tax"])
        await page.mouse.move(0, 0)
        await expect(titles).to_have_text(["Paging", "Deploy", "Cart", "Tax"])
        await page.get_by_role("button", name="Allow once").press("Enter")
        await expect(page.locator(".item", has_text="Deploy")).to_contain_text("Completed")
        await expect(page.get_by_role("link", name="Deploy")).to_be_focused()

        await keys.type("j4")
        await expect(cart.get_by_role("img", name="Tagged green")).to_be_visible()
        await keys.type("u")
        await expect(cart).not_to_contain_text("New", use_inner_text=True)
        await keys.type("g")
        await page.get_by_role("textbox", name="New group").fill("Launch")
        await keys.press("Enter")
        await expect(groups).to_have_text(["Launch", "api", "shop"])
        await expect(page.get_by_role("link", name="Cart")).to_be_focused()
        await keys.type("J")
        await expect(groups).to_have_text(["api", "Launch", "shop"])
        await keys.type("c")
        await expect(titles).to_have_text(["Paging", "Deploy", "Tax"])
        await keys.type("jje")
        await expect(titles).to_have_text(["Paging", "Tax"])
        await expect(page.get_by_role("link", name="Tax")).to_be_focused()

        await groups.nth(2).drag_to(groups.nth(0))
        await expect(groups).to_have_text(["shop", "api", "Launch"])
        await page.get_by_role("button", name="More for shop").click()
        await page.get_by_role("button", name="Archive all").click()
        await expect(titles).to_have_text(["Paging"])
        await keys.type("fapples1")
        await expect(page.locator(".snippet")).to_have_text(["All about Cart and apples1."])
        await keys.type("x")
        await page.get_by_role("button", name="Show all").click()
        await expect(titles).to_have_text(["Deploy", "Tax", "Paging"])

        for label, answer in (
            ("Restart the agent", "was restarted"),
            ("Diagnostics", "its thread"),
        ):
            await page.get_by_role("button", name="More for Deploy").click()
            await page.get_by_role("button", name=label).click()
            await expect(page.locator("#toasts")).to_contain_text(answer)
            await page.locator("#toasts").get_by_role("button", name="Dismiss").click()

        await page.get_by_role("button", name="More for Tax").click()
        await page.get_by_role("button", name="Delete…").click()
        await page.locator("#toasts").get_by_role("button", name="Delete").click()
        await expect(titles).to_have_text(["Deploy", "Paging"])

        async with page.expect_response("**/seen"):
            await page.get_by_role("link", name="Deploy").click()
        await expect(page.get_by_role("link", name="diagnostics-")).to_be_visible()
        await page.get_by_role("link", name="Board").click()
        await expect(page.locator(".item:has(.fresh) .row-title")).to_have_text(["Paging"])
