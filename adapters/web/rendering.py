"""Pages, cards and forms as HTML."""

import asyncio
import hashlib
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from aiohttp import web
from markupsafe import Markup
from yarl import URL

from adapters.web import markup
from adapters.web.assets import STATIC, static_path
from adapters.web.site import Site, site_of
from adapters.web.visitors import visitor_of
from core.delivery.cards import Action, Card, File
from core.delivery.forms import Form
from core.delivery.showings import Showing

if TYPE_CHECKING:
    from jinja2 import Environment

SAFE_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Painter:
    """Draws cards for one page. Pure, so it can run off the loop."""

    site: Site
    thread: str = ""
    read_only: bool = False

    def card(self, card: Card, kind: str, showing: Showing | None = None) -> Markup:
        return Markup(fill("card.html", painter=self, card=card, kind=kind, showing=showing))

    def form(self, form: Form) -> Markup:
        return Markup(fill("form.html", painter=self, form=form))

    def seal(self, action: Action) -> str:
        """As in chat, a person can press only the buttons that the bot has drawn."""
        text = action.encode()
        return f"{self.site.signer.sign('action', self.thread, text)}.{text}"

    def unseal(self, sealed: str) -> Action | None:
        signature, _, text = sealed.partition(".")
        genuine = self.site.signer.verify(signature, "action", self.thread, text)
        return Action.decode(text) if genuine else None

    def href(self, url: str) -> str:
        """The console's own links stay on the address that was opened, such as a tunnel's.

        A read-only visitor is not shown their passes: a newer one would outlast their own.
        """
        if not url.startswith(f"{self.site.url}/"):
            return url
        own = URL(url, encoded=True).relative()
        return str(own.without_query_params("view") if self.read_only else own)

    def file_url(self, file: File, showing: Showing | None, index: int) -> str:
        """A private card is stored nowhere, so it carries its files within it."""
        if showing:
            return f"{self.site.root}/t/{quote(self.thread)}/files/{showing.id}/{index}"
        return f"data:{served_type(file)};base64,{b64encode(file.data).decode()}"


def served_type(file: File) -> str:
    return file.mime if file.mime in SAFE_IMAGES else "application/octet-stream"


def painter_for(request: web.Request) -> Painter:
    visitor = visitor_of(request)
    thread = visitor.place.thread if visitor.place else ""
    return Painter(site_of(request), thread, read_only=visitor.person is None)


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


async def page(
    request: web.Request,
    template: str,
    *,
    styles: Sequence[str] = (),
    scripts: Sequence[str] = (),
    **values: Any,
) -> web.Response:
    """Answer with a template, which also gets `root`, `path`, `visitor`, `painter` and `mask`.

    One that extends `base.html` loads `styles` and `scripts`, which name files in `static/`.
    """
    values |= {"styles": styles, "scripts": scripts, "root": site_of(request).root}
    values |= {"visitor": visitor_of(request), "painter": painter_for(request)}
    values |= {"mask": site_of(request).mask.text, "path": request.path}
    html = await asyncio.to_thread(fill, template, **values)
    return web.Response(
        body=html.encode(errors="replace"), content_type="text/html", charset="utf-8"
    )


def plain_page(
    request: web.Request, title: str, text: str, *, status: int = 200, token: str = ""
) -> web.Response:
    """A page without the frame, for those who are not signed in."""
    values = {"title": title, "text": text, "token": token, "root": site_of(request).root}
    html = fill("plain.html", style=Markup(_plain_style()), status=status, **values)
    return web.Response(text=html, content_type="text/html", status=status)


def entry_page(request: web.Request) -> web.Response:
    """The same for every address and visitor. Its script fetches the real page, with the key."""
    return web.Response(text=_entry_html(site_of(request).root), content_type="text/html")


@cache
def _entry_html(root: str) -> str:
    return fill("entry.html", root=root)


@cache
def plain_style_hash() -> str:
    return f"sha256-{b64encode(hashlib.sha256(_plain_style().encode()).digest()).decode()}"


@cache
def _plain_style() -> str:
    sheets = (STATIC / name for name in ("theme.css", "plain.css"))
    return "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(static=static_path())
    environment.filters.update(
        inline=markup.inline, markdown=markup.markdown, code_block=markup.code_block
    )
    environment.tests.update(button_url=markup.is_button_url, safe_image=SAFE_IMAGES.__contains__)
    return environment
