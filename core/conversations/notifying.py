"""Who is told that a request waits."""

from core.access.people import (
    accounts_of,
    may_have_role,
    person_id_of,
    platforms_with_groups,
)
from core.access.rights import deciders_of, get_ownership
from core.config import Config
from core.conversations.records import Extra, get_conversation
from core.requests.answerers import is_for_admins
from core.requests.rows import Request
from core.store import Db

REMOVED_OWNER = Extra[str]("removed_owner")
"""The owner, while they are known to have no role."""


def whom_to_notify(db: Db, config: Config, request: Request) -> tuple[str, ...]:
    """Keys of accounts and groups. Admins are troubled only when nobody else can answer."""
    askers = {person_id_of(config, who) for who in request.askers}
    ownership = get_ownership(db, request.conversation_id)
    usual = [] if is_for_admins(request) else deciders_of(config, ownership)
    if platforms_with_groups(config):
        removed = REMOVED_OWNER.get(get_conversation(db, request.conversation_id))
        usual = [who for who in usual if who != removed]
    for listed in (usual, config.access.admins):
        keys = (key for who in listed for key in accounts_of(config, who))
        keys = (key for key in keys if may_have_role(config, key))
        if found := [key for key in keys if person_id_of(config, key) not in askers]:
            return tuple(dict.fromkeys(found))
    return ()
