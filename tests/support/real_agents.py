"""Real agents on the scripted model. They only ever run with loopback alone and a fake key."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.model_server.offline import is_offline
from tests.support.model_server.profiles import PROFILES

REAL_AGENTS = tuple(PROFILES)
OPENCODES = ("opencode", "opencode2")
ALLOW = {"claude": "Yes", "codex": "Yes, proceed", "gemini": "Allow"}
ALLOW |= dict.fromkeys(OPENCODES, "Allow once")
"""Each agent's own label for allowing once."""


def require(present, how_to_get_it):
    """Skip, saying what is missing. In CI nothing may be."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how_to_get_it)


def use_real_agent(daemon, name, model_url):
    """Put the agent on the daemon's PATH, as a user has it. Returns the config that it needs."""
    folder = os.environ.get("THREADHAND_TEST_AGENTS", "")
    if name == "opencode2" and folder:  # Its program has the name of version 1's.
        folder = str(Path(folder, "../../../opencode2/node_modules/.bin").resolve())
    path = os.pathsep.join([folder, os.environ["PATH"]])
    profile = PROFILES[name]
    program = name if name == "opencode2" else profile.command[0]
    require(shutil.which(program, path=path), f"No {name}: run `make agents`.")
    require(is_offline(), "Real agents need a network namespace with only loopback: `make test`.")
    daemon.env["PATH"] = path
    env = profile.prepare(daemon.home, model_url, path)
    known_as = name.removesuffix("2")
    return {"default_agent": known_as, "agents": {known_as: {"env": env}}}
