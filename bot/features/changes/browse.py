"""Looking at a conversation's changes, files and commits."""

import asyncio
from pathlib import PurePosixPath

from bot.features.changes.browse_cards import diff_card, file_card, folder_card
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from bot.framework.words import count
from core.changes.comparing import SPANS, Span, compare, find_standing
from core.changes.guarded import fetch_guard, read_shown_diff
from core.config import Config
from core.conversations.records import Conversation
from core.conversations.turns import Turn
from core.delivery.cards import Button, Card, Code, Note, Text, act
from core.delivery.events import Replace, Reply
from core.errors import Refusal
from core.store import Db
from core.worktrees.browsing import list_folder, locate, read_file
from core.worktrees.git import printable

_SPAN_WORDS: dict[str, Span] = {
    **dict.fromkeys(("", "branch", "whole branch", "all", "base"), "branch"),
    **dict.fromkeys(("turn", "this turn", "last turn", "last"), "turn"),
    **dict.fromkeys(("uncommitted", "uncommited", "head"), "uncommitted"),
}
_LOGGED = 200


async def diff(call: Call) -> None:
    """Show the changes of the whole branch, of the last turn, or those that are uncommitted."""
    typed = " ".join(call.text.casefold().strip("`.-—").split())
    if typed not in _SPAN_WORDS:
        raise Refusal(
            "`!diff` takes `turn`, `uncommitted` or `branch`.",
            fix="For one file, use its review page or `!show PATH`.",
        )
    await call.say(await _diff_card(call.app, call.conversation, _SPAN_WORDS[typed]))


async def press_diff(press: Press) -> Reply:
    conversation_id, span, *turn = press.args
    conversation = await press.conversation(conversation_id)
    card = await _diff_card(press.app, conversation, _SPAN_WORDS[span], *map(int, turn))
    return card if turn else Replace(card)


async def _diff_card(
    app: App, conversation: Conversation, span: Span, turn_id: int | None = None
) -> Card:
    between = await compare(app.engine.services, conversation, span, turn_id)
    found = await read_shown_diff(
        app.engine.services, conversation, between.checkout, between.old, between.new
    )
    others = (other for other in SPANS if other != span)
    buttons = [Button(SPANS[other], act("diff", conversation.id, other)) for other in others]
    if app.console and found.files:
        page = f"/review?span={span}" + (f"&turn={turn_id}" if turn_id else "")
        link = await app.console.read_only_link(conversation.id, page)
        buttons.insert(0, Button("Open the review page", style="primary", url=link))
    return diff_card(between.label, found, tuple(buttons))


async def files(call: Call) -> None:
    """List a folder."""
    conversation, folder = call.conversation, call.conversation.folder
    if conversation.worktree == "released":
        raise Refusal("The worktree has been released.", fix="A message to the agent restores it.")
    if not folder.is_dir():
        raise Refusal("This conversation has no files yet.", fix="They come with its first turn.")
    start = conversation.workspace(call.app.config).cwd
    path = await asyncio.to_thread(locate, folder, call.text, start)
    await call.say(await (_folder_card if (folder / path).is_dir() else _file_card)(call, path))


async def show(call: Call) -> None:
    """Show a file, with Markdown rendered."""
    if not call.text:
        raise Refusal("`!show` needs a path.", fix="Try `!show README.md`, or `!files`.")
    await files(call)


async def _folder_card(call: Call, path: str) -> Card:
    conversation, changed = call.conversation, set[str]()
    entries = await asyncio.to_thread(list_folder, conversation.folder, path)
    if conversation.git_dir:
        between = await compare(call.app.engine.services, conversation, "uncommitted")
        names = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", between.old, between.new)
        paths = map(PurePosixPath, await between.checkout.fields(*names))
        inside = (each.relative_to(path).parts for each in paths if each.is_relative_to(path))
        changed = {parts[0] for parts in inside if parts} & {entry.name for entry in entries}
    return folder_card(printable(f"{conversation.repo}/{path}".rstrip("/")), entries, changed)


async def _file_card(call: Call, path: str) -> Card:
    conversation = call.conversation
    guard = await fetch_guard(call.app.engine.services, conversation, [path])
    await asyncio.to_thread(guard.check, path, "it is not posted")
    most = int(call.app.config.limits.attachment_mb * 2**20)
    return await asyncio.to_thread(
        lambda: file_card(path, read_file(conversation.folder, path, most))
    )


async def log(call: Call) -> None:
    """List the commits made on this branch."""
    conversation = call.conversation
    now = await find_standing(call.app.engine.services, conversation)
    if now.head is None:
        raise Refusal("This repository has no commits yet.")
    own = [now.head, *([f"^{now.fork}"] if now.fork else [])]
    total = int(await now.checkout.git("rev-list", "--count", *own, "--"))
    shape = ("--no-color", "--format=%h %s (%an, %ar)")
    which = [f"-{_LOGGED}", *own] if total else ["-5", now.head]
    listing = Code(printable(await now.checkout.git("log", *shape, *which, "--")), "", "log.txt")
    title = f"{count(total, 'commit')} on {conversation.branch or 'this checkout'}"
    lead = () if total else (Text("It starts from:"),)
    rest = (Note(f"Those are the newest {_LOGGED}."),) if total > _LOGGED else ()
    await call.say(Card(title, (*lead, listing, *rest)))


def result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    review = Button("Review", act("diff", turn.conversation_id, "turn", turn.id))
    return [review] if turn.may_have_changed_files else []


def header_menu(db: Db, config: Config, conversation: Conversation) -> list[Button]:
    entry = Button("Review the branch", act("diff", conversation.id, "branch", 0))
    return [entry] if conversation.git_dir else []


async def start(app: App) -> None:
    if app.console:
        from adapters.web.pages.review import SERVICES

        app.console.provided[SERVICES] = app.engine.services


FEATURE = Feature(
    "Changes",
    commands=(
        Command("diff", diff, "[turn|uncommitted|branch]"),
        Command("files", files, "[PATH]"),
        Command("show", show, "PATH"),
        Command("log", log),
    ),
    handlers=(Handler("diff", press_diff),),
    start=start,
)
