"""Nothing that is found by its name or number can take another's place."""

import runpy
import shutil
from contextlib import closing
from importlib.resources import files
from sqlite3 import connect

import pytest

import adapters.web.pages.inbox
import bot.features.teamwork.asking_tools
from adapters.web.console import all_routes
from bot.features.teamwork import agent_tools
from bot.features.wiring import FEATURES
from bot.framework.feature import Command, Feature, Handler
from bot.framework.registry import Registry
from core.names import RepeatedName
from core.store import migrate


@pytest.mark.parametrize(
    ("feature", "said"),
    [
        (Feature(commands=(Command("Help", print),)), "commands are both `help`"),
        (Feature(handlers=(Handler("choose", print),)), "handlers are both `choose`"),
        (Feature(cards={"twice": print}), "cards are both `twice`"),
        (Feature(controls={"mcp_call": print}), "controls are both `mcp_call`"),
    ],
)
def test_two_features_cannot_share_a_name(feature, said):
    with pytest.raises(RepeatedName, match=said):
        Registry([*FEATURES, Feature(cards={"twice": print}), feature])


def test_two_tools_cannot_share_a_name(monkeypatch):
    monkeypatch.setattr(
        bot.features.teamwork.asking_tools, "TOOLS", bot.features.teamwork.asking_tools.TOOLS * 2
    )
    with pytest.raises(RepeatedName, match="tools are both `ask_person`"):
        runpy.run_path(agent_tools.__file__)


def test_two_pages_cannot_share_a_path(monkeypatch):
    page = adapters.web.pages.inbox
    monkeypatch.setattr(page, "routes", [*page.routes, *page.routes])
    with pytest.raises(RepeatedName, match="routes are both `GET /inbox`"):
        all_routes()


def test_two_migrations_cannot_share_a_number(monkeypatch, tmp_path):
    shutil.copytree(files("core.store") / "migrations", tmp_path / "migrations")
    (tmp_path / "migrations/2_other.sql").write_text("CREATE TABLE other (id)")
    monkeypatch.setattr(migrate, "files", lambda package: tmp_path)
    with closing(connect(":memory:")) as db:
        with pytest.raises(RepeatedName, match=r"migrations are both `2`.*2_other\.sql"):
            migrate.migrate(db)
        assert not db.execute("SELECT * FROM sqlite_master").fetchall()
