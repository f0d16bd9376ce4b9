"""Where people meet the bot, and who they are."""

from typing import Self

from pydantic import Field, model_validator

from core.config.fields import AccountKey, ChannelKey, Section, TimeZone, Token, Url, Who


class SlackConfig(Section):
    bot_token: Token | None = None
    """The bot token (`xoxb-`). Slack is on when both tokens are set."""
    app_token: Token | None = None
    """The app-level token (`xapp-`), with the scope `connections:write`."""
    api_url: Url = "https://slack.com/api/"
    """For GovSlack, proxies and tests."""

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.bot_token) != bool(self.app_token):
            missing = "app_token" if self.bot_token else "bot_token"
            raise ValueError(f"Slack needs both tokens. Add slack.{missing}")
        return self


class DiscordConfig(Section):
    token: Token | None = None
    """The bot token. Discord is on when it is set."""
    api_url: Url = "https://discord.com/api/v10"
    """For proxies and tests."""
    gateway_url: Url = "wss://gateway.discord.gg/"
    """For proxies and tests."""


class WebConfig(Section):
    enabled: bool = True
    """Whether to serve the console."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8377, ge=0, le=65535)
    """0 takes any free port. Left out, a free one is taken when 8377 is in use."""
    public_url: Url | None = None
    """The address people open, when a proxy stands in front."""
    metrics_token: Token | None = None
    """Turns `/metrics` on. A scraper sends it as a bearer token, and it opens nothing else."""

    @model_validator(mode="after")
    def _hard_to_guess(self) -> Self:
        if self.metrics_token and len(self.metrics_token) < 16:
            raise ValueError("metrics_token is easy to guess. Use 16 characters or more")
        return self


class AccessConfig(Section):
    admins: list[Who] = []
    """Who may do everything: users, Slack user groups, Discord roles or `people` names."""
    members: list[Who] = []
    """Who may start conversations and talk in them."""
    shared_channels: list[ChannelKey] = []
    """Channels with members from outside the organisation where the bot may work anyway."""


class PersonConfig(Section):
    accounts: list[AccountKey] = []
    """The accounts that are this one person."""
    timezone: TimeZone | None = None
    """For their digest, quiet hours, schedules, board and daily budget."""
    git_name: str | None = None
    """The name that commits credit."""
    git_email: str | None = None
    """The address that commits credit."""
