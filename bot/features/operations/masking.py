"""Telling the masker of the secrets that are known only once the daemon runs."""

from typing import TYPE_CHECKING

from bot.framework.app import App
from bot.framework.feature import Feature
from core.conversations.records import Conversation
from core.delivery.secret_values import secrets_in_environment

if TYPE_CHECKING:
    from core.agents.link import Link


def learn_secrets_of_agent(app: App, conversation: Conversation, link: "Link") -> None:
    app.mask.add(secrets_in_environment(app.catalog.login.variables))
    app.mask.add_short_lived(secrets_in_environment(link.process.launch.env))


async def start(app: App) -> None:
    async def of_login_shell() -> None:
        """Now, not as agents start: a stored transcript may hold a key from before a restart."""
        await app.catalog.login.read()
        app.mask.add(secrets_in_environment(app.catalog.login.variables))

    app.tasks.spawn(of_login_shell())


FEATURE = Feature(start=start)
