import re
import time

import pytest
from yarl import URL

from adapters.web import live, tokens
from adapters.web.console import Console
from core.access.people import OPERATOR
from core.config import Config
from core.config.platforms import WebConfig
from core.delivery.cards import Button, Card, File, act
from core.delivery.places import Place
from core.delivery.surface import Unavailable
from core.errors import Refusal
from tests.support.web.driver import ACCOUNTS
from tests.support.web.rig import SECRET

IN_SLACK = Place("slack", "C1", "1.0")


async def test_a_stranger_gets_only_the_health_check(rig, stranger):
    known = await rig.begin(IN_SLACK, "Secret plans")
    pages = ["/", "/events", "/parts/recent", "/parts/home", "/nowhere"]
    pages += ["/sign-in", f"/c/{known}", "/c/unknown"]
    pages += [f"/t/{known}{under}" for under in ("", "/events", "/files/1/0")]
    for path in pages:
        response = await stranger.get(path, headers={"Accept": "text/html"})
        assert response.status == 401, path
        assert "<code>!console</code>" in await response.text()
    for path in ("/clicks", "/t/new/messages", "/sign-out", "/sign-in"):
        assert (await stranger.post(path)).status == 401

    assert (await stranger.get("/healthz")).status == 200
    rig.chat.connected = False
    health = await stranger.get("/healthz")
    assert health.status == 503
    assert (await health.json())["platforms"] == {"web": True, "slack": False}


async def test_a_link_survives_previews_works_once_and_is_not_stored(rig, stranger):
    link = await rig.console.sign_in_link(ACCOUNTS["mina"])
    token = URL(link).query["token"]
    for _ in range(2):
        assert "signs you in as mina" in await (await stranger.get(link)).text()
    assert (await stranger.get("/")).status == 401

    await stranger.sign_in(link)
    await rig.restart()
    assert (await stranger.get("/")).status == 200
    assert (await stranger.post("/sign-in", data={"token": token})).status == 401
    stored = await rig.store.run(lambda db: "".join(db.iterdump()))
    assert token not in stored and stranger.headers["Threadhand-Key"] not in stored

    await stranger.post("/sign-out")
    assert (await stranger.get("/")).status == 401


async def test_links_and_sessions_expire(rig, stranger):
    long_ago = time.time() - tokens.LINK_SECONDS - 1
    late = await stranger.get(await rig.store.run(tokens.add_link, ACCOUNTS["mina"], long_ago))
    assert late.status == 401 and "expired" in await late.text()

    token = URL(await rig.console.sign_in_link(ACCOUNTS["mina"])).query["token"]
    assert not await rig.store.run(tokens.holder_of, "session", token, time.time())
    session = await rig.store.run(tokens.exchange_link, token, time.time())
    later = time.time() + tokens.SESSION_SECONDS
    assert await rig.store.run(tokens.holder_of, "session", session, later - 60)
    assert not await rig.store.run(tokens.holder_of, "session", session, later)


async def test_only_the_start_up_link_lasts_longer_than_fifteen_minutes(rig):
    async def holder_after(minutes, link):
        later = time.time() + 60 * minutes
        return await rig.store.run(tokens.holder_of, "link", URL(link).query["token"], later)

    asked_for = await rig.console.sign_in_link(OPERATOR)
    assert await holder_after(14, asked_for) and not await holder_after(15, asked_for)
    printed = await rig.console.start_up_link()
    assert await holder_after(23 * 60, printed) and not await holder_after(24 * 60, printed)


async def test_an_unanswered_look_up_is_not_taken_for_lost_rights(rig, mina, monkeypatch):
    async def down(account_id, place):
        raise Unavailable("503")

    secret = await rig.begin(IN_SLACK, "Secret plans")
    monkeypatch.setattr(rig.chat, "fetch_can_read", down)
    assert (await mina.get(f"/t/{secret}/events")).status == 503


async def test_losing_the_role_locks_a_person_out(rig, mina):
    await rig.restart(members=["noor"])
    response = await mina.get("/")
    assert response.status == 403 and "slack:UMINA" in await response.text()
    assert (await mina.send("new", "hello")).status == 403


