"""Where agents run."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from core.config.fields import AnyPath, CommandLine, Section, Strings

Level = Literal["host", "sandbox", "container"]
"""From the weakest to the strongest."""


def _not_everything(path: Path) -> Path:
    if path in (Path("/"), Path.home().resolve()):
        raise ValueError(f"{path} holds what isolation is there to hide. Name folders within it")
    return path


ShownPath = Annotated[AnyPath, AfterValidator(_not_everything)]


class Paths(Section):
    read: list[ShownPath] = []
    """Further files and folders that can be read inside, each at its own path."""
    write: list[ShownPath] = []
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
