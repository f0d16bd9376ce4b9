"""A socket for each conversation that has an agent, all leading to one host process."""

import asyncio
import contextlib
import shutil
import sys
from collections import Counter
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bot.control import short_path
from bot.framework.app import App
from core.agents.profiles import MCP_SERVER
from core.agents.traffic import Json
from core.conversations.records import Conversation
from core.processes.launch import environment
from core.processes.shell import run_shell

if TYPE_CHECKING:
    from core.agents.link import Link

_HERE = Path(__file__).parent
_HOST_SOCKET = "mcp-host.sock"
_LINGER_SECONDS = 10
"""How long the host outlives its last connection, since agents reconnect as they reload."""
_CONNECTIONS = 16
"""At once, for one conversation."""


class Host:
    """Runs while any agent is connected."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._process: asyncio.subprocess.Process | None = None
        self._users = 0
        self._starting = asyncio.Lock()
        self._ending: asyncio.TimerHandle | None = None

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        self._users += 1
        if self._ending:
            self._ending.cancel()
        try:
            async with self._starting:
                if self._process is None or self._process.returncode is not None:
                    await self._start()
            with short_path(self._app.config.data_dir / _HOST_SOCKET) as path:
                reader, writer = await asyncio.open_unix_connection(path)
            with contextlib.closing(writer):
                yield reader, writer
        finally:
            self._users -= 1
            if not self._users:
                self._ending = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._end)

    async def _start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", _HERE / "host.py", _HOST_SOCKET),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=self._app.config.data_dir,
            env=environment(self._app.config),
            start_new_session=True,
        )
        assert self._process.stdout
        await self._process.stdout.readline()

    def _end(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()


class Sockets:
    def __init__(self, app: App) -> None:
        self._app = app
        self._host = Host(app)
        self._root = app.config.data_dir / "mcp"
        self._listeners: dict[str, asyncio.Server] = {}
        self._connections: Counter[str] = Counter()
        self.python_in: dict[str | None, bool] = {}
        """Whether each image that has been used can run the relay."""

    async def clear(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self._root, ignore_errors=True)

    async def offer(self, conversation: Conversation, link: "Link") -> list[Json]:
        """Listen for as long as the conversation has this agent, and say how it can connect."""
        if conversation.isolation == "container" and not await self._has_python(conversation):
            return []
        folder = self._root / conversation.id
        await asyncio.to_thread(_prepare, folder)
        with short_path(folder / "socket") as path:
            listener = await asyncio.start_unix_server(partial(self._accept, conversation.id), path)
        if earlier := self._listeners.get(conversation.id):
            earlier.close()
        self._listeners[conversation.id] = listener
        departure = link.departures[conversation.id]
        self._app.tasks.spawn(self._close_after(departure, conversation.id, listener))
        own = str(Path(sys.executable).resolve())
        python = "python3" if conversation.isolation == "container" else own
        args = ["-I", "-S", str(folder / "relay.py")]
        return [{"name": MCP_SERVER, "command": python, "args": args, "env": []}]

    async def _has_python(self, conversation: Conversation) -> bool:
        """An image that lacks it is looked at each time, since an admin may have rebuilt it."""
        if not self.python_in.get(conversation.image):
            config, supervisor = self._app.config, self._app.engine.services.supervisor
            workspace = conversation.workspace(config)
            found = await run_shell(supervisor, config, workspace, "command -v python3")
            self.python_in[conversation.image] = found.code == 0
        return self.python_in[conversation.image]

    async def _close_after(
        self, departure: asyncio.Event, conversation_id: str, listener: asyncio.Server
    ) -> None:
        with contextlib.closing(listener):
            await departure.wait()
        if self._listeners.get(conversation_id) is listener:
            del self._listeners[conversation_id]

    def _accept(
        self, conversation_id: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if self._connections[conversation_id] >= _CONNECTIONS:
            writer.close()
        else:
            self._connections[conversation_id] += 1
            self._app.tasks.spawn(self._join(conversation_id, reader, writer))

    async def _join(
        self, conversation_id: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            async with self._host.connect() as (from_host, to_host):
                to_host.write(f"{conversation_id}\n".encode())
                await asyncio.gather(_copy(reader, to_host), _copy(from_host, writer))
        finally:
            writer.close()
            self._connections -= Counter([conversation_id])


def _prepare(folder: Path) -> None:
    """The agent may have left links here, so each name is made anew."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("socket", "relay.py"):
        (folder / name).unlink(missing_ok=True)
    with (folder / "relay.py").open("xb") as relay:
        relay.write((_HERE / "relay.py").read_bytes())


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
