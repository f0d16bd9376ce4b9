"""Services that issues are read from and pull requests are sent to."""

from pydantic import PositiveFloat

from core.config.fields import Section, Token, Url


class GitHubConfig(Section):
    token: Token | None = None
    """For issue links and pull requests."""
    api_url: Url = "https://api.github.com"
    """For GitHub Enterprise Server, `https://HOST/api/v3`."""
    host: str = "github.com"
    """The host in links and remotes that this token is for."""
    poll_seconds: PositiveFloat = 60
    """How often open pull requests are looked at."""


class LinearConfig(Section):
    token: Token | None = None
    """An API key, for issue links."""
    api_url: Url = "https://api.linear.app/graphql"
    """For proxies and tests."""


class SentryConfig(Section):
    token: Token | None = None
    """An auth token with `event:read`, for issue links."""
    api_url: Url = "https://sentry.io/api/0"
    """For a self-hosted Sentry."""
