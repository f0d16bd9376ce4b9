from playwright.async_api import expect

from core.delivery.cards import Button, Card, Markdown, act
from core.delivery.events import Replace
from core.delivery.forms import Form, FormErrors, FormField
from core.delivery.places import console_thread
from tests.support.web.browser import signed_in_page
from tests.support.web.driver import ACCOUNTS

AT_THE_END = "() => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 2"


async def test_updates_leave_a_person_undisturbed_and_the_keyboard_is_enough(rig):
    async with signed_in_page(await rig.console.sign_in_link(ACCOUNTS["mina"])) as page:
        box, keys = page.get_by_role("textbox", name="Reply"), page.keyboard
        note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"abc"}
        await page.locator("[type=file]").set_input_files(note)
        await keys.type("Fix it\n")
        await expect(box).to_be_focused()
        (task,) = rig.messages
        assert (task.text, task.attachments[0].name) == ("Fix it", "note.txt")
        thread = task.place.thread

        async def stream(text):
            await rig.show(thread, "reply:1", Card(blocks=(Markdown(text),), live=True))
            await expect(page.locator(".kind-reply")).to_contain_text(text[-8:])

        await rig.begin(console_thread(thread), "Fix it")
        await expect(page.locator("#pinned")).to_contain_text("Fix it")
        await expect(page.get_by_role("navigation")).to_contain_text("Fix it")
        text = "|a|\n|-:|\n\n" + "\n\n".join(f"Paragraph {n}" for n in range(80))
        await stream(text)
        await page.wait_for_function(AT_THE_END)

        # Scroll, selection and a half-typed message outlast an update and a restart.
        await keys.type("Half a")
        await page.evaluate("() => { scroller.scrollTop = 100 }")
        await expect(page.get_by_role("button", name="Latest")).to_be_visible()
        await page.get_by_text("Paragraph 79").evaluate(
            "p => getSelection().setBaseAndExtent(p.firstChild, 0, p.firstChild, 9)"
        )
        await stream(text + " grows on")
        await rig.console.close()
        await box.evaluate("box => box.form.requestSubmit()")
        await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        await rig.start()
        await stream(text + " grows on\n\nand comes back")
        state = await page.evaluate("() => [scroller.scrollTop, String(getSelection())]")
        assert state == [100, "Paragraph"]
        await page.reload()
        await expect(box).to_have_value("Half a")

        # A menu, a form with an error, and a private card that is replaced.
        form = Form("Rename", act("renamed"), (FormField("title", "Title", required=True),))
        done = Card("Renamed", buttons=(Button("Undo", act("undo")),))
        rig.replies += [
            form,
            FormErrors(form, {"title": "Too short."}),
            done,
            Replace(Card("Back")),
        ]
        menu = (Button("Pin", act("pin")), Button("Rename", act("rename")))
        await rig.show(thread, "result:1", Card("Done", menu=menu))
        await page.get_by_role("button", name="More").press("Enter")
        await keys.press("ArrowDown")
        await keys.press("Enter")
        await expect(page.get_by_role("textbox", name="Title")).to_be_focused()
        await keys.type("A\n")
        await expect(page.get_by_role("dialog")).to_contain_text("Too short.")
        await keys.type(" title\n")
        await page.get_by_role("button", name="Undo").press("Enter")
        await expect(page.locator(".kind-private .card-title")).to_have_text("Back")
        clicks = [(click.action.name, click.values) for click in rig.clicks]
        assert clicks[0] == ("rename", None) and clicks[2] == ("renamed", {"title": "A title"})

        for scheme, colour in (("dark", "rgb(22, 23, 27)"), ("light", "rgb(255, 255, 255)")):
            await page.emulate_media(color_scheme=scheme)
            await expect(page.locator("body")).to_have_css("background-color", colour)
        desktop = page.viewport_size
        await page.set_viewport_size({"width": 360, "height": 640})
        await expect(box).to_be_in_viewport(ratio=1)
        assert await page.evaluate("() => document.documentElement.scrollWidth") == 360
        await page.set_viewport_size(desktop)

        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Threadhand")
