"""Downloading registries, which are cached for offline use, and agents' archives."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from core.agents.installed import InstalledAgents, write_whole
from core.agents.registry import Listing, parse_registry
from core.errors import Refusal

if TYPE_CHECKING:
    import httpx

REGISTRY_BYTES = 10 * 2**20
_REGISTRY_SECONDS = 15
_SILENT_SECONDS = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def shown_url(url: str) -> str:
    """The address without its password or query, either of which may be a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def check_url(url: str) -> None:
    """What comes from it is run, so nobody on the way may be able to change it."""
    try:
        parts = urlsplit(url)
        local = parts.scheme == "http" and parts.hostname in _LOOPBACK
        if local or (parts.scheme == "https" and parts.hostname):
            return
    except ValueError:
        pass
    raise Refusal(
        "Agents and registries come only from `https://` addresses, or from this machine.",
        fix="Give an address such as `https://example.com/registry.json`.",
    )


def _make_client() -> "httpx.AsyncClient":
    import httpx

    async def check_each_hop(request: httpx.Request) -> None:
        check_url(str(request.url))

    return httpx.AsyncClient(
        follow_redirects=True,
        timeout=_SILENT_SECONDS,
        headers={"Accept-Encoding": "identity"},
        event_hooks={"request": [check_each_hop]},
    )


@asynccontextmanager
async def _get(url: str) -> AsyncIterator["httpx.Response"]:
    check_url(url)
    client = await asyncio.to_thread(_make_client)  # It reads the system's certificates.
    import httpx

    try:
        async with client, client.stream("GET", url) as response:
            if response.status_code != 200:
                raise Refusal(
                    f"{shown_url(url)} answered {response.status_code}.",
                    fix="Check the address, or try again later.",
                )
            yield response
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.ReadTimeout) as error:
        cut_off = f"The download from {shown_url(url)} was cut off."
        raise Refusal(cut_off, fix="Try again.") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Refusal(
            f"{shown_url(url)} cannot be reached: {str(error) or type(error).__name__}.",
            fix="Check the network and the address.",
        ) from error


async def download(
    url: str, target: Path, most_bytes: int, on_progress: Callable[[int, int], object]
) -> str:
    """Returns the file's SHA-256. `on_progress` hears the bytes so far, and the total or 0."""
    digest, size = hashlib.sha256(), 0
    async with _get(url) as response:
        total = int(response.headers.get("Content-Length", 0))
        with target.open("wb") as file:
            async for chunk in response.aiter_raw(2**18):
                size += len(chunk)
                if max(size, total) > most_bytes:
                    raise Refusal(
                        f"The download is larger than {most_bytes / 2**20:g} MB.",
                        fix="If that is expected, raise `limits.install_mb`.",
                    )
                digest.update(chunk)
                await asyncio.to_thread(file.write, chunk)
                on_progress(size, total)
    return digest.hexdigest()


async def fetch_registry(installed: InstalledAgents, url: str) -> Listing:
    """A good copy replaces the cached one."""
    data = bytearray()
    try:
        async with asyncio.timeout(_REGISTRY_SECONDS), _get(url) as response:
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > REGISTRY_BYTES:
                    raise Refusal(
                        f"{shown_url(url)} is larger than {REGISTRY_BYTES // 2**20} MB.",
                        fix="Give the address of a `registry.json`.",
                    )
    except TimeoutError:
        raise Refusal(f"{shown_url(url)} did not answer in time.", fix="Try again.") from None
    listing = await asyncio.to_thread(parse_registry, bytes(data))
    await asyncio.to_thread(write_whole, _cache_of(installed, url), bytes(data))
    return listing


async def fetch_active_registry(installed: InstalledAgents) -> Listing:
    """The cached copy, marked as such, if the registry cannot be had."""
    url = installed.registries[installed.active_registry]
    try:
        return await fetch_registry(installed, url)
    except Refusal as refusal:
        if not (cache := _cache_of(installed, url)).exists():
            raise
        day = time.strftime("%Y-%m-%d", time.gmtime(cache.stat().st_mtime))
        cached = await asyncio.to_thread(read_cached_registry, installed)
        return replace(cached, offline=f"{refusal.reason} This is the copy from {day}.")


def read_cached_registry(installed: InstalledAgents) -> Listing:
    try:
        return parse_registry(
            _cache_of(installed, installed.registries[installed.active_registry]).read_bytes()
        )
    except (OSError, Refusal):
        return Listing()


def _cache_of(installed: InstalledAgents, url: str) -> Path:
    return installed.folder / "registries" / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.json"
