"""What a git tree does not hold of a file: bytes that git converts, and unusual permissions."""

import asyncio
import os
import shutil
import stat
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from core.worktrees.confined import open_file
from core.worktrees.git import Checkout

Quirk = tuple[int, str]
"""Permission bits, and the id of a blob with the exact bytes, or "" if the tree has those."""
_ATTRIBUTES = ("text", "crlf", "eol", "ident", "working-tree-encoding", "filter")
_UMASK = os.umask(0o077)
os.umask(_UMASK)
_USUAL_MODES = (0o666 & ~_UMASK, 0o777 & ~_UMASK)


async def find_quirks(checkout: Checkout, modes: Mapping[str, int]) -> dict[str, Quirk]:
    """`modes` has the `st_mode` of each file to look at."""
    files = {path: stat.S_IMODE(mode) for path, mode in modes.items() if stat.S_ISREG(mode)}
    if not files:
        return {}
    listing, automatic = await asyncio.gather(
        checkout.fields("check-attr", "-z", "--stdin", *_ATTRIBUTES, stdin=files),
        checkout.ask("config", "--type=bool-or-str", "core.autocrlf"),
    )
    attributes: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path, name, value in zip(listing[::3], listing[1::3], listing[2::3], strict=True):
        if value not in ("unspecified", "unset"):
            attributes[path][name] = value
    if automatic in ("true", "input"):
        for path in files:
            attributes[path].setdefault("eol", "crlf" if automatic == "true" else "lf")
    # What a filter such as LFS stores, it also gives back.
    converted = {path: found for path, found in attributes.items() if "filter" not in found}
    blobs = await _store_exact_bytes(checkout, converted) if converted else {}
    return {
        path: (mode, blobs.get(path, ""))
        for path, mode in files.items()
        if path in blobs or mode not in _USUAL_MODES
    }


async def _store_exact_bytes(
    checkout: Checkout, attributes: Mapping[str, Mapping[str, str]]
) -> dict[str, str]:
    def copy_into(scratch: Path) -> dict[str, str]:
        copies: dict[str, str] = {}
        for path, found in attributes.items():
            with suppress(OSError), open_file(checkout.folder, path) as file:
                rewrites = found.keys() & {"ident", "working-tree-encoding"}
                if rewrites or found.get("eol") == "crlf" or _has_carriage_return(file):
                    file.seek(0)
                    with (scratch / str(len(copies))).open("wb") as copy:
                        shutil.copyfileobj(file, copy)
                    copies[path] = copy.name
        return copies

    with tempfile.TemporaryDirectory() as scratch:
        copies = await asyncio.to_thread(copy_into, Path(scratch))
        names, blobs = list(copies.values()), list[str]()
        for at in range(0, len(names), 1000):
            stored = await checkout.git("hash-object", "-w", "--no-filters", *names[at : at + 1000])
            blobs += stored.split()
    return dict(zip(copies, blobs, strict=True))


def _has_carriage_return(file: BinaryIO) -> bool:
    return any(b"\r" in chunk for chunk in iter(partial(file.read, 2**20), b""))


async def apply_quirk(checkout: Checkout, path: str, quirk: Quirk) -> None:
    """Give a file that git has just written its original bytes and mode."""
    mode, blob = quirk
    with open_file(checkout.folder, path, write=True) as file:
        if blob:
            await checkout.git("cat-file", "blob", blob, stdout=file)
            file.truncate()
        os.fchmod(file.fileno(), mode & 0o777)
