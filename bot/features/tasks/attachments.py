"""Giving the agent what came with a prompt: the thread so far, quotes, files, issues, skills."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from bot.framework.app import App
from bot.framework.feature import Feature
from bot.start.options import listed, parse_task, pick
from core.agents.traffic import Json
from core.changes.guarded import fetch_guard
from core.conversations.records import Conversation, get_conversation
from core.conversations.shared_extras import AGENT_COMMAND, ATTACHED, CONTEXT, Carried
from core.conversations.turns import TURN_ENDED, TURN_STARTED, Turn
from core.delivery.cards import Card, Note, Text
from core.delivery.events import Attachment, Quote
from core.delivery.notices import tell_conversation
from core.delivery.patience import patiently
from core.delivery.places import Place
from core.delivery.plain import shorten
from core.delivery.surface import DeliveryError, Platform
from core.errors import Refusal
from core.integrations.issues import MOST_LINKS, IssueLink, issue_links
from core.requests.guarded import Guard
from core.starting.materials import Material, quoted_material, save_attachment, text_block
from core.starting.references import find_skills, path_material, paths_in, skill_material
from core.store import Db

if TYPE_CHECKING:
    from core.agents.link import Link

MOST_FILES = 20
_EARLIER_FILES = 10
_ON_HEADER = 12
_FETCH_SECONDS = 120


@dataclass(frozen=True)
class Download:
    attachment: Attachment
    data: bytes


Fetched = Material | Download | Refusal
Fetch = Callable[[], Awaitable[list[Fetched]]]


class Context:
    """Fetching begins with the turn, while the worktree is made and the agent starts."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._fetching: dict[int, list[asyncio.Task[list[Fetched]]]] = {}

    def begin(self, turn: Turn) -> None:
        if turn.id not in self._fetching and _is_from_a_person(turn):
            spawn = self._app.tasks.spawn
            self._fetching[turn.id] = [spawn(_attempt(*each)) for each in self._fetches(turn)]

    def forget(self, turn: Turn) -> None:
        for task in self._fetching.pop(turn.id, ()):
            task.cancel()

    async def blocks(self, conversation: Conversation, turn: Turn, link: "Link") -> list[Json]:
        if not _is_from_a_person(turn):
            return []
        self.begin(turn)
        fetched = list(chain(*await asyncio.gather(*self._fetching.pop(turn.id))))
        quotes = [Quote(**quote) for quote in _carried(turn).get("quotes", ())]
        if quotes:
            fetched.insert(0, quoted_material("quoted text", "Quoted in the message", quotes))
        if not (fetched or "@" in turn.text or _skills_of(turn)):
            return []
        sees_images = link.can("promptCapabilities", "image")
        guard = await fetch_guard(self._app.engine.services, conversation, paths_in(turn.text))
        gather = partial(self._gather, conversation, turn, fetched, sees_images, guard)
        found = await asyncio.to_thread(gather)
        materials = [each for each in found if isinstance(each, Material)]
        problems = [each for each in found if isinstance(each, Refusal)]
        if found:
            await self._app.store.run(_report, conversation.id, materials, problems)
        missing = [text_block(f"Not attached: {problem.reason}") for problem in problems]
        return [*(block for material in materials for block in material.blocks), *missing]

    def _fetches(self, turn: Turn) -> Iterator[tuple[str, Fetch]]:
        carried, config = _carried(turn), self._app.config
        place = Place.parse(carried.get("place", ":"))
        platform = self._app.directory.platforms.get(place.platform)
        most_bytes = int(config.limits.attachment_mb * 2**20)
        if platform and "before" in carried:
            fetch = partial(_fetch_thread, platform, place, carried["before"], most_bytes)
            yield "The thread so far", fetch
        for number, fields in enumerate(carried.get("attachments", ())):
            attachment = Attachment(**fields)
            fetch = partial(_download, platform, attachment, most_bytes, number)
            yield f"`{attachment.name}`", fetch
        said = [turn.text, *(quote["text"] for quote in carried.get("quotes", ()))]
        for number, link in enumerate(issue_links(config, "\n".join(said))[: MOST_LINKS + 1]):
            yield f"`{link.label}`", partial(_fetch_issue, link, number)

    def _gather(
        self,
        conversation: Conversation,
        turn: Turn,
        fetched: list[Fetched],
        sees_images: bool,
        guard: Guard,
    ) -> list[Material | Refusal]:
        config = self._app.config
        workspace, settings = conversation.workspace(config), conversation.repo_config(config)
        folder = workspace.folder

        def settle(number: int, item: Fetched) -> Material | Refusal:
            if isinstance(item, Download):
                slot = f"{turn.id}-{number}"
                return save_attachment(folder, slot, item.attachment, item.data, sees_images)
            return item

        def skill(name: str) -> Material:
            known = find_skills([folder, settings.path], workspace.cwd.relative_to(folder))
            name = pick("skill", name, sorted(known))
            return skill_material(name, *known[name])

        makers: list[Callable[[], Material | Refusal | None]] = [
            *(partial(settle, number, item) for number, item in enumerate(fetched)),
            *(
                partial(path_material, workspace, p, sees_images, guard)
                for p in paths_in(turn.text)
            ),
            *(partial(skill, name) for name in _skills_of(turn)),
        ]
        found: list[Material | Refusal | None] = []
        for make in makers:
            try:
                found.append(make())
            except Refusal as refusal:
                found.append(refusal)
        return [each for each in found if each and (isinstance(each, Refusal) or each.blocks)]


