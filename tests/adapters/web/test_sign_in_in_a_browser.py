"""Where a sign-in goes, and what is left when it ends."""

from base64 import b64decode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from playwright.async_api import expect

from core.delivery.cards import Card, File
from core.delivery.places import Place
from core.store import Db
from tests.support.web.browser import signed_in_page
from tests.support.web.driver import ACCOUNTS

DOT = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
STORED = "() => JSON.stringify([localStorage, sessionStorage])"


@pytest.fixture
async def secret(rig):
    rig.chat.readers.add("UMINA")
    thread = await rig.begin(Place("slack", "C1", "1.0"), "Merger")
    await rig.show(thread, "reply:1", Card("The price", (File("dot.gif", DOT, "image/gif"),)))
    return thread


@pytest.fixture
async def page(rig, secret):
    async with signed_in_page(await rig.console.sign_in_link(ACCOUNTS["mina"])) as page:
        yield page


async def test_a_server_on_another_port_gets_nothing_and_can_set_nothing(rig, secret, page):
    received = []

    async def preview(request):
        received.append(request.headers)
        return web.Response(text="A preview", headers={"Set-Cookie": "preview=1"})

    shared = await rig.begin(Place("slack", "C2", "2.0"), "Shared")
    rig.chat.readers.clear()
    await page.goto(await rig.console.read_only_link(shared))
    await expect(page.get_by_text("Read-only")).to_be_visible()
    app = web.Application()
    app.router.add_get("/{path:.*}", preview)
    async with Server(app) as other:
        await page.evaluate("url => location.assign(url)", str(other.make_url(f"/t/{shared}")))
        await expect(page.get_by_text("A preview")).to_be_visible()
        assert not {"Cookie", "Referer", "Authorization"} & set(received[0])
        assert await page.evaluate(STORED) == "[{},{}]"
        await page.evaluate("url => location.assign(url)", f"{rig.console_url}/#key=abc")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert {cookie["name"] for cookie in await page.context.cookies()} == {"preview"}


@pytest.mark.parametrize("signed_in", [True, False])
async def test_a_link_from_chat_gives_the_thread_its_files_and_its_updates(
    rig, secret, page, signed_in
):
    tab = await (page.context if signed_in else page.context.browser).new_page()
    await tab.goto(await rig.console.read_only_link(secret))
    await expect(tab.get_by_role("img", name="dot.gif")).to_have_js_property("naturalWidth", 1)
    assert ("view=" in tab.url) != signed_in

    await tab.goto(f"{rig.console_url}/t/{secret}")
    await expect(tab.get_by_role("textbox")).to_have_count(int(signed_in))
    await expect(tab.get_by_role("img", name="dot.gif")).to_have_js_property("naturalWidth", 1)
    await rig.show(secret, "reply:2", Card("Later", (File("später.txt", b"abc"),)))
    link = tab.get_by_role("link", name="später.txt")
    address = rig.console_url + await link.get_attribute("href")
    for open_it in (link.click, lambda: tab.goto(address)):
        async with tab.expect_download() as coming:
            await open_it()
        download = await coming.value
        assert download.suggested_filename == "später.txt"
        assert (await download.path()).read_bytes() == b"abc"


async def type_a_draft(rig, tab, thread):
    await tab.goto(await rig.console.read_only_link(thread))
    await expect(tab.locator("#composer textarea[style]")).to_be_visible()
    await tab.get_by_role("textbox").fill("Offer nine")


async def test_signing_out_clears_every_tab_and_leaves_the_next_person_nothing(rig, secret, page):
    second, away = [await page.context.new_page() for _ in range(2)]
    for tab in (second, away):
        await type_a_draft(rig, tab, secret)
    await away.goto("about:blank")

    await page.get_by_role("button", name="Sign out").click()
    await expect(second.get_by_role("heading", level=1)).to_have_text("Sign in to Threadhand")
    assert "Offer" not in await second.evaluate(STORED)

    rig.chat.readers.add("UNOOR")
    await page.goto(await rig.console.sign_in_link(ACCOUNTS["noor"]))
    await page.get_by_role("button", name="Sign in").click()
    await expect(page.get_by_role("navigation")).to_contain_text("noor")
    await away.go_back()
    await expect(away.locator("#composer textarea[style]")).to_have_value("")


@pytest.mark.parametrize("loss", ["expiry", "role", "channel"])
async def test_a_page_is_cleared_when_its_rights_end(rig, secret, page, loss):
    await type_a_draft(rig, page, secret)
    if loss == "expiry":
        await rig.store.run(Db.change, "UPDATE console_tokens SET expires_at = 0")
    elif loss == "role":
        await rig.restart(members=["noor"])
    else:
        rig.chat.readers.clear()
    why = {"expiry": "Sign in to Threadhand", "role": "No access", "channel": "Not found"}
    await expect(page.get_by_role("heading", level=1)).to_have_text(why[loss])
    stored = await page.evaluate(STORED)
    assert "Offer" not in stored and "Merger" not in stored


async def test_nothing_is_sent_to_a_stream_after_its_sign_out(rig, secret, mina):
    late = []
    async for name, data in mina.events(f"/t/{secret}/events"):
        late.append(str(data))
        if name == "ready":
            await mina.post("/sign-out")
            await rig.show(secret, "reply:2", Card("Afterwards"))
    assert "The price" in str(late) and "Afterwards" not in str(late)


async def test_cookies_that_a_browser_still_holds_are_taken_back(rig, stranger):
    del stranger.headers["Threadhand-Key"]
    cookie = "threadhand-passes-0123abcd=x; preview=1"
    response = await stranger.get("/", headers={"Accept": "text/html", "Cookie": cookie})
    expired = {name: each["max-age"] for name, each in response.cookies.items()}
    assert expired == {"threadhand-passes-0123abcd": "0"}
