"""Which of an agent's modes a person may choose."""

from core.access.people import Person, Role, require_role
from core.agents.catalog import Agent
from core.config import Config


def check_mode(config: Config, person: Person, agent: Agent, mode: str) -> None:
    if mode not in ("plan", agent.profile.asking_mode or "default"):
        require_role(person, Role.ADMIN, f"The mode `{mode}`")
