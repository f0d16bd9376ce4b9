"""The settings models, and reading them from a file, the environment and a secrets folder."""

from core.config.settings import Config

__all__ = ["Config"]
