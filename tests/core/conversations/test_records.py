import pytest

from core.conversations.records import get_conversation
from core.errors import Refusal
from core.store.store import connect
from tests.support.seeding import seed


@pytest.mark.parametrize("folder", ["/", "/srv/code/shop", "/srv/shop/source-files", "/srv/abc234"])
def test_only_a_folder_that_the_bot_made_may_be_removed(folder):
    db = connect(":memory:")
    get_conversation(db, seed(db, "Made", folder="/srv/shop/abc234")).require_own_folder()
    with pytest.raises(Refusal, match="not a worktree that the bot made"):
        get_conversation(db, seed(db, "Not made", folder=folder)).require_own_folder()
