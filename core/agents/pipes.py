"""Reading an agent's output at a pace that leaves the daemon's time and memory to the others."""

import asyncio
import time

_BYTES_A_SECOND = 4 * 2**20
_BURST_BYTES = 32 * 2**20
_LEAST_COST = 2048
"""A short line takes about as long to handle as this many bytes of a long one."""


class LineTooLong(Exception):
    pass


class Pipe:
    """While it waits, the pipe fills and the agent waits too, so nothing is lost."""

    def __init__(self, stream: asyncio.StreamReader, slower: int = 1) -> None:
        self._stream = stream
        self._weight = slower
        self._paid_at = 0.0
        """When all that was read so far will have been paid for."""

    async def read(self) -> bytes:
        await self._wait()
        return self._charge(await self._stream.read(2**16))

    async def read_line(self, most: int) -> bytes:
        """The stream's own limit stays small, since it reads twice that much ahead."""
        await self._wait()
        line = bytearray()
        while not line.endswith(b"\n"):
            try:
                line += await self._stream.readuntil()
            except asyncio.LimitOverrunError as error:
                line += await self._stream.readexactly(error.consumed)
            except asyncio.IncompleteReadError as error:
                return bytes(line + error.partial)
            if len(line) > most:
                raise LineTooLong
        return self._charge(bytes(line))

    async def _wait(self) -> None:
        await asyncio.sleep(self._paid_at - time.monotonic() - _BURST_BYTES / _BYTES_A_SECOND)

    def _charge(self, data: bytes) -> bytes:
        cost = (len(data) + _LEAST_COST) * self._weight / _BYTES_A_SECOND
        self._paid_at = max(self._paid_at, time.monotonic()) + cost
        return data
