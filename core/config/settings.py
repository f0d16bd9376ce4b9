"""The whole config."""

from pathlib import Path

import platformdirs
from pydantic import Field, PrivateAttr, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.config.agents import AgentConfig, NamingConfig
from core.config.digest import DigestConfig
from core.config.fields import AnyPath, Name
from core.config.isolation import ContainerConfig, Level, SandboxConfig
from core.config.limits import LimitsConfig
from core.config.log import LogConfig
from core.config.platforms import AccessConfig, DiscordConfig, PersonConfig, SlackConfig, WebConfig
from core.config.repos import RepoConfig
from core.config.services import GitHubConfig, LinearConfig, SentryConfig


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="THREADHAND_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        use_attribute_docstrings=True,
    )

    data_dir: AnyPath = Field(default_factory=lambda: platformdirs.user_data_path("threadhand"))
    """The store and logs. Left out, the platform's data folder."""
    worktree_root: AnyPath = Path("~/.worktrees")
    """Where worktrees are made."""
    default_agent: Name | None = None
    """Left out, the first agent that is found."""
    isolation: Level | None = None
    """Left out, `sandbox` with a chat platform on, and otherwise `host`."""
    slack: SlackConfig = SlackConfig()
    discord: DiscordConfig = DiscordConfig()
    web: WebConfig = WebConfig()
    access: AccessConfig = AccessConfig()
    people: dict[Name, PersonConfig] = {}
    repos: dict[Name, RepoConfig] = {}
    agents: dict[Name, AgentConfig] = {}
    naming: NamingConfig = NamingConfig()
    sandbox: SandboxConfig = SandboxConfig()
    container: ContainerConfig = ContainerConfig()
    limits: LimitsConfig = LimitsConfig()
    log: LogConfig = LogConfig()
    digest: DigestConfig = DigestConfig()
    github: GitHubConfig = GitHubConfig()
    linear: LinearConfig = LinearConfig()
    sentry: SentryConfig = SentryConfig()

    _sources: tuple[Path, ...] = PrivateAttr(default=())

    @property
    def sources(self) -> tuple[Path, ...]:
        """The file and the secrets folder that this was read from, where they exist."""
        return self._sources

    @property
    def chat_tokens(self) -> list[str]:
        return _revealed(self.slack.bot_token, self.slack.app_token, self.discord.token)

    @property
    def chat_is_on(self) -> bool:
        return bool(self.chat_tokens)

    @property
    def default_isolation(self) -> Level:
        return self.isolation or ("sandbox" if self.chat_is_on else "host")

    @property
    def secrets(self) -> list[str]:
        """The bot's own tokens, which no agent and no thread may see."""
        services = (self.github.token, self.linear.token, self.sentry.token)
        return self.chat_tokens + _revealed(*services, self.web.metrics_token)


def _revealed(*tokens: SecretStr | None) -> list[str]:
    return [token.get_secret_value() for token in tokens if token]
