"""What running a conversation needs, and the points at which features join in."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from core.agents.catalog import Catalog
from core.agents.pool import Pool
from core.agents.sharing import Sharing
from core.agents.traffic import Json
from core.config import Config
from core.conversations.records import Conversation
from core.conversations.turns import Turn
from core.processes.launch import Workspace
from core.processes.supervisor import Supervisor
from core.store import Store

if TYPE_CHECKING:
    from core.agents.link import Link


@dataclass(frozen=True)
class Hooks:
    """The steps of each run in order. A `Refusal` from one fails the turn, with Retry."""

    authorize: tuple[Callable[[Conversation, Turn], Awaitable[None]], ...] = ()
    """Before anything is done for a turn: the rights that it was queued with may have gone."""
    before_request: tuple[Callable[[str], Awaitable[None]], ...] = ()
    """Given a conversation's id whenever its agent asks for something."""
    lapsed_granters: tuple[Callable[[str], Awaitable[set[str]]], ...] = ()
    """For each request of a conversation's agent: the people whose grants do not count now."""
    visible_in: tuple[
        Callable[[Conversation, list[Conversation]], Awaitable[list[Conversation]]], ...
    ] = ()
    """Narrows other conversations to those that may be named in this one's threads."""
    check_spare: tuple[Callable[[Conversation], Awaitable[None]], ...] = ()
    """Before the first use of a worktree that was made in advance."""
    restore: tuple[Callable[[Conversation], Awaitable[None]], ...] = ()
    """Brings back a released worktree, and marks it ready."""
    set_up: tuple[Callable[[Conversation], Awaitable[None]], ...] = ()
    """Readies a new or restored worktree, before an agent starts in it."""
    admit: tuple[Callable[[Conversation, Turn], Awaitable[bool]], ...] = ()
    """Before the agent is started. False, with a request opened, parks the turn unsent."""
    linked: tuple[Callable[[Conversation, "Link"], None], ...] = ()
    """It has a process, perhaps a shared one. Observers added now go when its session does."""
    mcp_servers: tuple[Callable[[Conversation, "Link"], Awaitable[list[Json]]], ...] = ()
    context: tuple[Callable[[Conversation, Turn, "Link"], Awaitable[list[Json]]], ...] = ()
    """ACP content blocks that go before the prompt's text."""
    before_isolating: tuple[Callable[[Workspace], Awaitable[None]], ...] = ()
    """Before each process starts in a sandbox or a container."""
    take_git: tuple[Callable[[Conversation], Awaitable[None]], ...] = ()
    give_git: tuple[Callable[[Conversation], Awaitable[None]], ...] = ()
    """These two run on either side of `git_access`."""
    strays: tuple[Callable[[Conversation], Awaitable[list[str]]], ...] = ()
    """Before a release: brings in commits that only the worktree holds, and returns their tips."""


@dataclass(frozen=True)
class Services:
    config: Config
    store: Store
    catalog: Catalog
    supervisor: Supervisor
    pool: Pool
    hooks: Hooks
    sharing: Sharing = field(default_factory=Sharing)
