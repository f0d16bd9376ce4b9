"""Where agents run."""

from typing import Literal

from core.config.fields import Section

Level = Literal["host", "sandbox", "container"]


class SandboxConfig(Section):
    pass


class ContainerConfig(Section):
    pass
