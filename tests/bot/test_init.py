import asyncio
import re
import sys
import tomllib

from tests.support.chat import in_chat
from tests.support.repos import make_repo


async def run_init(daemon, platform, *args):
    addresses = {
        f"THREADHAND_{platform.name}__{key}".upper(): value
        for key, value in platform.config()[platform.name].items()
        if key.endswith("url")
    }
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "init", *args),
        env=daemon.env | addresses,
        cwd=daemon.repo,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,  # Or a hidden prompt would read the terminal.
    )


@in_chat
async def test_from_nothing_to_a_config_with_an_admin(platform, daemon):
    make_repo(daemon.home / "code/my blog")
    tokens = {k: v for k, v in platform.config()[platform.name].items() if k.endswith("token")}
    typed = {
        "slack": "y\nxapp-mixed-up\nxoxb-wrong\n{app_token}\ny\n“{bot_token}”\nn\n",
        "discord": "n\ny\nwrong\ny\n {token} \n",
    }[platform.name].format(**tokens)
    init = await run_init(daemon, platform, "--agent", "claude")
    init.stdin.write(f"nowhere\n1, 2\n{typed}".encode())
    said = (await init.stdout.readuntil(b"Waiting.")).decode()
    assert "is not a folder" in said and "refused" in said
    assert "manifest_json=" in said or "oauth2/authorize" in said

    await platform.person("eve").direct_message("let me in")
    ada = platform.person("ada")
    welcome = await ada.direct_message(re.search(r"this code: (\d+)", said)[1])
    await welcome.wait_for("You are this bot's admin")
    said += (await init.communicate())[0].decode()

    file = daemon.home / ".config/threadhand/config.toml"
    written = tomllib.loads(file.read_text())
    assert (init.returncode, file.stat().st_mode & 0o777) == (0, 0o600)
    assert (written[platform.name], written["access"]["admins"]) == (tokens, [ada.key])
    assert list(written["repos"]) == ["shop", "my-blog"]
    assert not [token for token in tokens.values() if token in said]


async def test_flags_ask_nothing_and_replace_nothing_unasked(platform, daemon):
    file, slack = daemon.folder / "new/config.toml", platform.config()["slack"]
    flags = ["--no-input", "--config", file, "--slack-bot-token", slack["bot_token"]]
    flags += ["--slack-app-token", slack["app_token"], "--admin", "slack:U1"]

    async def attempt(*more):
        init = await run_init(daemon, platform, *flags, *more)
        return (await init.communicate())[0].decode(), init.returncode

    assert (await attempt())[1] == 0
    written = file.read_text()
    assert tomllib.loads(written)["repos"] == {"shop": {"path": str(daemon.repo)}}
    assert "--force" in (await attempt())[0]
    said, code = await attempt("--force", "--admin", "U2")
    assert "access.admins" in said and code == 1
    assert (file.read_text(), list(file.parent.iterdir())) == (written, [file])
