"""Exchanging a link for a session, and ending one."""

import time

from aiohttp import web

from adapters.web.rendering import plain_page
from adapters.web.site import site_of
from adapters.web.tokens import exchange_link, forget_token, holder_of
from adapters.web.visitors import HOW_TO_SIGN_IN, KEY_HEADER, fetch_account

routes = web.RouteTableDef()
_SPENT = f"This link has expired or was already used. {HOW_TO_SIGN_IN}"


@routes.get("/sign-in")
async def offer(request: web.Request) -> web.Response:
    """Offer to sign in, and leave the link unspent: previews and scanners open links too."""
    site, token = site_of(request), request.query.get("token", "")
    if account := await site.store.run(holder_of, "link", token, time.time()):
        text = f"This link signs you in as {account.name or account.key}. It works once."
        return plain_page(request, "Sign in to Threadhand", text, token=token)
    if await fetch_account(request):
        return site.redirect("/")
    raise web.HTTPUnauthorized(text=_SPENT if token else HOW_TO_SIGN_IN)


@routes.post("/sign-in")
async def sign_in(request: web.Request) -> web.Response:
    site, token = site_of(request), str((await request.post()).get("token", ""))
    key = await site.store.run(exchange_link, token, time.time())
    if key is None:
        raise web.HTTPUnauthorized(text=_SPENT)
    await _end_session(request)  # A browser holds one.
    return web.json_response({"key": key})


@routes.post("/sign-out")
async def sign_out(request: web.Request) -> web.Response:
    await _end_session(request)
    return web.json_response({})


async def _end_session(request: web.Request) -> None:
    await site_of(request).store.run(forget_token, request.headers.get(KEY_HEADER, ""))
