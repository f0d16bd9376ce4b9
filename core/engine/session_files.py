"""Taking an agent's saved session between HOMEs, since an isolated conversation has its own."""

import asyncio
import shlex
from pathlib import Path

from core.conversations.raising import SESSION_ON_HOST
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.processes.homes import carry_session, private_home
from core.worktrees.confined import real_path_inside


async def carry(
    services: Services, session_id: str, source: Conversation | None, target: Conversation | None
) -> bool:
    """None stands for the operator's terminal. False: the session is not to be had there."""
    conversation = source or target
    assert conversation
    settings = services.catalog.settings_of(conversation.agent)
    state = (*services.catalog.profile_of(conversation.agent).state, *settings.state)

    def home_of(holder: Conversation | None) -> Path:
        if holder and holder.isolation != "host":
            return private_home(services.config, holder.id)
        return Path(settings.env.get("HOME") or Path.home())

    is_still_on_host = source and SESSION_ON_HOST.is_set(source)
    homes = home_of(None if is_still_on_host else source), home_of(target)
    return homes[0] == homes[1] or await asyncio.to_thread(carry_session, state, session_id, *homes)


async def carry_to_terminal(services: Services, conversation: Conversation) -> str | None:
    """The command that resumes its session there, if one can."""
    profile, session_id = services.catalog.profile_of(conversation.agent), conversation.session_id
    if not profile.resume or not session_id:
        return None
    command = profile.resume.format(id=shlex.quote(session_id))
    if await carry(services, session_id, conversation, None):
        return command
    if profile.database:
        variable, path = profile.database
        home = private_home(services.config, conversation.id)
        if real_path_inside(home, Path(path)) and (home / path).is_file():
            return f"{variable}={shlex.quote(str(home / path))} {command}"
    return None
