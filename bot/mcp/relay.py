"""The MCP server that an agent starts: it joins its standard streams to the socket beside it.

A copy runs inside the agent's isolation, perhaps on an image's own Python, so it imports only
built-in modules.
"""

import _socket
import _thread
import os
import sys


def copy(source: int, target: int) -> None:
    try:
        while data := os.read(source, 65536):
            while data:
                data = data[os.write(target, data) :]
    finally:
        os._exit(0)


if __name__ == "__main__":
    os.chdir(os.path.dirname(sys.argv[0]))  # A socket's address is too short for a long path.
    daemon = _socket.socket(_socket.AF_UNIX)
    daemon.connect("socket")
    _thread.start_new_thread(copy, (0, daemon.fileno()))
    copy(daemon.fileno(), 1)
