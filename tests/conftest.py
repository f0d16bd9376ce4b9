import importlib
import os

import pytest
from aiohttp.test_utils import TestServer
from hypothesis import HealthCheck, settings

from tests.support.daemon import Daemon
from tests.support.isolated import Site
from tests.support.model_server import create_app
from tests.support.sandbox import why_no_sandbox
from tests.support.turn_loop import TurnLoop

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    reason = why_no_sandbox()  # Asked now, before any test changes the PATH.
    if reason and os.environ.get("CI"):
        raise pytest.UsageError(f"CI has to test the sandbox. {reason}")


def pytest_terminal_summary(terminalreporter):
    if reason := why_no_sandbox():
        terminalreporter.section("The sandbox was not tested", yellow=True)
        terminalreporter.line(reason)
        terminalreporter.line("Stories ran under `host`, and tests of the sandbox were skipped.")


@pytest.fixture
async def platform(request):
    """Slack, unless the test is marked with `tests.support.chat.everywhere` or `in_chat`."""
    name = getattr(request, "param", "slack")
    driver = importlib.import_module(f"tests.support.{name}.driver").Driver()
    await driver.start()
    yield driver
    await driver.close()


@pytest.fixture
async def daemon(tmp_path, platform):
    """Not yet started: `await daemon.start(**config)`. A traceback in its log fails the test."""
    daemon = Daemon(tmp_path, platform)
    yield daemon
    await daemon.stop()
    print(daemon.log)
    assert "Traceback" not in daemon.log


@pytest.fixture
async def loop(tmp_path, monkeypatch, caplog):
    """Not yet started: `await loop.start(hooks, **config)`. A logged traceback fails the test."""
    loop = TurnLoop(tmp_path, monkeypatch)
    yield loop
    await loop.close()
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
async def site(tmp_path, monkeypatch):
    site = Site(tmp_path, monkeypatch)
    yield site
    await site.supervisor.end_all()


@pytest.fixture
async def model_url():
    async with TestServer(create_app()) as server:
        yield str(server.make_url("")).rstrip("/")
