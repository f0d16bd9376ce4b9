"""The turn loop in this process: a real store, and the scripted agent on the host.

There is no daemon, no platform and no feature. A test gives the hooks that it needs.
"""

import json
import time

from core.access.people import Account, identify
from core.agents.catalog import Catalog
from core.agents.pool import Pool
from core.config import Config
from core.conversations.creating import StartSpec, create_conversation
from core.conversations.records import get_conversation
from core.conversations.services import Hooks, Services
from core.conversations.stopping import stop_conversation
from core.conversations.transcript import said_in_turn
from core.conversations.turns import Prompt, get_turn, last_turn, queue_turn
from core.delivery.notices import get_notice
from core.delivery.places import console_thread
from core.delivery.plain import card_text
from core.engine.engine import Engine
from core.processes.supervisor import Supervisor
from core.requests.answers import answer_request
from core.requests.rows import requests_in_state
from core.store import Db, Store
from tests.support.chat import eventually
from tests.support.daemon import SCRIPTED_AGENT, merge
from tests.support.repos import GIT_CONFIG, make_repo

ALLOW, REJECT = "1", "2"
"""The ids of the choices that the scripted agent's approvals have."""
HOLD = "[[say Working.]] [[wait go]]"
"""A prompt whose turn runs until `Chat.let_finish`."""


class TurnLoop:
    """Its repositories are `notes`, a folder without git, and after `add_repo` also `shop`."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.home, self.repo = folder, folder / "home", folder / "shop"
        self.engine = None
        for name in ("home", "data", "notes"):
            (folder / name).mkdir()
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.delenv("SHELL", raising=False)
        self._settings = {
            "data_dir": folder / "data",
            "worktree_root": folder / "worktrees",
            "isolation": "host",
            "access": {"admins": ["slack:UADA"], "members": ["slack:UMINA"]},
            "repos": {"notes": {"path": folder / "notes"}},
            "agents": {"scripted": {"command": [*SCRIPTED_AGENT, str(self.home / "script.json")]}},
        }

    def script_agent(self, **script):
        """Sets how the scripted agent behaves from its next start."""
        (self.home / "script.json").write_text(json.dumps(script))

    def add_repo(self, files=None, **settings):
        self._settings["repos"]["shop"] = {"path": make_repo(self.repo, files), **settings}

    async def start(self, hooks=None, **changes):
        """`changes` are merged into the config, and stay for later starts."""
        config = self.config = Config(**merge(self._settings, changes))
        self.store = Store(config.data_dir / "threadhand.db")
        pool = Pool(config.limits.live_agents)
        self.services = Services(
            config, self.store, Catalog(config), Supervisor(config), pool, hooks or Hooks()
        )
        self.engine = Engine(self.services)
        await self.engine.recover()
        await self.engine.start()

    async def close(self):
        """Like a crash, this leaves the rows of running turns as they are."""
        if self.engine:
            await self.engine.close()
            self.store.close()
            self.engine = None

    async def restart(self):
        hooks = self.services.hooks
        await self.close()
        await self.start(hooks)

    def person(self, name="mina"):
        return identify(self.config, Account("slack", f"U{name.upper()}", name))

    async def chat(self, repo="notes", agent="scripted", **spec):
        """A new conversation of mina's. In `shop` it has a worktree."""
        start = StartSpec(repo, agent, "host", worktree=repo == "shop", **spec)
        number = await self.store.run(Db.value, "SELECT count(*) FROM conversations")
        place, owner = console_thread(f"thread{number}"), self.person()
        conversation_id = await self.store.run(
            create_conversation, self.config, start, owner, place, "Task", time.time()
        )
        return Chat(self, conversation_id)


class Chat:
    """One conversation, as its rows show it."""

    def __init__(self, loop, conversation_id):
        self.id = conversation_id
        self._loop = loop

    @property
    def agent(self):
        return self._loop.engine.live_agent(self.id)

    async def run(self, work, *args):
        """A transaction whose first argument is the conversation's id."""
        return await self._loop.store.run(work, self.id, *args)

    async def row(self):
        return await self.run(get_conversation)

    async def folder(self):
        return (await self.row()).folder

    async def send(self, text):
        """Returns the queued turn's id."""
        mina = self._loop.person()
        return await self.run(queue_turn, Prompt(mina.id, mina.name, text), time.time())

    async def play(self, text):
        """Returns the ended turn."""
        return await self.ended(await self.send(text))

    async def hold(self, text=HOLD):
        """Returns the turn's id once the agent has spoken in it."""
        turn_id = await self.send(text)
        await eventually(lambda: self.said(turn_id))
        return turn_id

    async def let_finish(self):
        (await self.folder() / "go").touch()

    async def turn(self, turn_id):
        return await self._loop.store.run(get_turn, turn_id)

    async def ended(self, turn_id):
        async def look():
            turn = await self.turn(turn_id)
            return turn.state == "ended" and turn

        async def describe():
            return f"It never ended: {await self.turn(turn_id)}"

        return await eventually(look, describe)

    async def ended_after(self, turn_id):
        """The turn that the loop itself has queued after that one."""

        async def look():
            turn = await self.run(last_turn)
            return turn.id != turn_id and turn.id

        return await self.ended(await eventually(look))

    async def said(self, turn_id):
        return await self._loop.store.run(said_in_turn, turn_id)

    async def stop(self):
        return await self.run(stop_conversation, "mina", time.time())

    async def open_requests(self):
        return await self.run(requests_in_state, "open")

    async def request(self):
        """Waits until one is open."""
        return (await eventually(self.open_requests))[0]

    async def answer(self, choice, by="mina", **typed):
        loop, request = self._loop, await self.request()
        await loop.store.run(
            answer_request, loop.config, loop.person(by), request.id, choice, typed, time.time()
        )

    async def notices(self):
        """The text of all the notes that were posted in its thread."""
        return await self.run(_read_notices)


def _read_notices(db, conversation_id):
    rows = db.all("SELECT id FROM notices WHERE conversation_id = ? ORDER BY id", conversation_id)
    return "\n".join(card_text(get_notice(db, row["id"])) for row in rows)
