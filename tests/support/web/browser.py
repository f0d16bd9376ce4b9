"""A real browser on the console."""

import os
import shutil
from contextlib import asynccontextmanager

import pytest


@asynccontextmanager
async def signed_in_page(link, **options):
    """Fails the test if a script throws, or the page breaks its own content security policy."""
    from playwright.async_api import async_playwright, expect

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not on the PATH: sudo apt-get install chromium")
    expect.set_options(timeout=40_000)
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=quiet)
        context = await browser.new_context(**options)
        faults = []
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("console", lambda say: "Security Policy" in say.text and faults.append(say.text))
        page = await context.new_page()
        try:
            await page.goto(link)
            await page.get_by_role("button", name="Sign in").click()
            await expect(page.locator("#composer textarea[style]")).to_be_visible()
            await page.get_by_role("textbox", name="Task").focus()
            yield page
        finally:
            await browser.close()
            assert not faults, faults
