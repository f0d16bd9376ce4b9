"""A small image in a Podman store of its own, made from this machine's programs."""

import atexit
import functools
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.real_agents import require

IMAGE = "localhost/threadhand-test"
PROGRAMS = (
    *("sh", "bash", "env", "git", "cat", "cp", "cut", "grep", "wc"),
    *("ls", "mkdir", "mv", "rm", "touch", "sleep", "setsid"),
)
PYTHON = Path(sys.executable).resolve()


@functools.cache
def engine():
    """The command line of a Podman that has the image."""
    require(shutil.which("podman") and shutil.which("runc"), "Install podman and runc.")
    folder = Path(tempfile.mkdtemp(prefix="pod", dir="/tmp"))  # Podman refuses a long runroot.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    command = [
        *("podman", "--runtime=runc", "--storage-driver=vfs", "--cgroup-manager=cgroupfs"),
        *("--events-backend=file", f"--root={folder}/root", f"--runroot={folder}/run"),
    ]
    with tarfile.open(folder / "image.tar", "w", dereference=True) as image:
        programs = {name: shutil.which(name, path="/usr/bin:/bin") for name in PROGRAMS}
        for name, path in programs.items():
            image.add(path, f"usr/bin/{name}")
        for library in _libraries(*programs.values(), PYTHON):
            image.add(library)
        for name, target in {"bin": "usr/bin", "usr/bin/python3": str(PYTHON)}.items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            image.addfile(link)
    path = os.pathsep.join(filter(None, ["/usr/bin", *map(str, _agent_folders())]))
    importing = ("import", "--quiet", f"--change=ENV PATH={path}", folder / "image.tar", IMAGE)
    subprocess.run([*command, *importing], check=True, capture_output=True)
    return command


def container_config():
    """Python, Node and the agents are mounted, as this store copies an image for each run."""
    installs = [Path(sys.base_prefix), Path(sys.prefix), *(f.parent for f in _agent_folders())]
    return {
        "engine": engine(),
        "images": [IMAGE],
        "read": [str(folder) for folder in installs],
        "cpus": 1,
        "run_options": ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"],
    }


def containers():
    listing = subprocess.run([*engine(), "ps", "--all", "--quiet"], capture_output=True, check=True)
    return listing.stdout.split()


def _agent_folders():
    path = os.pathsep.join([os.environ.get("THREADHAND_TEST_AGENTS", ""), os.environ["PATH"]])
    found = (shutil.which(name, path=path) for name in ("claude-agent-acp", "node"))
    return [Path(program).parent for program in found if program]


def _libraries(*programs):
    said = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    linked = set(re.findall(r"\s(/(?:usr/)?lib\S+) \(", said))
    libc = next(Path(name) for name in linked if "libc.so" in name)
    for_node = ("libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libgcc_s.so.1")
    return linked | {str(libc.with_name(name)) for name in for_node}
