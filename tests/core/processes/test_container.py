import json
import subprocess

import pytest

from core.errors import Refusal
from core.processes.choosing import choose_isolation
from core.processes.descendants import take_census
from tests.support.chat import eventually
from tests.support.containers import IMAGE, container_config, containers, engine


async def test_limits_apply_keys_stay_off_the_command_line_and_ending_removes_it(site):
    shared = site.folder / 'odd, "name"'
    site.put({shared / "data/store": "SECRET", shared / "guide.txt": "guide"})
    settings = container_config() | {"memory_mb": 256, "cpus": 0.5, "read": [str(shared)]}
    site.configure(data_dir=str(shared / "data"), container=settings)
    site.move(isolation="container", image=IMAGE, port=20001)
    script = f"cd '{shared}'; echo $KEY $PORT $(cat guide.txt data/store 2>/dev/null); sleep 1000"
    env = {"HOME": str(site.home), "KEY": "a-fake-key"}
    process = await site.start("/elsewhere/sh", "-c", script, env=env)

    assert await process.stdout.readline() == b"a-fake-key 20001 guide\n"
    described = subprocess.check_output([*engine(), "inspect", *containers()])
    (container,) = json.loads(described)
    assert container["HostConfig"]["Memory"] == 256 * 2**20
    assert container["HostConfig"]["NanoCpus"] == 500_000_000
    assert "a-fake-key" not in " ".join(container["Config"]["CreateCommand"])
    await eventually(lambda: "sleep" in [p.name() for p in process.family(take_census())])
    await process.end()
    assert await process.wait() == -9
    assert not containers()

    with pytest.raises(Refusal, match=r"has no `absent-agent`.*`image=`.*`sandbox`"):
        await site.start("absent-agent")


async def test_chat_can_only_ask_for_stronger_isolation_and_for_listed_images(site):
    images = [IMAGE, "localhost/absent"]
    site.configure(isolation="sandbox", container=container_config() | {"images": images})
    assert await choose_isolation(site.config, None, None) == ("sandbox", None)
    assert await choose_isolation(site.config, "Container", None) == ("container", IMAGE)
    assert await choose_isolation(site.config, None, IMAGE.upper()) == ("container", IMAGE)
    for level, image, reason in [
        ("host", None, "weaker than `sandbox`.*`sandbox`, `container`"),
        ("jail", None, "not a level"),
        ("sandbox", IMAGE, "needs `isolation=container`"),
        (None, "--privileged", f"not one of the allowed images.*{IMAGE}"),
        (None, "localhost/absent", "has no image `localhost/absent`.*`sandbox`"),
    ]:
        with pytest.raises(Refusal, match=reason):
            await choose_isolation(site.config, level, image)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, "lists none.*`container.images`"),
        ({"images": ["one"], "engine": "absent-engine"}, "`absent-engine` is not on.*`sandbox`"),
        ({"images": ["one"], "engine": "false"}, "does not answer.*`sandbox`"),
    ],
)
async def test_with_no_engine_or_image_nothing_runs(site, settings, reason):
    site.configure(container=settings)
    site.move(isolation="container")
    with pytest.raises(Refusal, match=reason):
        await site.shell("touch ran")
    assert not (site.work / "ran").exists()
