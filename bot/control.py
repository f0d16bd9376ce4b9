"""The control socket, over which the CLI reaches the daemon: a line of JSON each way.

Whoever can open it is the operator, so isolation hides it with the rest of the data folder.
"""

import json
import socket
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import Refusal, as_refusal

if TYPE_CHECKING:
    import asyncio

_LINE_BYTES = 2**23


class NoDaemon(Refusal):
    pass


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """A socket's address holds about 100 bytes, fewer than a folder's path may have."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        (Path(folder) / "d").symlink_to(path.parent)
        yield f"{folder}/d/{path.name}"


async def serve_control(
    data_dir: Path,
    answer: Callable[[str, dict[str, Any]], Awaitable[Any]],
    mask: Callable[[Any], Any],
) -> "asyncio.Server":
    import asyncio  # It would be a fifth of the time that a CLI call takes.

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            request = json.loads(await reader.readline())
            response = {"result": await answer(request["name"], request["args"])}
        except Exception as error:
            refusal = as_refusal(error)
            response = {"reason": refusal.reason, "fix": refusal.fix, "output": refusal.output}
        writer.write(json.dumps(mask(response), default=str).encode() + b"\n")
        writer.close()

    with short_path(data_dir / "control.sock") as path:
        server = await asyncio.start_unix_server(serve, path, limit=_LINE_BYTES)
    (data_dir / "control.sock").chmod(0o600)
    return server


def ask_daemon(data_dir: Path, name: str, /, **args: Any) -> Any:
    request = json.dumps({"name": name, "args": args}).encode() + b"\n"
    if len(request) > _LINE_BYTES:
        raise Refusal(
            f"That is more than the {_LINE_BYTES // 2**20} MB that the daemon takes at once.",
            fix="Put long material in a file.",
        )
    with socket.socket(socket.AF_UNIX) as connection, short_path(data_dir / "control.sock") as path:
        try:
            connection.connect(path)
        except OSError:
            raise NoDaemon(
                f"No daemon is running on {data_dir}.",
                fix="Start one with `threadhand run`, with the same config.",
            ) from None
        connection.sendall(request)
        line = connection.makefile("rb").readline()
    if not line:
        raise Refusal("The daemon stopped before it answered.", fix="Start it, and try again.")
    response = json.loads(line)
    if "reason" in response:
        raise Refusal(response["reason"], fix=response["fix"], output=response["output"])
    return response["result"]
