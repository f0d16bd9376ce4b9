"""A remote that does not answer holds up only the calls that wait for it."""

import psutil

from tests.support.chat import eventually
from tests.support.repos import add_remote


async def test_work_goes_on_while_a_push_hangs(platform, daemon):
    gate, entered = daemon.folder / "gate", daemon.folder / "entered"
    hook = add_remote(daemon.repo) / "hooks" / "pre-receive"
    hook.write_text(f"#!/bin/sh\necho $$ > {entered}\nuntil [ -e {gate} ]; do sleep 0.1; done\n")
    hook.chmod(0o755)
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked echo one > one; git add .; git commit -qm work]]")
    await thread.wait_for("1 file changed")
    try:
        await mina.reply(thread, "!push")
        hanging = psutil.Process(int(await eventually(lambda: pid_in(entered))))

        await mina.reply(thread, "[[unasked touch two three]]")
        await thread.wait_for("2 files changed")
        await mina.reply(thread, "!release")
        await thread.wait_for("A commit, sync or push is under way")

        await daemon.kill_and_restart()
        await eventually(lambda: not hanging.is_running() or hanging.status() == "zombie")
    finally:
        gate.touch()


def pid_in(file):
    return file.exists() and file.read_text().strip()
