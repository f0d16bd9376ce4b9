"""Whether this machine can run the sandbox. Where it cannot, stories run under `host`."""

import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor

from core.config import Config
from core.errors import Refusal
from core.processes.sandbox import Sandbox
from tests.support.real_agents import require


@functools.cache
def why_no_sandbox():
    """The product's own reason, or None where the sandbox runs."""
    # The caller may be inside a running loop.
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(asyncio.run, Sandbox(Config()).check(None)).result()
        except Refusal as refusal:
            return str(refusal)
    return None


def require_sandbox():
    """For a test that is about the sandbox."""
    require(not why_no_sandbox(), why_no_sandbox())
