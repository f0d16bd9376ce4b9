"""The process that speaks MCP for all agents, which keeps that package out of the daemon.

It runs as a script in the data folder, and ends when its standard input does. The daemon begins
each connection with a line that names the conversation; no agent can reach this socket.
"""

import asyncio
import contextlib
import json
import os
import sys
from collections.abc import AsyncIterator
from typing import Any, cast

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

LINE_BYTES = 2**21


class Wire:
    """A connection, as the text file that the package's stdio transport expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with contextlib.suppress(ValueError, ConnectionError):  # ValueError: past LINE_BYTES.
            async for line in self._reader:
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with contextlib.suppress(ConnectionError):
            await self._writer.drain()


async def ask_daemon(name: str, **args: Any) -> Any:
    reader, writer = await asyncio.open_unix_connection("control.sock")
    with contextlib.closing(writer):
        writer.write(json.dumps({"name": name, "args": args}).encode() + b"\n")
        return json.loads(await reader.read())


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    conversation = (await reader.readline()).decode().strip()

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        tools = (await ask_daemon("mcp_tools", conversation=conversation)).get("result", [])
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in tools])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        said = await ask_daemon(
            "mcp_call", conversation=conversation, tool=params.name, given=params.arguments or {}
        )
        refused = "reason" in said
        text = f"{said['reason']} {said['fix']}".strip() if refused else said["result"]
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=refused)

    server: Server[Any] = Server("threadhand", on_list_tools=list_tools, on_call_tool=call_tool)
    wire = cast(Any, Wire(reader, writer))
    with contextlib.closing(writer):
        async with stdio_server(wire, wire) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


async def main() -> None:
    async with await asyncio.start_unix_server(serve, sys.argv[1], limit=LINE_BYTES):
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)
        os._exit(0)  # The daemon has gone or has no use for it, and it holds nothing to save.


if __name__ == "__main__":
    asyncio.run(main())
