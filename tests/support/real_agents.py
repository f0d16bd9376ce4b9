"""Real agents on the scripted model. They only ever run with loopback alone and a fake key."""

import os
import shutil

import pytest

from tests.support.model_server.offline import is_offline
from tests.support.model_server.profiles import PROFILES

REAL_AGENTS = tuple(PROFILES)
ALLOW = {"claude": "Yes", "codex": "Yes, proceed", "opencode": "Allow once", "gemini": "Allow"}
"""Each agent's own label for allowing once."""


def require(present, how_to_get_it):
    """Skip, saying what is missing. In CI nothing may be."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how_to_get_it)


def use_real_agent(daemon, name, model_url):
    """Put the agent on the daemon's PATH, as a user has it. Returns the config that it needs."""
    path = os.pathsep.join([os.environ.get("THREADHAND_TEST_AGENTS", ""), os.environ["PATH"]])
    profile = PROFILES[name]
    require(shutil.which(profile.command[0], path=path), f"No {name}: run `make agents`.")
    require(is_offline(), "Real agents need a network namespace with only loopback: `make test`.")
    daemon.env["PATH"] = path
    env = profile.prepare(daemon.home, model_url, path)
    return {"default_agent": name, "agents": {name: {"env": env}}}
