"""Unpacking an archive that cannot be trusted to stay in its folder or to be small.

Links are made last, when every folder already exists, so nothing is ever written through one.
"""

import bz2
import gzip
import lzma
import os
import stat
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from core.errors import Refusal

MOST_MEMBERS = 200_000
_TARS: dict[tuple[str, ...], Callable[[Path], Any]] = {
    (".tar.gz", ".tgz"): gzip.open,
    (".tar.bz2", ".tbz2"): bz2.open,
    (".tar.xz", ".txz"): lzma.open,
}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_FIX = "Tell whoever publishes this agent."


def inside(folder: Path, name: str) -> Path:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or "\0" in name:
        raise Refusal(f"The path {name[:200]!a} leaves the agent's folder.", fix=_FIX)
    return folder / path


class Unpacker:
    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.stopping = threading.Event()
        self._folder = folder.resolve()
        self._most = most_bytes
        self._bytes = self._members = 0
        self._links: dict[Path, str] = {}

    def unpack(self, archive: Path, name: str, program: str) -> None:
        """`name` tells the format. What has no archive's ending is the `program` itself."""
        name = name.lower()
        opener = next((each for ends, each in _TARS.items() if name.endswith(ends)), None)
        try:
            if opener:
                with opener(archive) as stream:
                    self._untar(stream)
            elif name.endswith(".zip"):
                self._unzip(archive)
            else:
                with archive.open("rb") as source:
                    self._write(self._place(program), source, 0o755)
            self._make_links()
        except (*_DAMAGE, OSError, RuntimeError, ValueError) as error:
            said = getattr(error, "strerror", None) or str(error)[:200]
            raise Refusal(
                f"The archive cannot be unpacked: {ascii(said)[1:-1]}.",
                fix="It may be damaged or cut off, or the disk may be full. Try again.",
            ) from error

    def _untar(self, stream: IO[bytes]) -> None:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                path = self._place(member.name)
                if member.isdir():
                    path.mkdir(exist_ok=True)
                elif member.issym():
                    self._links[path] = member.linkname
                elif member.islnk():
                    os.link(inside(self._folder, member.linkname), path)
                elif member.isreg() and (source := archive.extractfile(member)):
                    self._write(path, source, member.mode)
                else:
                    raise Refusal(f"{member.name[:200]!a} is a device or a pipe.", fix=_FIX)
        # Only the very end of the stream has the checksum that shows it to be whole.
        while chunk := stream.read(2**20):
            self._count(len(chunk))

    def _unzip(self, file: Path) -> None:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                path, mode = self._place(member.filename), member.external_attr >> 16
                with archive.open(member) as source:
                    if member.filename.endswith(("/", "\\")):
                        path.mkdir(exist_ok=True)
                    elif stat.S_ISLNK(mode):
                        self._links[path] = os.fsdecode(source.read(4096))
                    else:
                        self._write(path, source, mode)

    def _place(self, name: str) -> Path:
        self._members += 1
        if self._members > MOST_MEMBERS:
            raise Refusal(f"The archive has more than {MOST_MEMBERS:,} entries.", fix=_FIX)
        self._count(0)
        path = inside(self._folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _write(self, path: Path, source: IO[bytes], mode: int) -> None:
        with path.open("wb") as target:
            while chunk := source.read(2**20):
                self._count(len(chunk))
                target.write(chunk)
        path.chmod(0o755 if mode & 0o111 else 0o644)

    def _count(self, size: int) -> None:
        self._bytes += size
        if self.stopping.is_set():
            raise Refusal("Unpacking was stopped.")
        if self._bytes > self._most:
            raise Refusal(
                f"The archive unpacks to more than {self._most / 2**20:g} MB.",
                fix="If that is expected, raise `limits.install_mb`.",
            )

    def _make_links(self) -> None:
        for path, target in self._links.items():
            path.symlink_to(target)
        # Only now, since where one link leads depends on the others.
        for path in self._links:
            try:
                end = os.path.realpath(path, strict=True)
            except FileNotFoundError:
                end = os.path.realpath(path)
            if not Path(end).is_relative_to(self._folder):
                name = str(path.relative_to(self._folder))[:200]
                raise Refusal(f"The link {name!a} leaves the agent's folder.", fix=_FIX)
