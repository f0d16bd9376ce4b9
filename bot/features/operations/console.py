"""Signing in to the web console."""

from bot.framework.calls import Call
from bot.framework.feature import Command, Feature, Scope
from core.delivery.cards import Button, Card, Code, Text
from core.errors import Refusal


async def send_sign_in_link(call: Call) -> None:
    """Get a private link that signs you in to the web console."""
    if call.app.console is None:
        raise Refusal("The web console is off.", fix="An admin can set `web.enabled = true`.")
    link = await call.app.console.sign_in_link(call.person.account)
    warning = f"This link signs one browser in as {call.person.name}, so keep it to yourself."
    buttons = (Button("Open the console", style="primary", url=link),)
    await call.whisper(Card("Your console link", (Text(warning), Code(link)), buttons))


FEATURE = Feature(
    "Anywhere", commands=(Command("console", send_sign_in_link, scope=Scope.ANYWHERE),)
)
