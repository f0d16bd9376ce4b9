"""A supervisor in this process, with a HOME, a repository and a worktree of the test's own."""

from dataclasses import replace

import tomli_w

from core.config.loading import load_config
from core.processes.launch import Launch, Workspace, environment
from core.processes.shell import run_shell
from core.processes.supervisor import Supervisor
from tests.support.repos import GIT_CONFIG, make_repo
from tests.support.sandbox import require_sandbox


class Site:
    def __init__(self, folder, monkeypatch):
        self.folder, self.home = folder, folder / "home"
        self.put({".gitconfig": GIT_CONFIG})
        monkeypatch.setenv("HOME", str(self.home))
        self.repo = make_repo(folder / "shop")
        self.work = self.home / ".worktrees/shop/one"
        self.work.mkdir(parents=True)
        self.workspace = Workspace("one", "sandbox", self.work, self.work)
        self.configure()

    def put(self, files):
        for name, text in files.items():
            path = self.home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)

    def configure(self, file="config.toml", **keys):
        usual = {
            "data_dir": "~/.local/share/threadhand",
            "worktree_root": "~/.worktrees",
            "repos": {"shop": {"path": str(self.repo)}},
        }
        (self.folder / file).write_text(tomli_w.dumps(usual | keys))
        self.config = load_config(self.folder / file)
        self.config.data_dir.mkdir(parents=True, exist_ok=True)
        self.supervisor = Supervisor(self.config)

    def move(self, **changes):
        self.workspace = replace(self.workspace, **changes)

    def _require_level(self):
        if self.workspace.isolation == "sandbox":
            require_sandbox()

    async def shell(self, command):
        self._require_level()
        return (await run_shell(self.supervisor, self.config, self.workspace, command)).output

    async def start(self, *command, **fields):
        self._require_level()
        launch = Launch("Agent", command, environment(self.config), self.workspace, kind="agent")
        return await self.supervisor.start(replace(launch, **fields), merge_output=True)

    async def agent(self, *command, **fields):
        """What it prints."""
        process = await self.start(*command, **fields)
        output = await process.stdout.read()
        await process.end()
        return output.decode()
