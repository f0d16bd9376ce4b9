"""Making a released worktree again when its recovery is gone, and saying what it then lacks."""

from core.conversations.records import Conversation
from core.conversations.services import Services
from core.store import Db
from core.workspaces.repositories import other_repository
from core.worktrees.base import fetch_base
from core.worktrees.git import Checkout
from core.worktrees.private_git import PrivateGit
from core.worktrees.publish import fetch_branch, tip_of
from core.worktrees.release import remake_worktree
from core.worktrees.remotes import find_remote
from core.worktrees.shelving import SetAside

RESTORED = "The worktree is restored."


async def remake_from_branch(
    services: Services, conversation: Conversation, branch: str | None, head: str | None = None
) -> tuple[Checkout, str]:
    """From the branch here, else the remote's, else the base. Also returns the name of that one.

    `head` is the commit that it was on, if that is known.
    """
    settings = conversation.repo_config(services.config)
    repo, patience = Checkout(settings.path), services.config.limits.fetch_seconds
    if branch and (tip := await tip_of(repo, f"refs/heads/{branch}")):
        return await remake_worktree(repo, conversation.folder, branch, tip), branch
    base = await fetch_base(repo, conversation.base or settings.base, patience)
    start, source = base.commit, base.branch
    if not (head and await has_commit(repo, base.commit, head)):
        remote = await find_remote(repo, base.branch)
        # This raises if the remote cannot be asked, since the branch may be there.
        if remote and branch and (pushed := await fetch_branch(repo, remote.name, branch)):
            start, source = pushed, f"{remote.name}/{branch}"
        elif conversation.base_commit and not await _is_known(repo, conversation.base_commit):
            raise other_repository(conversation, settings.path)
    return await remake_worktree(repo, conversation.folder, branch, start), source


async def has_commit(repo: Checkout, tip: str, commit: str) -> bool:
    return await repo.ask("merge-base", "--is-ancestor", commit, tip) is not None


async def _is_known(repo: Checkout, commit: str) -> bool:
    return await repo.ask("cat-file", "-e", commit) is not None


async def describe_lost_folder(
    services: Services, conversation: Conversation, checkout: Checkout, source: str
) -> str:
    """For a worktree of which no release has a record, as on a new machine."""
    last = await services.store.run(_last_tree, conversation)
    if last == await checkout.git("rev-parse", "HEAD^{tree}"):
        news = (
            f"{RESTORED} It comes from `{source}`, which has all that its last turn left, but for"
            " ignored files."
        )
    else:
        news = (
            f"The worktree was made again from `{source}`. Work that was only in its lost folder,"
            " or on a branch that is gone, is not in it."
        )
    if ref := await find_later_release(services, conversation, checkout):
        await offer_released_work(conversation, checkout, ref)
        news += f" `git stash apply {ref}` brings in what a later release kept."
        if (shelf := SetAside.beside(checkout, ref.rpartition("/")[2]).files).exists():
            news += f" The files that it set aside are in `{shelf}`."
    return news


async def find_later_release(
    services: Services, conversation: Conversation, repo: Checkout, since: float = 0
) -> str | None:
    """The ref of one that came after the backup that the store is from."""
    listing = ("for-each-ref", "--format=%(committerdate:unix) %(refname)")
    lines = await repo.ask(*listing, f"refs/threadhand/recovery/{conversation.id}-*") or ""
    releases = []
    for date, ref in map(str.split, lines.splitlines()):
        known = await services.store.run(Db.value, "SELECT 1 FROM recoveries WHERE ref = ?", ref)
        releases.append((int(date), not known, ref))
    made_at, is_unknown, ref = max(releases, default=(0, False, ""))
    return ref if is_unknown and made_at >= int(since) else None


async def offer_released_work(conversation: Conversation, checkout: Checkout, ref: str) -> None:
    """Make `git stash apply REF` work under isolation too, where the repository is not shown."""
    if conversation.isolation != "host":
        await PrivateGit(checkout).give_released_work(ref)


def _last_tree(db: Db, conversation: Conversation) -> str | None:
    tree: str | None = db.value(
        "SELECT after_tree FROM turns JOIN conversations ON conversations.id = conversation_id"
        " WHERE folder = ? AND started_at NOT NULL AND before_tree NOT NULL"
        " ORDER BY started_at DESC LIMIT 1",
        str(conversation.folder),
    )
    return tree
