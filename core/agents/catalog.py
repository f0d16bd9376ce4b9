"""The agents that can be started: those in the config, those on the PATH, and the demo."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.agents.profiles import PROFILES, Profile
from core.config import Config
from core.config.agents import AgentConfig
from core.errors import Refusal
from core.processes.launch import Launch, Workspace, environment

DEMO = "demo"
# -I keeps the worktree, which may have a `core` or an `acp` of its own, off the import path.
_DEMO = Profile("Demo (scripted)", (sys.executable, "-I", str(Path(__file__).with_name("demo.py"))))


@dataclass(frozen=True)
class Agent:
    name: str
    profile: Profile
    command: tuple[str, ...]
    settings: AgentConfig

    @property
    def label(self) -> str:
        return self.profile.label

    @property
    def meta(self) -> dict[str, Any]:
        return _merged(self.settings.meta, dict(self.profile.asking_meta))


class Catalog:
    def __init__(self, config: Config) -> None:
        self._config = config

    def names(self) -> list[str]:
        found = [name for name, profile in PROFILES.items() if shutil.which(profile.command[0])]
        return list(dict.fromkeys([*self._config.agents, *found, DEMO]))

    def default_name(self) -> str:
        return self._config.default_agent or self.names()[0]

    def get(self, name: str) -> Agent:
        known = [*self._config.agents, *PROFILES, DEMO]
        name = next((each for each in known if each.casefold() == name.casefold()), name)
        settings = self._config.agents.get(name) or AgentConfig()
        profile = self.profile_of(name)
        command = tuple(settings.command or profile.command)
        if not settings.command and not (command and shutil.which(command[0])):
            missing = f": `{command[0]}` is not on the daemon's PATH" if command else ""
            raise Refusal(
                f"There is no agent `{name}` here{missing}.",
                fix=f"Choose one of {', '.join(f'`{each}`' for each in self.names())}, or have an"
                f" admin install it or set `agents.{name}.command`.",
            )
        return Agent(name, profile, command, settings)

    def profile_of(self, name: str) -> Profile:
        """By the program that the command names; else, as behind a wrapper, by the name."""
        settings = self._config.agents.get(name)
        programs = {Path(word).name for word in settings.command or ()} if settings else set()
        by_program = (profile for profile in PROFILES.values() if profile.command[0] in programs)
        return next(by_program, PROFILES.get(name) or (_DEMO if name == DEMO else Profile(name)))

    def launch(self, agent: Agent, workspace: Workspace) -> Launch:
        passed = agent.settings.pass_env
        env = environment(self._config, agent.profile.variables if passed is None else passed)
        env |= {**agent.settings.env, **agent.profile.asking_env}
        return Launch(agent.label, agent.command, env, workspace, agent.profile.state, kind="agent")


def _merged(base: dict[str, Any], winner: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in winner if isinstance(base.get(key), dict))
    return base | winner | {k: _merged(base[k], winner[k]) for k in both if type(winner[k]) is dict}
