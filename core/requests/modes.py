"""Which of an agent's modes a person may choose."""

from core.access.people import Person, Role, require_role
from core.agents.catalog import Agent
from core.config import Config

_NARROW_MODES = ("plan", "ask", "read-only")


def is_wide_mode(agent: Agent, mode: str) -> bool:
    """A mode that is not known to keep asking is taken for a wider one."""
    narrow = (*_NARROW_MODES, agent.profile.asking_mode or "default")
    return mode.casefold() not in (each.casefold() for each in narrow)


def mode_meant(agent: Agent, typed: str) -> str:
    """Whatever an agent calls its asking mode, people call it the default."""
    return agent.profile.asking_mode or typed if typed.casefold() == "default" else typed


def check_mode(config: Config, person: Person, agent: Agent, mode: str) -> None:
    """Members may choose a mode in which a person decides, and the one that the config sets."""
    configured = config.agents[agent.name].mode if agent.name in config.agents else None
    if is_wide_mode(agent, mode) and mode.casefold() != (configured or "").casefold():
        require_role(person, Role.ADMIN, f"The mode `{mode}`, in which the agent may not ask,")
