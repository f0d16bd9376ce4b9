"""Runs a command in a network namespace that has nothing but loopback.

Where the system offers none, the command runs as it is, and tests of real agents are skipped.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41


def main(command):
    if command[0] == "--inside":
        fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))
        command = command[1:]
    else:
        unshare = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        if shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0:
            command = [*unshare, sys.executable, "-I", __file__, "--inside", *command]
    os.execvp(command[0], command)


main(sys.argv[1:])
