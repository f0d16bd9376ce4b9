"""The repositories that conversations may work in."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from core.config.fields import ChannelKey, Folder, Name, Section, Strings, Who
from core.config.rules import Rule, check_path_patterns


class McpServer(Section):
    command: Strings = []
    """A program that speaks MCP on its standard input and output, with its arguments."""
    env: dict[str, str] = {}
    """Variables for that program."""
    url: str | None = None
    """A remote server, in place of `command`."""
    headers: dict[str, str] = {}
    """Sent to `url`."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("An MCP server is a program or an address. Give `command` or `url`")
        return self


class Workplace(Section):
    tasks: dict[Name, str] = {}
    """Shell commands that `!run NAME` runs."""
    mcp_servers: dict[Name, McpServer] = {}
    """MCP servers that agents get here."""
    instructions: str = ""
    """Given to the agent before the first task."""


class ProjectConfig(Workplace):
    path: Path
    """The project's folder, from the repository's root."""

    @field_validator("path")
    @classmethod
    def _stays_inside(cls, path: Path) -> Path:
        if path.is_absolute() or ".." in path.parts or str(path).startswith("~"):
            raise ValueError(f'{path} is not inside the repository. Write it like "apps/web"')
        return path


class RepoConfig(Workplace):
    path: Folder
    """The main checkout, or a plain folder."""
    base: str | None = None
    """The branch that new work starts from. Left out, the checked-out one."""
    channels: list[ChannelKey] = []
    """Channels whose tasks go to this repository."""
    setup: Strings = []
    """Shell commands that run in each new worktree."""
    copy_files: Strings = Field(default=[], alias="copy")
    """Patterns of ignored files to copy into each new worktree."""
    checks: Strings = []
    """Task names or shell commands that run after a turn that changed files."""
    rules: list[Rule] = []
    """What agents may do without asking, or not at all."""
    unguarded: Strings = []
    """Patterns of files that are named like files of keys, but may be shown and committed."""
    approvers: list[Who] = []
    """Who may answer requests here, besides the owner and admins."""
    projects: dict[Name, ProjectConfig] = {}
    """Folders of a monorepo with settings of their own."""
    allow_worktree_off: bool = False
    """Whether members may use `worktree=off`."""

    @field_validator("unguarded")
    @classmethod
    def _are_patterns(cls, patterns: list[str]) -> list[str]:
        return check_path_patterns(patterns)
