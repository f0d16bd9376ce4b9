import pytest

from adapters.slack.adapter import SlackAdapter
from core.config.platforms import SlackConfig
from core.delivery.cards import Card
from tests.support.slack.driver import Driver


class Bot:
    """A `Receiver` that keeps what it is given, and answers clicks from `replies`."""

    def __init__(self):
        self.deliveries, self.revisions, self.clicks = [], [], []
        self.replies = {}
        self.home_card = Card("Home")
        self.next_gap = None
        self.times_heard = self.heard_until = 0

    @property
    def messages(self):
        """Each once, as the intake keeps them."""
        firsts = {}
        for message in self.deliveries:
            firsts.setdefault(message.key, message)
        return list(firsts.values())

    @property
    def texts(self):
        return [message.text for message in self.messages]

    async def receive(self, message):
        self.deliveries.append(message)

    async def revise(self, revision):
        self.revisions.append(revision)

    async def click(self, click):
        self.clicks.append(click)
        return self.replies.get(click.action.name)

    async def home(self, account):
        return self.home_card

    async def gap(self, platform, now):
        return self.next_gap

    async def heard(self, platform, until):
        self.times_heard += 1
        self.heard_until = until


@pytest.fixture
async def slack(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    driver = Driver()
    await driver.start()
    yield driver
    await driver.close()


@pytest.fixture
def bot():
    return Bot()


@pytest.fixture
async def adapter(slack, bot):
    adapter = SlackAdapter(SlackConfig(**slack.server.config()), bot)
    await adapter.start()
    yield adapter
    await adapter.close()


@pytest.fixture
def mina(slack):
    return slack.person("mina")


@pytest.fixture
async def thread(adapter, bot, mina):
    """A thread that mina has started, with its `place`."""
    thread = await mina.mention("start")
    thread.place = bot.messages[-1].place
    return thread
