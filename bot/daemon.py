"""Wiring the parts together, starting them in order, and stopping them in reverse."""

import asyncio
import ctypes
import fcntl
import gc
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bot.control import serve_control
from bot.dispatch import Dispatcher
from bot.features.wiring import REGISTRY, make_hooks
from bot.framework.app import App
from bot.start.demo_repo import add_default_repos
from bot.surfaces import make_surfaces
from core.agents.catalog import DEMO
from core.config import Config
from core.conversations.raising import raise_conversations
from core.delivery.cards import Card
from core.delivery.directory import Directory
from core.delivery.masking import Masker
from core.delivery.outbox import Outbox
from core.delivery.showings import CardKey
from core.engine.sessions import load_protocol
from core.errors import Refusal
from core.starting.known_secrets import fetch_kept_secrets
from core.store import Db, Store
from core.workspaces.moves import follow_moves
from core.worktrees.enclosing import check_repo_paths

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


async def run_daemon(config: Config, mask: Masker) -> None:
    """Until SIGINT or SIGTERM."""
    # The store's thread needs the GIL back after every row, and waits this long for it.
    sys.setswitchinterval(0.001)
    _give_memory_back()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    if not config.chat_is_on and not config.web.enabled:
        raise Refusal(
            "No platform is on, so nobody could reach the bot.",
            fix="Set the tokens of Slack or Discord, or `web.enabled = true`.",
        )
    if not shutil.which("git"):
        raise Refusal("git is not on the PATH.", fix="Install it, and start again.")
    async with AsyncExitStack() as stack:
        stack.enter_context(only_daemon(config.data_dir))
        await check_repo_paths(config)
        await add_default_repos(config)
        mask.add(await fetch_kept_secrets(config))
        app = _assemble(config, mask)
        stack.callback(app.store.close)
        stopping = app.tasks.spawn(stop.wait())
        stopping.add_done_callback(lambda _: app.store.giving_up.set())
        await _start(app, stack)
        await _announce(app)
        await load_protocol()
        gc.freeze()
        gc.enable()
        await stopping


def _give_memory_back() -> None:
    """Left alone, glibc keeps a heap for each thread, and freed blocks of up to 32 MB in each."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_ARENA_MAX, 1)


@contextmanager
def only_daemon(data_dir: Path) -> Iterator[None]:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data_dir / "daemon.lock").open("w")
    except OSError as error:
        raise Refusal(
            f"The data folder {data_dir} cannot be used: {error.strerror}.",
            fix="Set `data_dir` to a folder that this user can write.",
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                f"Another daemon is running on {data_dir}.",
                fix="Stop it, or give this one a `data_dir` of its own.",
            ) from None
        yield


def _assemble(config: Config, mask: Masker) -> App:
    store = Store(config.data_dir / "threadhand.db")

    def draw(db: Db, key: CardKey) -> Card | None:
        card = REGISTRY.cards[key.kind](db, config, str(key.id))
        return card and mask(card)

    return App(config, store, REGISTRY, make_hooks, Directory(config, store), draw, mask)


async def _start(app: App, stack: AsyncExitStack) -> None:
    config, dispatcher, platforms = app.config, Dispatcher(app), app.directory.platforms
    for surface in make_surfaces(config, dispatcher):
        platforms[surface.name] = surface
        app.outboxes[surface.name] = Outbox(app.store, surface, app.draw)
    if config.web.enabled:
        from adapters.web.console import Console

        app.console = Console(config, app.store, app.draw, dispatcher, app.directory, app.mask)
        platforms[app.console.name] = app.console
    for platform in platforms.values():
        stack.push_async_callback(platform.close)
    for outbox in app.outboxes.values():
        stack.push_async_callback(outbox.close)
    stack.push_async_callback(_stop_features, app)
    for closing in (app.engine.close, app.tasks.close, dispatcher.intake.close):
        stack.push_async_callback(closing)

    await app.store.run(raise_conversations, config, app.catalog)
    await follow_moves(app.engine.services)
    for feature in REGISTRY.features:
        if feature.start:
            await feature.start(app)
    await app.engine.recover()
    await dispatcher.intake.resume()
    for platform in platforms.values():
        await platform.start()
    for outbox in app.outboxes.values():
        await outbox.start()
    await app.engine.start()
    dispatcher.intake.open()
    server = await serve_control(config.data_dir, partial(_control, app), app.mask.within)
    stack.callback(server.close)
    app.started.set()


async def _stop_features(app: App) -> None:
    for feature in REGISTRY.features:
        if feature.stop:
            await feature.stop(app)


async def _control(app: App, name: str, args: dict[str, Any]) -> Any:
    if control := REGISTRY.controls.get(name):
        return await control(app, args)
    raise Refusal(f"The running daemon does not know `{name}`.", fix="Restart it after upgrading.")


async def _announce(app: App) -> None:
    lines = [
        f"  Platforms:     {', '.join(app.directory.platforms)}",
        f"  Repositories:  {', '.join(app.config.repos)}",
        f"  Agents:        {', '.join(app.catalog.names())}",
        f"  Isolation:     {app.config.default_isolation}",
    ]
    if app.console:
        lines.append(f"  Sign in:       {await app.console.start_up_link()}")
    if list(app.config.repos) == [DEMO]:
        lines.append("Tasks go to a scratch repository. `threadhand init` adds yours.")
    print("\n".join([*lines, "Threadhand is ready."]), flush=True)
