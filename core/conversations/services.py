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
from core.processes.supervisor import Supervisor
from core.store import Store

if TYPE_CHECKING:
    from core.agents.link import Link


@dataclass
class Hooks:
    """Each list runs in order. A `Refusal` from one fails the turn, with Retry."""

    authorize: list[Callable[[Conversation, Turn], Awaitable[None]]] = field(default_factory=list)
    """Before anything is done for a turn: the rights that it was queued with may have gone."""
    before_request: list[Callable[[str], Awaitable[None]]] = field(default_factory=list)
    """Given a conversation's id whenever its agent asks for something."""
    lapsed_granters: list[Callable[[str], Awaitable[set[str]]]] = field(default_factory=list)
    """For each request of a conversation's agent: the people whose grants do not count now."""
    visible_in: list[
        Callable[[Conversation, list[Conversation]], Awaitable[list[Conversation]]]
    ] = field(default_factory=list)
    """Narrows other conversations to those that may be named in this one's threads."""
    check_spare: list[Callable[[Conversation], Awaitable[None]]] = field(default_factory=list)
    """Before the first use of a worktree that was made in advance."""
    restore: list[Callable[[Conversation], Awaitable[None]]] = field(default_factory=list)
    """Brings back a released worktree, and marks it ready."""
    furnish: list[Callable[[Conversation], Awaitable[None]]] = field(default_factory=list)
    """Readies a new or restored worktree, before an agent starts in it."""
    admit: list[Callable[[Conversation, Turn], Awaitable[bool]]] = field(default_factory=list)
    """Before the agent is started. False, with a request opened, parks the turn unsent."""
    linked: list[Callable[[Conversation, "Link"], None]] = field(default_factory=list)
    """It has a process, perhaps a shared one. Observers added now go when its session does."""
    mcp_servers: list[Callable[[Conversation, "Link"], Awaitable[list[Json]]]] = field(
        default_factory=list
    )
    context: list[Callable[[Conversation, Turn, "Link"], Awaitable[list[Json]]]] = field(
        default_factory=list
    )
    """ACP content blocks that go before the prompt's text."""
    take_git: list[Callable[[Conversation], Awaitable[None]]] = field(default_factory=list)
    give_git: list[Callable[[Conversation], Awaitable[None]]] = field(default_factory=list)
    """These two run on either side of `git_access`."""
    strays: list[Callable[[Conversation], Awaitable[list[str]]]] = field(default_factory=list)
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
