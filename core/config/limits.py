"""Sizes, waiting times and budgets."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from core.config.fields import Section


class LimitsConfig(Section):
    live_agents: PositiveInt = 8
    """Agents that may run at once. Further work queues."""
    spares: NonNegativeInt = 2
    """For how many pairs of repository and agent, the last used, a worktree is kept ready."""
    idle_seconds: PositiveFloat = 1800
    """How long an agent with nothing to do is kept."""
    waiting_seconds: PositiveFloat = 1800
    """How long an agent is kept while its request waits. The request itself stays."""
    request_seconds: PositiveFloat | None = None
    """How long a request waits before its turn is stopped. Left out, for ever."""
    quiet_seconds: PositiveFloat = 600
    """How long a turn may be silent before the thread is told."""
    start_seconds: PositiveFloat = 90
    """How long an agent may take to start or reload."""
    stop_seconds: PositiveFloat = 5
    """How long an agent has to obey Stop before its process is ended."""
    fetch_seconds: PositiveFloat = 5
    """How long a new conversation waits for `git fetch`."""
    worktree_idle_days: NonNegativeFloat = 14
    """How long a clean worktree may be idle before it is released. With 0 it never is."""
    setup_seconds: PositiveFloat = 1800
    """How long each `setup` command may run."""
    check_seconds: PositiveFloat = 1800
    """How long one of a repository's `checks` may run."""
    message_chars: PositiveInt = 200_000
    """The longest message."""
    attachment_mb: PositiveFloat = 20
    """The largest attached file."""
    protocol_line_mb: PositiveFloat = 32
    """The largest single message from an agent."""
    reply_mb: PositiveFloat = 16
    """The most text that an agent may send from the start of one turn to the next."""
    stored_mb: PositiveFloat = 128
    """The most that an agent's files and tool calls may add to the store in that time."""
    install_mb: PositiveFloat = 2000
    """The largest agent to install, as a download and unpacked."""
    install_seconds: PositiveFloat = 900
    """How long installing an agent may take."""
    agent_hops: PositiveInt = 20
    """Messages and starts between agents that may follow from one prompt of a person."""
    queue: PositiveInt = 50
    """Messages that may wait in one conversation."""
    conversations_per_minute: PositiveInt = 60
    """New conversations that one person may start in a minute."""
    conversation_budget: PositiveFloat | None = None
    """Reported cost at which a conversation pauses for a decision."""
    daily_budget: PositiveFloat | None = None
    """Reported cost, for one person in a day, at which their turns pause for an admin."""