async def test_host_origin_and_key_are_checked(rig, mina):
    for host in ("other.example", "127.0.0.1.other.example", "[bad"):
        assert (await mina.get("/", headers={"Host": host})).status == 403
    assert (await mina.get("/healthz", headers={"Host": "localhost:9000"})).status == 200
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        assert (await mina.post("/sign-out", headers={"Origin": origin})).status == 403
    assert (await mina.post("/sign-out", headers={"Threadhand-Key": ""})).status == 401
    del mina.headers["Origin"]
    assert (await mina.post("/sign-out")).status == 403
    assert (await mina.get("/")).status == 200


async def test_another_servers_cookies_lock_nobody_out(mina):
    cookies = "; ".join(f"preview{number}={'x' * 4000}" for number in range(50))
    assert (await mina.get("/", headers={"Cookie": cookies})).status == 200


async def test_behind_a_proxy(rig, stranger):
    await rig.restart(public_url="https://tools.example/agents/")
    link = await rig.console.sign_in_link(ACCOUNTS["mina"])
    assert link.startswith("https://tools.example/agents/sign-in?")
    proxied = {"Host": "tools.example", "Origin": "https://tools.example"}
    form = {"token": URL(link).query["token"]}
    response = await stranger.post("/sign-in", headers=proxied, data=form)

    home = await stranger.get("/", headers={"Threadhand-Key": (await response.json())["key"]})
    paths = re.findall(r'="(/[^"]*)"', await home.text())
    assert paths and all(path.startswith("/agents") for path in paths)


async def test_a_conversation_is_for_those_who_can_read_its_channel(rig, mina, monkeypatch):
    monkeypatch.setattr(live, "CHECK_SECONDS", 0.05)
    secret = await rig.begin(IN_SLACK, f"Secret plans for {SECRET}")
    assert "Secret" not in await (await mina.get("/parts/recent")).text()
    for path in (f"/c/{secret}", f"/t/{secret}", f"/t/{secret}/events", "/c/unknown"):
        assert (await mina.get(path)).status == 404
    assert (await mina.send(secret, "hello")).status == 404

    rig.chat.readers.add("UMINA")
    rig.cards.clear()
    for path in ("/", "/parts/recent", f"/c/{secret}"):
        html = await (await mina.get(path)).text()
        assert "Secret plans" in html and SECRET not in html
    async for name, _ in mina.events(f"/t/{secret}/events"):  # It ends when she leaves.
        if name == "ready":
            rig.chat.readers.clear()


async def test_a_read_only_link_opens_one_conversation(rig, stranger):
    shared, other = [await rig.begin(Place("slack", "C1", name), name) for name in ("One", "Two")]
    newer = Button("Review", url=await rig.console.read_only_link(shared, "/review?span=turn"))
    card = Card("Run it?", (File("a.txt", b"abc"),), (Button("Allow", act("allow")), newer))
    showing = await rig.show(shared, "request:1", card)
    link = await rig.console.read_only_link(shared)
    expired = (await rig.store.run(tokens.load_signer)).make_pass(shared, 0)
    for bad in (link.replace(shared, other), link[:-1], f"/c/{shared}?view={expired}"):
        assert (await stranger.get(bad)).status == 401

    html = await (await stranger.get(link)).text()
    assert "Run it?" in html and "Read-only" in html
    assert f'href="/c/{shared}/review?span=turn"' in html and "view=" not in html
    assert "data-action" not in html and "<textarea" not in html and "Two" not in html
    assert await (await stranger.get(f"/t/{shared}/files/{showing.id}/0")).read() == b"abc"
    for path in ("/", "/events", "/parts/recent", f"/c/{other}", f"/t/{other}", "/t/unbound"):
        assert (await stranger.get(path)).status == 401
    assert (await stranger.send(shared, "hello")).status == 401
    assert (await stranger.post(f"/t/{shared}/clicks")).status == 401

    await stranger.get(await rig.console.read_only_link(other))
    assert [(await stranger.get(f"/t/{each}")).status for each in (shared, other)] == [200, 200]
    assert URL(await rig.console.read_only_link(other, "/review")).path == f"/c/{other}/review"


async def test_only_a_port_that_nobody_chose_is_given_up(rig):
    taken = rig.config.web.port

    def console(web):
        return Console(Config(web=web), rig.store, rig.draw, rig, None, None)

    with pytest.raises(Refusal, match=r"web\.port"):
        await console(WebConfig(port=taken)).start()
    second = console(WebConfig.model_construct(set(), port=taken))
    await second.start()
    assert URL(second.url).port != taken
    await second.close()
