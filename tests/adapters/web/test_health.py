import asyncio
import threading

from adapters.web.pages import service


async def test_health_fails_while_the_store_is_stuck(rig, stranger, monkeypatch):
    released = threading.Event()
    stuck = asyncio.create_task(rig.store.run(lambda db: released.wait(30)))
    with monkeypatch.context() as impatient:
        impatient.setattr(service, "_STALLED_SECONDS", 0.2)
        health = await stranger.get("/healthz")
    released.set()
    assert health.status == 503 and "store" in (await health.json())["stalled"]
    await stuck
    assert (await stranger.get("/healthz")).status == 200
