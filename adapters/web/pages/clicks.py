"""Buttons, menus and forms."""

import asyncio
from typing import assert_never

from aiohttp import web
from pydantic import BaseModel, ValidationError

from adapters.web.pages import THREAD
from adapters.web.rendering import Painter, painter_for
from adapters.web.site import site_of
from adapters.web.visitors import signed_in, visitor_of
from core.delivery.cards import Card
from core.delivery.events import Click, Replace, Reply
from core.delivery.forms import Form, FormErrors
from core.errors import Refusal

routes = web.RouteTableDef()
_RELOAD = "Reload the page, and try again."


class _Pressed(BaseModel, defer_build=True):
    action: str
    values: dict[str, str | list[str]] | None = None


@routes.post("/clicks")
@routes.post(f"{THREAD}/clicks")
async def click(request: web.Request) -> web.Response:
    painter = painter_for(request)
    try:
        pressed = _Pressed.model_validate_json(await request.read())
    except ValidationError:
        raise Refusal("That click could not be read.", fix=_RELOAD) from None
    action = painter.unseal(pressed.action)
    if action is None:
        raise Refusal("That button is not one of this page's.", fix=_RELOAD)
    values = pressed.values and {
        name: value
        for name, value in pressed.values.items()
        if (value.strip() if isinstance(value, str) else value)
    }
    author, place = signed_in(request).account, visitor_of(request).place
    clicked = Click(author, action, place, values, in_console=True)
    reply = await site_of(request).receiver.click(clicked)
    return web.json_response(await asyncio.to_thread(_answer, painter, reply))


def _answer(painter: Painter, reply: Reply) -> dict[str, object]:
    match reply:
        case None:
            return {}
        case Card():
            url = reply.buttons[0].url if reply.signpost else ""
            go = {"go": painter.href(url)} if url.startswith(f"{painter.site.url}/") else {}
            return {"card": painter.card(reply, "private"), **go}
        case Replace():
            return {"card": painter.card(reply.card, "private"), "replace": True}
        case Form():
            return {"form": painter.form(reply)}
        case FormErrors():
            return {"errors": dict(reply.errors)}
        case _:
            assert_never(reply)
