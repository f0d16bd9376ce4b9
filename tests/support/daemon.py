"""The real daemon in a process of its own, with a repository, a HOME and a scripted agent.

It runs as a team gets it: in the sandbox, with spares. A story that is about `host`, or that
counts live agents, says so with `isolation="host"` or `limits={"spares": 0}`. A story
that needs the sandbox says `isolation="sandbox"`, and is skipped where there is none.
"""

import asyncio
import json
import os
import re
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import tomli_w

from tests.support.chat import eventually
from tests.support.forked import ForkedProcess
from tests.support.repos import GIT_CONFIG, make_repo
from tests.support.sandbox import require_sandbox, why_no_sandbox

ROOT = Path(__file__).parents[2]
PYTHON = str(Path(sys.executable).resolve())
SCRIPTED_AGENT = [PYTHON, "-I", "-S", str(Path(__file__).with_name("scripted_agent.py"))]
FLOODING_AGENT = [*SCRIPTED_AGENT[:-1], str(Path(__file__).with_name("flooding_agent.py"))]


def merge(base, changes):
    """Nested tables are merged; None removes a key."""
    for key, value in changes.items():
        if isinstance(value, dict):
            merge(base.setdefault(key, {}), value)
        elif value is None:
            base.pop(key, None)
        else:
            base[key] = value
    return base


class Daemon:
    program = "bot"
    forked = True
    """False starts a new interpreter, as people do. So does `speed=1`."""

    def __init__(self, folder, *platforms, speed=20):
        self.folder, self.platforms, self.speed = folder, platforms, speed
        self.home, self.data_dir = folder / "home", folder / "data"
        self.config_file, self.log_file = folder / "config.toml", folder / "daemon.log"
        self.home.mkdir()
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        self.repo = make_repo(folder / "shop")
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
        self.process = None

        def keys(*names):
            return sorted({platform.person(name).key for platform in platforms for name in names})

        # The sandbox shows an agent the files that its command names.
        command = [*SCRIPTED_AGENT, str(self.home / "script.json")]
        self.config = {
            "data_dir": str(self.data_dir),
            "worktree_root": str(folder / "worktrees"),
            "default_agent": "scripted",
            "isolation": None,  # Left out of the file, so that the product's default holds.
            "web": {"enabled": not platforms, "port": 0},
            "access": {"admins": keys("ada"), "members": keys("mina", "noor")},
            "repos": {"shop": {"path": str(self.repo)}},
            "agents": {"scripted": {"command": command}},
            "digest": {"days": []},
            "limits": {},
        }
        for platform in platforms:
            merge(self.config, platform.config())
            if platform.name == "web":
                self.config["web"]["enabled"] = True
        if why_no_sandbox():
            self.config["isolation"] = "host"
        elif all(platform.name == "web" for platform in platforms):
            self.config["isolation"] = "sandbox"  # With the console alone, the default is `host`.

    def script_agent(self, **script):
        """Sets how the scripted agent behaves from its next start."""
        (self.home / "script.json").write_text(json.dumps(script))

    def configure(self, **changes):
        merge(self.config, changes)
        self.config_file.write_text(tomli_w.dumps(merge({}, self.config)))

    async def start(self, **changes):
        """`changes` are merged into the config, and stay for later starts."""
        self.configure(**changes)
        chat_is_on = any(platform.name != "web" for platform in self.platforms)
        if (self.config.get("isolation") or ("sandbox" if chat_is_on else "host")) == "sandbox":
            require_sandbox()
        self.process = await self._launch("run", "--config", self.config_file)
        try:
            said = await asyncio.wait_for(self.process.stdout.readuntil(b"is ready."), 60)
        except asyncio.IncompleteReadError:
            raise AssertionError(f"The daemon did not start:\n{self.log}") from None
        link = re.search(r"(https?://[^/\s]+)\S*", said.decode())
        self.sign_in_link, self.console_url = (link[0], link[1]) if link else (None, None)
        for platform in self.platforms:
            await platform.wait_until_connected(self)

    async def _launch(self, *args):
        module = self.program
        if self.speed != 1:
            module, args = "tests.support.hasty_daemon", (str(self.speed), *args)
            if self.forked and self.env["PYTHONPATH"] == str(ROOT):
                process = ForkedProcess()
                return await process.start(module, args, self.env, self.folder, self.log_file)
        with self.log_file.open("a") as log:
            return await asyncio.create_subprocess_exec(
                sys.executable,
                "-m",
                module,
                *args,
                env=self.env,
                cwd=self.folder,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
            )

    async def stop(self):
        if self.process and self.process.returncode is None:
            self.process.terminate()
            try:
                await asyncio.wait_for(self.process.wait(), 30)
            except TimeoutError:
                await self.kill()
                raise AssertionError(f"The daemon did not stop:\n{self.log}") from None

    async def kill(self):
        self.process.kill()
        await self.process.wait()

    async def kill_and_restart(self, **changes):
        await self.kill()
        await self.start(**changes)

    async def cli(self, *args, stdin=b""):
        """Run a subcommand with this config. Returns its exit code and all its output."""
        self.configure()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *args, "--config", self.config_file),
            env=self.env,
            cwd=self.folder,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate(stdin)
        return process.returncode, output.decode()

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.data_dir / "threadhand.db", timeout=10)) as db, db:
            return db.execute(sql, values).fetchall()

    async def id_of(self, thread):
        header = await thread.wait_for("Repository")
        return re.search(r"\bId\W*([a-z0-9]{6})\b", header.text)[1]

    async def worktree_of(self, thread):
        """Waits until it has been made."""
        sql = "SELECT folder FROM conversations WHERE id = ? AND worktree != 'planned'"
        conversation_id = await self.id_of(thread)
        return Path((await eventually(lambda: self.query(sql, conversation_id)))[0][0])

    async def home_of(self, thread):
        """Where the files of its agent's HOME are on this machine."""
        conversation_id = await self.id_of(thread)
        [[level]] = self.query("SELECT isolation FROM conversations WHERE id = ?", conversation_id)
        return self.home if level == "host" else self.data_dir / "homes" / conversation_id

    async def wait_for_spare(self):
        """Returns the id that the next task will have."""
        sql = (
            "SELECT id FROM conversation_rows"
            " WHERE state = 'spare' AND json_extract(extras, '$.spare') IS NOT NULL"
        )
        return (await eventually(lambda: self.query(sql)))[0][0]

    def agent_processes(self):
        """The daemon's live descendants, but for git, bubblewrap and what runs for spares."""
        spares = [row[0] for row in self.query("SELECT folder FROM conversations WHERE owner = ''")]
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if child.status() == psutil.STATUS_ZOMBIE or child.name() in ("git", "bwrap"):
                    continue
                if not any(_serves(child, folder) for folder in spares):
                    found.append(child)
        return found


def _serves(process, folder):
    """One MCP process serves every agent."""
    is_mcp = any(word.endswith("mcp/host.py") for word in process.cmdline())
    return is_mcp or Path(process.cwd()).is_relative_to(folder)
