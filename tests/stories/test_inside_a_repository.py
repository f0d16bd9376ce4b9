"""A configured path that is a folder inside a repository is not taken for a plain folder."""

import json
import tomllib

import pytest

from core.worktrees.enclosing import find_enclosing_repository
from tests.support.repos import make_repo

FILES = {"apps/web/page.txt": "old\n", ".gitignore": "ignored/\n"}


async def test_the_start_and_doctor_refuse_it_and_name_projects(platform, daemon):
    root = make_repo(daemon.folder / "mono", FILES)
    daemon.configure(repos={"shop": {"path": str(root / "apps/web")}})
    with pytest.raises(AssertionError, match="did not start"):
        await daemon.start()
    assert f'`path = "{root}"`' in daemon.log and "`projects`" in daemon.log

    code, said = await daemon.cli("doctor", "--json")
    [fault] = [each for each in json.loads(said) if each["verdict"] == "fault"]
    assert code == 1 and '`path = "apps/web"`' in fault["fix"]


async def test_init_makes_it_a_project_which_gets_a_worktree(platform, daemon):
    root = make_repo(daemon.folder / "mono", FILES)
    await daemon.cli("init", "--no-input", "--force", "--repo", root / "apps/web")
    daemon.config["repos"] = tomllib.loads(daemon.config_file.read_text())["repos"]
    await daemon.start()
    thread = await platform.person("mina").mention("[[write page.txt new]]")
    await thread.wait_for("apps/web/page.txt +1")
    assert (root / "apps/web/page.txt").read_text() == "old\n"


@pytest.mark.parametrize(
    ("folder", "is_inside"),
    [
        ("mono/apps", True),
        ("link", True),
        ("mono", False),
        ("mono/ignored", False),
        ("mono/untracked", False),
        ("mono/app*", False),
        ("mono/apps/nested", False),
        ("mono/apps/out", False),
    ],
)
async def test_only_a_folder_with_tracked_files_is_inside(tmp_path, folder, is_inside):
    root = make_repo(tmp_path / "mono", FILES)
    make_repo(root / "apps/nested")
    for plain in (root / "ignored", root / "untracked", root / "app*", tmp_path / "plain"):
        plain.mkdir()
        (plain / "notes.txt").touch()
    (root / "apps/web/.git").mkdir()  # As isolation leaves it.
    (tmp_path / "link").symlink_to(root / "apps/web")
    (root / "apps/out").symlink_to(tmp_path / "plain")
    assert await find_enclosing_repository(tmp_path / folder) == (root if is_inside else None)
