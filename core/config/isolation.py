"""Where agents run."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from core.config.fields import AnyPath, CommandLine, Section, Strings

Level = Literal["host", "sandbox", "container"]
"""From the weakest to the strongest."""


class Paths(Section):
    read: list[AnyPath] = []
    """Further files and folders that can be read inside, each at its own path."""
    write: list[AnyPath] = []
    """Further files and folders that can be written inside. All conversations share them."""


class SandboxConfig(Paths):
    pass


class ContainerConfig(Paths):
    engine: CommandLine = ["podman"]
    """`podman` or `docker`, with any options that go before `run`."""
    images: Strings = []
    """The images that `image=` may name. The first is the default. None is ever pulled."""
    memory_mb: PositiveInt = 4096
    """The memory of each container."""
    cpus: PositiveFloat = 2
    """The processors of each container."""
    processes: PositiveInt = 2048
    """The processes and threads of each container."""
    network: str = Field(default="host", min_length=1)
    """The engine's network to join. Only on `host` is a server on `PORT` reached from outside."""
    run_options: Strings = []
    """Further options for `run`."""
