"""Keeping spares while the daemon runs, and leaving none behind."""

from bot.app import App
from bot.feature import Feature
from core.starting.spare_keeping import SpareKeeper


async def start(app: App) -> None:
    keeper = SpareKeeper(app.engine)
    app.hooks.check_spare.append(keeper.check_taken)
    await keeper.withdraw_all()

    async def keep() -> None:
        await app.started.wait()
        await keeper.run()

    app.tasks.spawn(keep())
    app.clean_ups.append(keeper.discard_all)


FEATURE = Feature(start=start)
