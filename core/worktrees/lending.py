"""Giving an isolated agent the objects of its own branch and index that the history lacks."""

import asyncio
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.processes.untrusted import UntrustedFolder
from core.processes.view import common_dir, lent_large_files
from core.worktrees.git import Checkout
from core.worktrees.history import PACK_REACHED, History, link_file

_DIGEST = re.compile("[0-9a-f]{64} ")
_STAGED = (
    "rev-list",
    "--objects",
    "--no-object-names",
    "--missing=allow-any",
    "--single-worktree",
    "--indexed-objects",
)


async def list_staged_objects(checkout: Checkout, commit: str) -> list[str]:
    """What the index names and the commit does not."""
    return (await checkout.git(*_STAGED, *([f"^{commit}^{{tree}}"] if commit else []))).split()


async def lend_objects(
    checkout: Checkout, private: UntrustedFolder, wanted: Iterable[str], known: str
) -> None:
    """Give the agent what `wanted` reaches. It has the history and the commit `known` already."""
    history = History(checkout)
    has = {*history.read_tips(), known} - {""}
    if not (lacking := set(wanted) - has - {""}):
        return
    with tempfile.TemporaryDirectory(dir=checkout.git_dir) as scratch:
        view = history.beside_repository
        view = replace(view, objects=(Path(scratch), *view.objects))
        revisions = [*lacking, *(f"^{each}" for each in has)]
        if name := await view.git(*PACK_REACHED, f"{scratch}/pack", lines=revisions):
            for suffix in ("pack", "idx"):  # Git sees a pack once its index is there.
                made = Path(scratch, f"pack-{name}.{suffix}")
                private.move_in(made, f"objects/pack/{made.name}")


async def lend_large_files(checkout: Checkout) -> None:
    """Of Git LFS's store, which holds every conversation's: those here and in the main checkout."""
    assert checkout.git_dir
    common, lent = common_dir(checkout.git_dir), lent_large_files(checkout.git_dir)
    if not (common / "lfs/objects").is_dir():
        return
    listings = await asyncio.gather(
        checkout.ask("lfs", "ls-files", "--long"),
        Checkout(common, common).ask("lfs", "ls-files", "--long", "HEAD"),
    )

    def link() -> None:
        for line in "\n".join(filter(None, listings)).splitlines():
            name = Path(line[:2], line[2:4], line[:64])
            if _DIGEST.match(line):
                with suppress(FileNotFoundError):
                    link_file(common / "lfs/objects" / name, lent / name)

    await asyncio.to_thread(link)
