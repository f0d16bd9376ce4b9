"""A button that comes under the pointer, or gets the focus, is not pressed by accident."""

import pytest
from playwright.async_api import expect

from core.delivery.cards import Button, Card, Markdown, act
from core.delivery.places import console_thread
from tests.support.web.browser import signed_in_page
from tests.support.web.driver import ACCOUNTS

# In the page, so that the click comes before a person could have seen the change, under any load.
CLICK_ON_CHANGE = """() => new MutationObserver((changes, observer) => {
    observer.disconnect();
    const button = document.querySelector("#cards [data-action]");
    button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
    document.title = "Clicked";
}).observe(cards, { childList: true, subtree: true })"""


def asking(number):
    return Card(f"Request {number}", buttons=(Button("Allow once", act("answer", number)),))


@pytest.fixture
async def page(rig):
    await rig.begin(console_thread("one"), "Deploy")
    await rig.show("one", "reply:1", Card("Working"))
    await rig.show("one", "request:1", asking(1))
    async with signed_in_page(await rig.console.sign_in_link(ACCOUNTS["mina"])) as page:
        await page.goto(f"{rig.console_url}/t/one")
        await expect(page.locator("#composer textarea[style]")).to_be_visible()
        await page.get_by_role("button", name="Allow once").hover()
        yield page


async def presses_before_a_meant_one(rig, page):
    await rig.show("one", "request:9", Card(buttons=(Button("Meant", act("meant")),)))
    async with page.expect_response(lambda answer: "meant" in (answer.request.post_data or "")):
        await page.get_by_role("button", name="Meant").click()
    return [click.action.encode() for click in rig.clicks[:-1]]


@pytest.mark.parametrize(
    ("key", "card"),
    [("request:1", asking(2)), ("reply:1", Card(blocks=(Markdown("More\n\n" * 4),)))],
    ids=["the next request in the same spot", "pushed by the card above"],
)
async def test_a_button_that_has_just_arrived_ignores_the_pointer(rig, page, key, card):
    await page.evaluate(CLICK_ON_CHANGE)
    await rig.show("one", key, card)
    await expect(page).to_have_title("Clicked")
    assert await presses_before_a_meant_one(rig, page) == []


async def test_the_second_half_of_a_double_click_presses_nothing_however_late(rig, page):
    await page.mouse.down()
    await page.mouse.up()
    await rig.show("one", "request:1", asking(2))
    await expect(page.get_by_text("Request 2")).to_be_visible()
    await page.get_by_role("button", name="Allow once").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    assert await presses_before_a_meant_one(rig, page) == ["answer:1"]


async def test_a_held_enter_opens_a_menu_and_picks_nothing(rig, page):
    await rig.show("one", "request:1", Card(menu=(Button("Drop it", act("answer", 1)),)))
    await page.get_by_role("button", name="More").focus()
    await page.keyboard.down("Enter")
    await expect(page.get_by_role("button", name="Drop it")).to_be_focused()
    await page.keyboard.down("Enter")
    await page.keyboard.up("Enter")
    await page.keyboard.press("Escape")
    assert await presses_before_a_meant_one(rig, page) == []
