"""A conversation's changes: a tree of files, their diffs, and comments for the agent."""

import asyncio
import json
import mimetypes
import time
from base64 import b64encode, urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from aiohttp import web
from markupsafe import Markup

from adapters.web.diffs import render_hunks
from adapters.web.markup import document
from adapters.web.rendering import SAFE_IMAGES, page
from adapters.web.site import site_of
from adapters.web.visitors import conversation_of
from core.changes.comparing import SPANS, Comparison, Span, compare, objects_of
from core.changes.guarded import GuardedDiff, read_shown_diff
from core.conversations.services import Services
from core.delivery.masking import Masker
from core.errors import Refusal
from core.worktrees.diffs import Diff, FileDiff

routes = web.RouteTableDef()
SERVICES = web.AppKey("services", Services)
MOST_FILES = 3000
_LINES_AT_ONCE = 10_000
"""Files past this are fetched when someone asks for them."""
_MOST_LINES = 50_000
_LARGEST_RENDERED = 2**21
_PAGE_SECONDS, _FILE_SECONDS = 0.1, 5.0
"""Spent on highlighting. What a page leaves plain is fetched again as it comes into view."""


@dataclass
class Shown:
    number: int
    file: FileDiff
    address: str
    can_render: bool
    lines: Markup | None = None
    is_plain: bool = False


@dataclass
class Folder:
    folders: dict[str, "Folder"] = field(default_factory=dict)
    files: list[Shown] = field(default_factory=list)


@routes.get("/c/{conversation}/review")
async def review(request: web.Request) -> web.Response:
    span: Span = next((each for each in SPANS if each == request.query.get("span")), "branch")
    turn = request.query.get("turn", "")
    turn_id = int(turn) if turn.isdecimal() and len(turn) < 16 else None
    services, conversation = request.app[SERVICES], conversation_of(request)
    between = await compare(services, conversation, span, turn_id)
    diff = await read_shown_diff(services, conversation, between.checkout, between.old, between.new)
    shown = await asyncio.to_thread(_lay_out, request, between, diff)
    return await page(
        request,
        "review.html",
        styles=["review.css"],
        scripts=["review.js"],
        span=span,
        spans=SPANS,
        label=between.label,
        diff=diff,
        shown=shown,
        tree=_tree(shown),
        title=site_of(request).mask.text(conversation_of(request).title),
    )


def _lay_out(request: web.Request, between: Comparison, diff: Diff) -> list[Shown]:
    shown, room, deadline = [], _LINES_AT_ONCE, time.monotonic() + _PAGE_SECONDS
    # As in the tree, a folder's folders come before its files.
    files = sorted(diff.files[:MOST_FILES], key=lambda f: (*f.path.split("/")[:-1], "\U0010ffff"))
    for number, file in enumerate(files):
        one = Shown(number, file, _address(request, between, file), bool(_rendering(file)))
        if file.hunks == "":
            one.lines = Markup()
        elif file.hunks and (size := file.hunks.count("\n") + len(file.hunks) // 1000) <= room:
            room -= size
            mask = site_of(request).mask
            one.lines, one.is_plain = render_hunks(file.path, file.hunks, mask, deadline)
        shown.append(one)
    return shown


def _tree(shown: list[Shown]) -> Folder:
    root = Folder()
    for one in shown:
        folder = root
        for name in one.file.path.split("/", 20)[:-1]:
            folder = folder.folders.setdefault(name, Folder())
        folder.files.append(one)
    return root


def _address(request: web.Request, between: Comparison, file: FileDiff) -> str:
    """Signed, so that a read-only link opens the changed files and no other."""
    site, conversation_id = site_of(request), conversation_of(request).id
    what = urlsafe_b64encode(json.dumps([between.old, between.new, *file.paths]).encode()).decode()
    signature = site.signer.sign("review", conversation_id, what)
    return f"{site.root}/c/{conversation_id}/review/file?of={signature}.{what}"


def _rendering(file: FileDiff) -> str | None:
    if not file.blob or file.modes[1] not in ("100644", "100755"):
        return None
    suffix = PurePosixPath(file.path).suffix.lower()
    if suffix in (".md", ".markdown"):
        return "text/markdown"
    mime = mimetypes.types_map.get(suffix, "image/webp" if suffix == ".webp" else "")
    return mime if mime in SAFE_IMAGES else None


@routes.get("/c/{conversation}/review/file")
async def one_file(request: web.Request) -> web.Response:
    """`as` is `changes`, `whole` or `rendered`."""
    conversation, mask = conversation_of(request), site_of(request).mask
    signature, _, what = request.query.get("of", "").partition(".")
    if not site_of(request).signer.verify(signature, "review", conversation.id, what):
        raise web.HTTPNotFound(text="That file is not part of this review.")
    old, new, *paths = json.loads(urlsafe_b64decode(what))
    checkout, view = objects_of(request.app[SERVICES], conversation), request.query.get("as")
    context = _MOST_LINES if view == "whole" else 3
    diff = await read_shown_diff(
        request.app[SERVICES], conversation, checkout, old, new, paths, context
    )
    file = next(each for each in diff.files if each.paths[-1] == paths[-1])
    if isinstance(file, GuardedDiff):
        raise Refusal("This file is guarded, so it is not shown.")
    too_large = Refusal("This file is too large to show here.", fix="`!handoff` says where it is.")
    if view == "rendered" and (mime := _rendering(file)):
        data = await checkout.output("cat-file", "blob", file.blob, most=_LARGEST_RENDERED)
        if len(data) == _LARGEST_RENDERED:
            raise too_large
        html = await asyncio.to_thread(_render, data, mime, mask)
    elif file.hunks is None or file.hunks.count("\n") > _MOST_LINES:
        raise too_large
    else:
        deadline = time.monotonic() + _FILE_SECONDS
        html, _ = await asyncio.to_thread(render_hunks, file.path, file.hunks, mask, deadline)
    return web.Response(text=html, content_type="text/html")


def _render(data: bytes, mime: str, mask: Masker) -> Markup:
    if mime in SAFE_IMAGES:
        image = Markup(
            '<div class="rendered"><img alt="The new image" src="data:{};base64,{}"></div>'
        )
        return image.format(mime, b64encode(data).decode())
    text = mask.text(data.decode("utf-8-sig", errors="replace"))
    return Markup('<div class="rendered markdown">{}</div>').format(document(text))
