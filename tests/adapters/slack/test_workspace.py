from core.delivery.places import Place
from core.delivery.surface import Channel
from tests.support.chat import eventually


async def test_who_can_read_what(slack, adapter, mina):
    ada, noor = slack.person("ada"), slack.person("noor")
    general = Place.parse(slack.channel("general"))
    secret = Place.parse(slack.channel("secret", ["ada", "mina"]))
    direct = await adapter.fetch_direct_place(mina.id)
    newcomer = slack.space.add_user("newcomer")
    guest = slack.space.add_user("guest", is_restricted=True)
    outsider = slack.space.add_user("outsider", team_id="T2")
    left = slack.space.add_user("left", deleted=True)

    async def readers(place):
        people = (ada.id, mina.id, noor.id, newcomer, guest, outsider, left)
        return {who for who in people if await adapter.fetch_can_read(who, place)}

    assert await readers(general) == {ada.id, mina.id, noor.id, newcomer}
    assert await readers(secret) == await adapter.fetch_readers(secret) == {ada.id, mina.id}
    assert await readers(direct) == await adapter.fetch_readers(direct) == {mina.id}
    assert await adapter.fetch_readers(general) is None

    await slack.space.leave(slack.named("secret"), mina.id)
    assert await readers(secret) == {ada.id}
    assert len(slack.server.calls_of("conversations.members")) == 4

    visited = Place.parse(slack.channel("visited"))
    slack.named("visited").members.add(guest)
    assert await adapter.fetch_open_to(general.channel, secret.channel)
    assert not await adapter.fetch_open_to(secret.channel, general.channel)
    assert not await adapter.fetch_open_to(general.channel, visited.channel)


async def test_channels(slack, adapter, mina):
    slack.named("partners").shared = True
    shared = await adapter.fetch_channel(slack.named("partners").id)
    assert shared == Channel("partners", public=True, outsiders=True)
    direct = await adapter.fetch_channel((await adapter.fetch_direct_place(mina.id)).channel)
    assert direct.direct and not direct.public
    link = adapter.link_to(Place("slack", "C1", "17.000200"))
    assert link == "https://test.slack.example/archives/C1/p17000200"


async def test_groups_follow_their_changes(slack, adapter, mina):
    slack.server.fail("usergroups.list", "plan_upgrade_required")
    assert await adapter.fetch_groups(mina.id) == set()
    await slack.space.set_group("S1", [mina.id])
    assert await adapter.fetch_groups(mina.id) == {"slack:group:S1"}
    assert await adapter.fetch_groups(slack.person("eve").id) == set()
    assert len(slack.server.calls_of("usergroups.list")) == 2

    slack.server.sockets.cut()
    await slack.space.set_group("S1", [])

    async def has_left():
        return not await adapter.fetch_groups(mina.id)

    assert await eventually(has_left, seconds=20)
