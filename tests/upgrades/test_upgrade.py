"""What people left with an earlier release works whole with today's code."""

import pytest

from tests.support.daemon import ROOT
from tests.support.repos import commit_files
from tests.upgrades.releases import RELEASES, check_out
from tests.upgrades.scenes import SCENES


@pytest.mark.timeout(600)
@pytest.mark.parametrize("data_format", RELEASES)
@pytest.mark.parametrize(
    ("platform", "isolation", "ending"),
    [("slack", "sandbox", "stop"), ("discord", "sandbox", "kill"), ("web", "host", "stop")],
    indirect=["platform"],
)
async def test_an_old_data_folder_works_whole(platform, daemon, data_format, isolation, ending):
    commit_files(daemon.repo, {".gitignore": "*.log\n"})
    daemon.env["PYTHONPATH"] = str(check_out(RELEASES[data_format], daemon.folder / "release"))
    await daemon.start(isolation=isolation, agents={"scripted": {"state": [".scripted"]}})
    scenes = [scene(platform, daemon) for scene in SCENES]
    for scene in scenes:
        await anext(scene)
    await getattr(daemon, ending)()

    daemon.env["PYTHONPATH"] = str(ROOT)
    await daemon.start()
    for scene in scenes:
        await anext(scene, None)

    await daemon.stop()
    assert daemon.query("PRAGMA integrity_check") == [("ok",)]
    assert not daemon.query("PRAGMA foreign_key_check")
