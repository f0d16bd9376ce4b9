"""What every request passes through: Host, Origin, sign-in, and errors that people can read."""

import re
from hmac import compare_digest
from ipaddress import ip_address
from socket import gethostname

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from adapters.web.rendering import entry_page, plain_page, plain_style_hash
from adapters.web.site import site_of
from adapters.web.visitors import KEY_HEADER, VISITOR, admit, keep_passes
from core.config.platforms import WebConfig
from core.errors import Refusal, as_refusal

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TITLES = {401: "Sign in to Threadhand", 403: "No access", 404: "Not found", 410: "Deleted"}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        if request.path == "/metrics":
            _check_scraper(request)
            return await handler(request)
        _check_host(request)
        _check_origin(request)
        if request.path == "/healthz" or request.path.startswith("/static/"):
            return await handler(request)
        if _is_navigation(request):
            return _expire_cookies(request, entry_page(request))
        if request.path == "/sign-in":
            return await handler(request)
        request[VISITOR] = await admit(request)
        response = await handler(request)
        keep_passes(request, response)
        return response
    except web.HTTPError as error:
        return _problem(request, error.status, error.text or error.reason)
    except web.HTTPException:
        raise
    except Exception as error:
        return _problem(request, 400 if isinstance(error, Refusal) else 500, str(as_refusal(error)))


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in {
        "Content-Security-Policy": (
            f"default-src 'none'; script-src 'self'; style-src 'self' '{plain_style_hash()}';"
            " img-src blob: data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
            " frame-ancestors 'none'"
        ),
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cross-Origin-Opener-Policy": "same-origin",
        # With `no-referrer`, a browser would post with `Origin: null`.
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }.items():
        response.headers.setdefault(name, value)


def _check_scraper(request: web.Request) -> None:
    """No page of another site has the token, so it may come under any host name."""
    token = site_of(request).config.web.metrics_token
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not token or not compare_digest(given, f"Bearer {token.get_secret_value()}".encode()):
        raise web.HTTPUnauthorized(text="Set `web.metrics_token`, and send it as a bearer token.")


def _check_host(request: web.Request) -> None:
    try:
        known = _is_own_name(site_of(request).config.web, URL(f"//{request.host}").host or "")
    except ValueError:
        known = False
    if not known:
        raise web.HTTPForbidden(
            text="The console does not answer to this host name."
            " If it is the right one, put the address in `web.public_url`."
        )


def _is_own_name(config: WebConfig, name: str) -> bool:
    """Any port will do, for tunnels. Only a name can be pointed here by someone else's DNS."""
    if name in (*_LOOPBACK, config.host.lower(), URL(config.public_url or "").host):
        return True
    return config.host not in _LOOPBACK and (
        name == gethostname().lower() or bool(ip_address(name))
    )


def _check_origin(request: web.Request) -> None:
    origin = request.headers.get("Origin")
    if origin is None and request.method in ("GET", "HEAD"):
        return
    own = [f"http://{request.host}"]
    if public_url := site_of(request).config.web.public_url:
        own.append(str(URL(public_url).origin()))
    if origin not in own:
        raise web.HTTPForbidden(
            text="This request did not come from the console's own pages."
            " Behind a proxy, put the address that people open in `web.public_url`."
        )


def _is_navigation(request: web.Request) -> bool:
    """A browser that opens an address by itself cannot send the key."""
    wants_page = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
    return wants_page and KEY_HEADER not in request.headers


def _expire_cookies(request: web.Request, response: web.Response) -> web.Response:
    """A browser may still hold read-only links in a cookie, and send them to other ports."""
    for name in request.cookies:
        if re.fullmatch("threadhand-(session|passes)-[0-9a-f]{8}", name):
            response.del_cookie(name, path=site_of(request).root or "/")
    return response


def _problem(request: web.Request, status: int, text: str) -> web.Response:
    text = site_of(request).mask.text(text)
    if "text/html" not in request.headers.get("Accept", ""):
        return web.Response(status=status, text=text)
    return plain_page(request, _TITLES.get(status, "That did not work"), text, status=status)