def _carried(turn: Turn) -> Carried:
    return CONTEXT.get(turn, {})


def _is_from_a_person(turn: Turn) -> bool:
    """The paths and links in a check's log or a reviewer's comment attach nothing."""
    typed = turn.origin == "person" or CONTEXT.is_set(turn)
    return typed and not AGENT_COMMAND.get(turn)


def _skills_of(turn: Turn) -> list[str]:
    """A task's were read with its options. A reply may lead with `skill=` too."""
    with suppress(Refusal):
        return _carried(turn).get("skills") or listed(parse_task(turn.text).options.get("skill"))
    return []


async def _attempt(what: str, fetch: Fetch, seconds: float = _FETCH_SECONDS) -> list[Fetched]:
    try:
        async with asyncio.timeout(seconds):
            return await fetch()
    except Refusal as refusal:
        named = what in refusal.reason
        return [refusal if named else Refusal(f"{what}: {refusal.reason}", fix=refusal.fix)]
    except (DeliveryError, TimeoutError) as error:
        return [Refusal(f"{what} could not be fetched ({str(error) or 'it took too long'}).")]


async def _fetch_thread(
    platform: Platform, place: Place, before: str, most_bytes: int
) -> list[Fetched]:
    quotes = await patiently(partial(platform.fetch_thread, place, before), _FETCH_SECONDS / 4)
    files = [file for quote in quotes for file in quote.attachments][-_EARLIER_FILES:]
    # With less time than the whole has, so that a slow file does not cost the thread's words.
    downloads = [
        _attempt(f"`{f.name}`", partial(_download, platform, f, most_bytes), _FETCH_SECONDS / 2)
        for f in files
    ]
    what = "The chat thread so far" + ", with the files that follow it" * bool(files)
    said = quoted_material("the thread so far", what, quotes)
    return [said, *chain(*await asyncio.gather(*downloads))]


async def _download(
    platform: Platform | None, attachment: Attachment, most_bytes: int, number: int = 0
) -> list[Fetched]:
    if number >= MOST_FILES:
        raise Refusal(f"A message takes {MOST_FILES} files.", fix="Send it in another.")
    if platform is None:
        raise Refusal("The platform that it was sent on is now off.")
    return [Download(attachment, await platform.download(attachment, most_bytes))]


async def _fetch_issue(link: IssueLink, number: int) -> list[Fetched]:
    if number >= MOST_LINKS:
        raise Refusal(f"Only a message's first {MOST_LINKS} issue links are read.")
    return [quoted_material(link.label, f"The issue {link.label}", await link.fetch())]


def _report(
    db: Db, conversation_id: str, materials: list[Material], problems: list[Refusal]
) -> None:
    before = ATTACHED.get(get_conversation(db, conversation_id), [])
    labels = dict.fromkeys([*before, *(shorten(material.label, 50) for material in materials)])
    ATTACHED.set(db, conversation_id, list(labels)[-_ON_HEADER:])
    if problems:
        going_on = Note(f"The turn goes on without {'them' if problems[1:] else 'it'}.")
        card = Card(blocks=(Text("\n".join(map(str, problems))), going_on), tone="attention")
        tell_conversation(db, conversation_id, card)


async def attach(app: App, conversation: Conversation, turn: Turn, link: "Link") -> list[Json]:
    return await app.part(Context).blocks(conversation, turn, link)


async def start(app: App) -> None:
    context = app.part(Context)
    app.store.listen(TURN_STARTED, context.begin)
    app.store.listen(TURN_ENDED, context.forget)


FEATURE = Feature(start=start)
