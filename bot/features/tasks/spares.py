"""Keeping spares while the daemon runs, and leaving none behind."""

from bot.framework.app import App
from bot.framework.feature import Feature
from core.conversations.records import Conversation
from core.starting.spare_keeping import SpareKeeper


def _make_keeper(app: App) -> SpareKeeper:
    return SpareKeeper(app.engine)


async def check_taken(app: App, conversation: Conversation) -> None:
    await app.part(_make_keeper).check_taken(conversation)


async def start(app: App) -> None:
    keeper = app.part(_make_keeper)
    await keeper.withdraw_all()

    async def keep() -> None:
        await app.started.wait()
        await keeper.run()

    app.tasks.spawn(keep())


async def stop(app: App) -> None:
    await app.part(_make_keeper).discard_all()


FEATURE = Feature(start=start, stop=stop)
