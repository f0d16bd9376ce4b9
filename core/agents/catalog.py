"""The agents that can be started: in the config, installed, on the PATH, and the demo."""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from core.agents.installed import Install, InstalledAgents
from core.agents.login import LoginShell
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
    install: Install | None = None

    @property
    def label(self) -> str:
        return self.profile.label

    @property
    def meta(self) -> dict[str, Any]:
        return _merged(self.settings.meta, dict(self.profile.asking_meta))


@dataclass(frozen=True)
class Fault:
    text: str
    signed_out: bool = False


class Catalog:
    def __init__(self, config: Config) -> None:
        self.installed = InstalledAgents(config.data_dir)
        self.login = LoginShell()
        self.faults: dict[str, Fault] = {}
        """Why an agent last failed to start or to work, until it has done so again."""
        self._config = config

    def fault_of(self, name: str) -> Fault:
        """One with no text if the agent has none."""
        return self.faults.get(name, Fault(""))

    def present(self) -> list[str]:
        """The names of all agents on this machine, including the disabled ones."""
        installed = [name for name, kept in self.installed.agents.items() if kept.install]
        found = filter(self.is_on_path, PROFILES)
        return list(dict.fromkeys([*self._config.agents, *installed, *found, DEMO]))

    @staticmethod
    def is_on_path(name: str) -> bool:
        return name in PROFILES and bool(shutil.which(PROFILES[name].command[0]))

    def names(self) -> list[str]:
        return [name for name in self.present() if not self.installed.get(name).disabled]

    def default_name(self) -> str:
        return self._config.default_agent or next(iter(self.names()), DEMO)

    def name_of(self, typed: str) -> str:
        """An agent's name, from any spelling of it or from its id in the public registry."""
        wanted = typed.casefold()
        known = [*self._config.agents, *self.installed.agents, *PROFILES, DEMO]
        spelled = (name for name in known if name.casefold() == wanted)
        listed = (name for name, profile in PROFILES.items() if profile.registry_id == wanted != "")
        return typed if typed in known else next(spelled, None) or next(listed, typed)

    def get(self, name: str) -> Agent:
        agent = self.find(name)
        if self.installed.get(agent.name).disabled:
            raise Refusal(
                f"The agent `{agent.name}` is turned off.",
                fix=f"Choose another, or have an admin send `!agents enable {agent.name}`.",
            )
        return agent

    def find(self, name: str, install: Install | None = None) -> Agent:
        """The agent of that name, even if disabled. `install` stands in for the version in use."""
        name = self.name_of(name)
        settings = self.settings_of(name)
        install = None if settings.command else install or self.installed.get(name).install
        profile = self.profile_of(name, install)
        if install:
            program = self.installed.installs / install.folder / install.program
            return Agent(name, profile, (str(program), *install.args), settings, install)
        command = tuple(settings.command or profile.command)
        if not settings.command and not (command and shutil.which(command[0])):
            missing = f": `{command[0]}` is not on the daemon's PATH" if command else ""
            others = ", ".join(f"`{each}`" for each in self.names() if each != name)
            raise Refusal(
                f"There is no agent `{name}` here{missing}.",
                fix=f"Choose one of {others}, or have an admin send `!agents install {name}`"
                f" or set `agents.{name}.command`.",
            )
        return Agent(name, profile, command, settings)

    def settings_of(self, name: str) -> AgentConfig:
        """The agent's settings in the config, overridden by those applied from chat."""
        applied = {k: v for k, v in vars(self.installed.get(name).applied).items() if v is not None}
        return (self._config.agents.get(name) or AgentConfig()).model_copy(update=applied)

    def profile_of(self, name: str, install: Install | None = None) -> Profile:
        """The profile of the program that the agent runs, or (behind a wrapper) of its name."""
        settings = self._config.agents.get(name)
        command = (settings and settings.command) or []
        install = None if command else install or self.installed.get(name).install
        programs = {Path(word).name for word in ([install.program] if install else command)}
        by_program = (p for p in PROFILES.values() if programs & {p.command[0], *p.other_programs})
        known = next(by_program, PROFILES.get(name) or (_DEMO if name == DEMO else None))
        profile = known or Profile(install.label if install else name)
        return replace(profile, site=install.site) if install and not profile.site else profile

    def launch(self, agent: Agent, workspace: Workspace) -> Launch:
        """How to start the agent in this workspace. It may block on reading files."""
        passed, install = agent.settings.pass_env, agent.install
        patterns = agent.profile.variables if passed is None else passed
        env = environment(self._config, patterns, self.login.variables)
        env |= {**(install.env if install else {}), **agent.settings.env}
        if make_asking_env := agent.profile.make_asking_env:
            env |= make_asking_env(env, workspace)
        return Launch(
            agent.label,
            agent.command,
            env | dict(agent.profile.asking_env),
            workspace,
            (*agent.profile.state, *agent.settings.state),
            sign_in=agent.profile.sign_in,
            readable=(self.installed.installs / install.folder,) if install else (),
            kind="agent",
        )


def _merged(base: dict[str, Any], winner: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in winner if isinstance(base.get(key), dict))
    return base | winner | {k: _merged(base[k], winner[k]) for k in both if type(winner[k]) is dict}
