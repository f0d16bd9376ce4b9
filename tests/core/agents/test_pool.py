import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from core.agents.pool import Pool
from core.delivery.masking import Masker
from core.exports.protocol_log import redacted


class Tenant:
    def __init__(self):
        self.rank, self.asked, self.positions = None, False, []

    def rest_rank(self):
        return self.rank

    def wake(self):
        assert self.rank, "It was at work."
        self.asked = True


@settings(max_examples=80)
@given(
    st.lists(
        st.tuples(st.sampled_from(["enter", "enter", "rest", "obey", "quit"]), st.integers(0, 9))
    )
)
def test_the_limit_holds_and_the_queue_keeps_its_order(steps):
    async def play():
        pool, entering, arrived, admitted, inside = Pool(2), {}, [], [], []

        async def enter(tenant):
            await pool.enter(tenant, tenant.positions.append)
            admitted.append(tenant)
            inside.append(tenant)

        async def step(verb, number):
            waiting = [tenant for tenant, task in entering.items() if not task.done()]
            if verb == "enter":
                arrived.append(tenant := Tenant())
                entering[tenant] = asyncio.create_task(enter(tenant))
            elif verb == "rest" and inside:
                inside[number % len(inside)].rank = (1, number)
                pool.review()
            elif verb == "quit" and waiting:
                arrived.remove(tenant := waiting[number % len(waiting)])
                entering[tenant].cancel()
            elif verb == "obey":
                for tenant in [tenant for tenant in inside if tenant.asked]:
                    inside.remove(tenant)
                    pool.leave(tenant)
            for _ in range(3):
                await asyncio.sleep(0)
            assert len(inside) <= 2 and admitted == arrived[: len(admitted)]

        for verb, number in [*steps, *[("rest", 0), ("rest", 1), ("obey", 0)] * len(steps)]:
            await step(verb, number)
        assert admitted == arrived
        assert all(each.positions == sorted(each.positions, reverse=True) for each in arrived)

    asyncio.run(play())


def test_a_logged_message_is_bounded_and_holds_no_secret():
    token = "ghp_" + "x" * 36
    message = {
        "mcpServers": [{"name": "db", "env": [{"name": "DSN", "value": "postgres://a:b@c"}]}],
        "_meta": {"apiKey": "plain", "inputTokens": 12},
        "text": f"{'.' * 3990}{token} {'.' * 10**6}",
    }
    kept = redacted(message, Masker())
    assert kept["mcpServers"] == [{"name": "db", "env": "[hidden]"}]
    assert kept["_meta"] == {"apiKey": "[hidden]", "inputTokens": 12}
    assert "ghp_" not in kept["text"] and len(kept["text"]) < 4100
