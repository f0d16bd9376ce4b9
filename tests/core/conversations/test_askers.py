from core.conversations.askers import askers_in, inherit_askers
from core.store.store import connect
from tests.support.seeding import seed


def test_whoever_asked_in_a_conversation_has_asked_in_its_fork():
    db = connect(":memory:")
    source, fork = seed(db, "Source", owner="slack:U1"), seed(db, "Fork", owner="slack:U2")
    inherit_askers(db, fork, source)
    assert askers_in(db, fork) == ["slack:U1", "slack:U2"]
