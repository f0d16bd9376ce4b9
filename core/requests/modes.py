"""Which of an agent's modes and own commands a person may choose."""

from core.access.people import Person, Role, require_role
from core.agents.catalog import Agent
from core.config import Config

_NARROW_MODES = ("plan", "ask", "read-only")
_SETTINGS = ("config", "extensions", "hooks", "permissions", "plugin", "remote-control")
"""These commands change what the agent runs, or who can drive it, and raise no request."""


def is_wide_mode(agent: Agent, mode: str) -> bool:
    """A mode that is not known to keep asking is taken for a wider one."""
    narrow = (*_NARROW_MODES, agent.profile.asking_mode or "default")
    return mode.casefold() not in (each.casefold() for each in narrow)


def mode_meant(agent: Agent, typed: str) -> str:
    """Whatever an agent calls its asking mode, people call it the default."""
    return agent.profile.asking_mode or typed if typed.casefold() == "default" else typed


def needs_admin(config: Config, agent: Agent, mode: str) -> bool:
    """Members may choose a mode in which a person decides, and the one that the config sets."""
    configured = config.agents[agent.name].mode if agent.name in config.agents else None
    return is_wide_mode(agent, mode) and mode.casefold() != (configured or "").casefold()


def check_mode(config: Config, person: Person, agent: Agent, mode: str) -> None:
    if needs_admin(config, agent, mode):
        require_role(person, Role.ADMIN, f"The mode `{mode}`, in which the agent may not ask,")


def check_agent_command(person: Person, text: str) -> None:
    """`text` is as the agent gets it, such as `/mcp add docs`."""
    name, *rest = text.removeprefix("/").split()
    if name in _SETTINGS or (name == "mcp" and rest):
        require_role(person, Role.ADMIN, f"`!/{name}`, which changes the agent itself,")
