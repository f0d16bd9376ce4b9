"""A real console and store in the test's own process, with cards that the test sets."""

import time

from adapters.web.console import Console
from core.access.people import identify
from core.config import Config
from core.conversations.creating import StartSpec, create_conversation
from core.delivery.cards import Card
from core.delivery.directory import Directory
from core.delivery.masking import Masker
from core.delivery.places import console_thread
from core.delivery.showings import CardKey, show
from core.store import Store
from tests.support.web.driver import ACCOUNTS, Driver

SECRET = "hunter2hunter2"


class Chat:
    """A chat platform, as far as the console asks about one."""

    name = "slack"
    connected = True

    def __init__(self):
        self.readers = set()

    async def fetch_can_read(self, account_id, place):
        return account_id in self.readers


class Rig:
    """Stands for the bot: it records what the console reports, and gives the `replies`."""

    def __init__(self, folder):
        self.data_dir = folder
        self.store = Store(folder / "threadhand.db")
        self.driver = Driver()
        self.chat = Chat()
        self.cards = {}
        self.messages, self.clicks, self.replies = [], [], []

    async def start(self, members=("mina", "noor"), **web):
        self.config = Config(
            data_dir=self.data_dir,
            web=self.driver.config()["web"] | web,
            access={"members": [ACCOUNTS[name].key for name in members]},
            limits={"attachment_mb": 2},
        )
        directory = Directory(self.config, self.store)
        self.console = Console(
            self.config, self.store, self.draw, self, directory, Masker([SECRET])
        )
        directory.platforms |= {"web": self.console, "slack": self.chat}
        await self.console.start()
        self.console_url = f"http://127.0.0.1:{self.config.web.port}"
        await self.driver.wait_until_connected(self)

    async def restart(self, **settings):
        await self.console.close()
        await self.start(**settings)

    async def __aenter__(self):
        await self.driver.start()
        await self.start()
        return self

    async def __aexit__(self, *error):
        await self.driver.close()
        await self.console.close()
        self.store.close()

    def draw(self, db, key):
        return self.cards.get(str(key))

    async def show(self, thread, key, card):
        self.cards[key] = card
        return await self.store.run(show, CardKey(*key.split(":")), console_thread(thread))

    async def begin(self, place, title):
        """Start a conversation of mina's, and return its id."""
        owner, spec = identify(self.config, ACCOUNTS["mina"]), StartSpec("shop", "demo", "host")

        def create(db):
            new_id = create_conversation(db, self.config, spec, owner, place, title, time.time())
            self.cards[f"header:{new_id}"] = Card(title)
            return new_id

        return await self.store.run(create)

    async def receive(self, message):
        self.messages.append(message)

    async def home_notice(self, person):
        return Card()

    async def click(self, click):
        self.clicks.append(click)
        return self.replies.pop(0) if self.replies else None
