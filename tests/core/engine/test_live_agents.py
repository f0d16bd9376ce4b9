"""When an agent is kept, when it is let go, and the limit on how many run."""

import errno

from core.conversations.pins import set_pinned
from core.conversations.services import Hooks
from tests.support.chat import eventually
from tests.support.turn_loop import ALLOW


async def wait_in_line(chat, position):
    async def look():
        return f"number {position} in line" in (await chat.row()).activity

    await eventually(look)


async def test_an_idle_agent_is_let_go_and_comes_back_with_its_history(loop):
    await loop.start(limits={"idle_seconds": 0.05})
    chat = await loop.chat()
    await chat.play("Kettle")

    await eventually(lambda: not loop.engine.runners)

    assert not loop.services.supervisor.running
    assert "Kettle" in await chat.said((await chat.play("[[recall]]")).id)


async def test_a_pinned_agent_outlasts_an_idle_one(loop):
    await loop.start(limits={"idle_seconds": 0.05})
    pinned, ordinary = await loop.chat(), await loop.chat()
    await pinned.run(set_pinned, True)
    await pinned.play("Go")
    agent = pinned.agent
    await ordinary.play("Go")

    await eventually(lambda: ordinary.id not in loop.engine.runners)

    assert agent and pinned.agent is agent


async def test_an_agent_that_waits_too_long_is_let_go_and_its_request_stays(loop):
    await loop.start(limits={"waiting_seconds": 0.05})
    chat = await loop.chat()

    turn = await chat.play("[[run touch made]]")

    assert turn.outcome == "waiting" and not loop.services.supervisor.running
    await chat.answer(ALLOW)
    assert (await chat.ended_after(turn.id)).outcome == "done"
    assert (await chat.folder() / "made").exists()


async def test_work_beyond_the_limit_waits_in_line(loop):
    await loop.start(limits={"live_agents": 1})
    busy, second, third = [await loop.chat() for _ in range(3)]
    held = await busy.hold()
    sooner = await second.send("Go")
    await wait_in_line(second, 1)
    later = await third.send("Go")
    await wait_in_line(third, 2)
    assert len(loop.services.supervisor.running) == 1

    await busy.let_finish()

    turns = [await busy.ended(held), await second.ended(sooner), await third.ended(later)]
    assert [turn.outcome for turn in turns] == ["done"] * 3
    assert turns == sorted(turns, key=lambda turn: turn.ended_at)
    assert len(loop.services.supervisor.running) == 1


async def test_stop_gives_up_a_place_in_line(loop):
    await loop.start(limits={"live_agents": 1})
    busy, second, third = [await loop.chat() for _ in range(3)]
    await busy.hold()
    stopped = await second.send("Go")
    await wait_in_line(second, 1)
    await third.send("Go")
    await wait_in_line(third, 2)

    await second.stop()

    assert (await second.ended(stopped)).outcome == "stopped"
    await wait_in_line(third, 1)


async def test_an_idle_agent_makes_room_before_one_that_waits_for_a_person(loop):
    await loop.start(limits={"live_agents": 2})
    asking, idle, new = [await loop.chat() for _ in range(3)]
    await asking.send("[[run touch made]]")
    await asking.request()
    await idle.play("Go")

    assert (await new.play("Go")).outcome == "done"

    assert asking.agent and idle.agent is None


async def test_an_agent_that_waits_for_a_person_makes_room_if_no_other_can(loop):
    await loop.start(limits={"live_agents": 1})
    asking, new = await loop.chat(), await loop.chat()
    turn_id = await asking.send("[[run touch made]]")
    request = await asking.request()

    assert (await new.play("Go")).outcome == "done"

    assert (await asking.ended(turn_id)).outcome == "waiting"
    assert await asking.open_requests() == [request]


async def test_a_full_disk_while_an_agent_starts_ahead_is_no_bug_and_spoils_no_turn(loop, caplog):
    errors = [OSError(errno.ENOSPC, "No space left on device")]

    async def servers(conversation, link):
        if errors:
            raise errors.pop()
        return []

    await loop.start(Hooks(mcp_servers=(servers,)))
    chat = await loop.chat()
    loop.engine.warm(chat.id)
    await eventually(lambda: "disk is full" in caplog.text)

    assert (await chat.play("[[say Hello.]]")).outcome == "done"
    assert "Traceback" not in caplog.text
