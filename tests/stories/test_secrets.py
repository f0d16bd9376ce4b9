"""Secrets stay out of threads, logs and the terminal, and ordinary words stay in."""

from tests.support.chat import eventually, everywhere
from tests.support.repos import commit_files, git

KEY = "made0up0key012345"


@everywhere
async def test_a_copied_file_has_its_secrets_masked_and_its_settings_left(platform, daemon):
    commit_files(daemon.repo, {".gitignore": ".env*\n"})
    settings = "APP_NAME=Checkout\nDB_NAME=customers\nAPP_URL=http://localhost:3000\n"
    (daemon.repo / ".env").write_text(f"{settings}DB=mysql://app:swordfish@db\nOTHER={KEY}\n")
    (daemon.repo / ".env.local").write_text("DB_PASS=barracuda\r\n", "utf-16")
    await daemon.start(repos={"shop": {"copy": [".env*"]}})
    mina = platform.person("mina")
    printing = "cat .env; iconv -f utf-16 .env.local > ~/plain; cat ~/plain"
    thread = await mina.mention(f"[[unasked echo 1 > a.txt; {printing}]]")
    await thread.wait_for("1 file changed")
    await mina.reply(thread, "!commit Fix the Checkout page for new customers")
    await thread.wait_for("Committed")

    shown = await thread.text()
    assert "APP_NAME=Checkout" in shown and "DB_PASS=[hidden]" in shown
    assert "swordfish" not in shown and KEY not in shown
    subject = git(await daemon.worktree_of(thread), "log", "-1", "--format=%s")
    assert subject == "Fix the Checkout page for new customers"


async def test_an_agents_variables_are_masked_wherever_they_come_out(platform, daemon):
    env = {"DB_PASS": "swordfish", "SECRET_KEY_BASE": "barracuda"}
    failing = {"command": ["sh", "-c", "echo cannot use $DB_PASS >&2"], "env": env}
    await daemon.start(agents={"scripted": {"env": env}, "failing": failing})
    mina = platform.person("mina")
    thread = await mina.mention("[[unasked env]] [[run echo swordfish barracuda]]")
    await mina.click(await thread.wait_for("echo [hidden] [hidden]", "Allow once"), "Allow once")
    await thread.wait_for("Done")
    await mina.reply(thread, "!export protocol")
    protocol = await thread.wait_for_file(f"protocol-{await daemon.id_of(thread)}.jsonl")

    commands = [["audit"], ["doctor"], ["task", "--wait", "--agent", "failing", "hello"]]
    printed = [str(await daemon.cli(*command)) for command in commands]
    for text in (await thread.text(), protocol.decode(), *printed):
        assert "[hidden]" in text and "swordfish" not in text and "barracuda" not in text


async def test_a_token_in_a_failing_setup_command_is_not_posted_or_logged(platform, daemon):
    setup = f"DEPLOY_TOKEN=swordfish sh -c 'echo $DEPLOY_TOKEN; exit 1' {KEY}{KEY}"
    await daemon.start(repos={"shop": {"setup": setup}}, limits={"spares": 1})
    thread = await platform.person("mina").mention("hello")
    await thread.wait_for("exit code 1")
    await eventually(lambda: "No spare for shop" in daemon.log)
    for text in (await thread.text(), daemon.log):
        assert "DEPLOY_TOKEN=[hidden]" in text and "swordfish" not in text and "made0" not in text
