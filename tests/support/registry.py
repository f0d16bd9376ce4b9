"""An ACP registry and its downloads on loopback, and archives to serve from it."""

import hashlib
import io
import json
import stat
import tarfile
import zipfile
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer

from core.agents.registry import this_platform
from tests.support.daemon import PYTHON, SCRIPTED_AGENT

WORKS = f"#!{PYTHON} -IS\n".encode() + Path(SCRIPTED_AGENT[-1]).read_bytes()
BROKEN = b"#!/bin/sh\necho 'undefined symbol: frobnicate' >&2\nexit 127\n"


class Link(str):
    """In an archive's members, a symbolic link to this path."""


class HardLink(str):
    pass


def tarball(members, compression="gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type = tarfile.SYMTYPE if isinstance(content, Link) else tarfile.LNKTYPE
                member.linkname = content
                archive.addfile(member)
    return packed.getvalue()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFLNK if isinstance(content, Link) else 0o644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


class Registry:
    def __init__(self):
        self.entries, self.files = {}, {}
        self.is_down = False
        self.halfway = None
        """Awaited in the middle of a download. If it gives False, the connection is dropped."""

    def list(self, name, version, **distribution):
        self.entries[name] = {
            "id": name,
            "name": name.title(),
            "version": version,
            "description": f"The agent called {name}.",
            "website": f"https://{name}.example/",
            "distribution": distribution,
        }

    def publish(self, name, version, data, ending=".tar.gz", platform=None, **target):
        file = f"{name}-{version}{ending}"
        self.files[file] = data
        usual = {"archive": f"{self.base}/moved/{file}", "cmd": "./bin/agent"}
        usual["sha256"] = hashlib.sha256(data).hexdigest()
        self.list(name, version, binary={platform or this_platform(): usual | target})

    async def _listing(self, request):
        if self.is_down:
            raise web.HTTPServiceUnavailable()
        return web.Response(
            text=json.dumps({"version": "1.0.0", "agents": [*self.entries.values()]})
        )

    async def _moved(self, request):
        raise web.HTTPFound(f"/files/{request.match_info['name']}")

    async def _file(self, request):
        data = self.files[request.match_info["name"]]
        response = web.StreamResponse(headers={"Content-Length": str(len(data))})
        await response.prepare(request)
        await response.write(data[: len(data) // 2])
        if self.halfway and not await self.halfway():
            request.protocol.force_close()
        else:
            await response.write(data[len(data) // 2 :])
        return response


@asynccontextmanager
async def serve_registry():
    registry, app = Registry(), web.Application()
    app.router.add_get("/registry.json", registry._listing)
    app.router.add_get("/moved/{name}", registry._moved)
    app.router.add_get("/files/{name}", registry._file)
    async with TestServer(app) as server:
        registry.base = str(server.make_url("")).rstrip("/")
        registry.url = f"{registry.base}/registry.json"
        yield registry
