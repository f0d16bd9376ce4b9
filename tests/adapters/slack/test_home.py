from core.delivery.cards import Card
from tests.support.chat import eventually


async def test_a_slow_old_home_tab_does_not_replace_a_newer_one(slack, adapter, bot, mina):
    server, drawn = slack.server, []

    async def home(account):
        drawn.append(account)
        server.delay = 0.5 if len(drawn) == 1 else 0
        return Card(f"Drawing {len(drawn)}")

    bot.home = home
    await mina.open_home()
    await eventually(lambda: drawn)
    await mina.open_home()

    await eventually(lambda: len(server.calls_of("views.publish")) == 2)
    assert "Drawing 2" in await mina.home.text()
