"""What a release or a deletion would do, for a person to confirm."""

from collections.abc import Iterator, Sequence

from bot.framework.words import count
from core.changes.kept import Kept, whereabouts
from core.changes.releasing import Stakes
from core.delivery.cards import Block, Button, Card, Code, Text, act
from core.workspaces.recoveries import KEPT_DAYS
from core.worktrees.git import printable

_LISTED = 12


def release_card(stakes: Stakes, lead: str = "") -> Card:
    conversation = stakes.conversation
    blocks = (*_lead(lead), *_at_stake(stakes), Text("A later message restores the worktree."))
    confirm = Button("Release", act("release", conversation.id, stakes.digest), "danger")
    return Card(f"Release the worktree of “{conversation.title}”?", blocks, (confirm,))


def delete_card(stakes: Stakes, kept: Kept | None, kept_paths: list[str], lead: str = "") -> Card:
    """`kept` is what an earlier release has left."""
    conversation = stakes.conversation
    going = "Its transcript and queue are deleted for good. Messages already in chat stay."
    going += " A fork keeps its copy of the history."
    blocks = (*_lead(lead), Text(going), *_at_stake(stakes))
    if kept:
        news = ["Its worktree is already released."]
        blocks += (Text(" ".join(news + whereabouts(kept))),)
        blocks += tuple(_listing("Uncommitted work:", kept_paths, "uncommitted.txt"))
    confirm = Button("Delete", act("delete", conversation.id, stakes.digest), "danger")
    return Card(f"Delete “{conversation.title}”?", blocks, (confirm,))


def _lead(text: str) -> tuple[Block, ...]:
    return (Text(text),) if text else ()


def _at_stake(stakes: Stakes) -> Iterator[Block]:
    contents, branch = stakes.contents, stakes.conversation.branch
    if stakes.shared_with:
        yield Text("The folder stays, because another conversation works in it.")
    if stakes.conversation.worktree == "off":
        yield Text("The repository's own folder is left as it is.")
    if contents is None:
        return
    kept = f"kept for {KEPT_DAYS} days under a recovery ref"
    yield from _listing(f"Uncommitted work, {kept}:", contents.uncommitted, "uncommitted.txt")
    if contents.adrift:
        where = "outside the repository's branches" if contents.on_branch else "on a detached HEAD"
        yield Text(f"{count(contents.adrift, 'commit')} {where}, kept on a new branch.")
    aside = f"set aside for {KEPT_DAYS} days, then deleted"
    yield from _listing(f"Ignored files, {aside}:", contents.ignored, "ignored.txt")
    yield from _listing(
        f"Submodules, nested repositories and very large files, {aside}:",
        contents.unrecorded,
        "outside-git.txt",
    )
    yield from _listing("Caches, deleted now:", contents.caches, "caches.txt")
    outside_git = (*contents.ignored, *contents.unrecorded, *contents.caches)
    if not (contents.uncommitted or contents.adrift or outside_git):
        yield Text("The worktree is clean: nothing is at stake.")
    if stakes.merged:
        yield Text(f"`{branch}` has nothing that the remote lacks, so it is deleted.")
    for each in stakes.staying:
        yield Text(f"`{each}` stays, with its commits.")


def _listing(label: str, paths: Sequence[str], file_name: str) -> Iterator[Block]:
    paths = [printable(path) for path in paths]
    if len(paths) > _LISTED:
        yield from (Text(label), Code("\n".join(paths), overflow_name=file_name))
    elif paths:
        yield Text("\n".join([label, *(f"`{path}`" for path in paths)]))
