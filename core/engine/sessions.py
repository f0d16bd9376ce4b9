"""Starting a conversation's agent, with its session opened, forked or reloaded."""

import asyncio
import contextlib
import importlib
import sys
from typing import TYPE_CHECKING

from core.agents.catalog import Agent, Fault
from core.agents.traffic import AgentError, AgentLost, NotSignedIn, ReloadFailed
from core.conversations.inheriting import FORK
from core.conversations.records import Conversation, get_conversation
from core.conversations.services import Services
from core.engine.session_files import carry
from core.errors import Refusal
from core.processes.launch import Workspace
from core.workspaces.fork import session_to_fork, settle_fork

if TYPE_CHECKING:
    from core.agents.link import Link
    from core.agents.session import Session


async def load_protocol() -> None:
    """The ACP library takes half a second to import, which must not happen on the loop."""
    if not hasattr(sys.modules.get("core.agents.session"), "Session"):
        await asyncio.to_thread(importlib.import_module, "core.agents.session")


async def start_link(services: Services, agent: Agent, workspace: Workspace) -> "Link":
    await load_protocol()
    from core.agents.link import Link

    await services.catalog.login.read()
    launch = await asyncio.to_thread(services.catalog.launch, agent, workspace)
    line_bytes = int(services.config.limits.protocol_line_mb * 2**20)
    return Link(agent, await services.supervisor.start(launch), line_bytes)


async def open_session(services: Services, conversation: Conversation) -> "Session":
    catalog = services.catalog
    await catalog.login.read()  # It may add to the PATH.
    agent = catalog.get(conversation.agent)
    try:
        session = await _open_on(services, conversation, await _join(services, conversation, agent))
    except Refusal as refusal:
        if not isinstance(refusal, ReloadFailed):
            catalog.faults[agent.name] = Fault(refusal.reason, isinstance(refusal, NotSignedIn))
        raise
    # Some agents open a session while signed out, and a spare sends no prompt that would tell.
    if conversation.state != "spare" or not catalog.fault_of(agent.name).signed_out:
        catalog.faults.pop(agent.name, None)
    return session


async def _join(services: Services, conversation: Conversation, agent: Agent) -> "Link":
    if link := await services.sharing.rejoin(agent, conversation.session_id):
        return link
    if agent.settings.process != "shared" or conversation.isolation != "host":
        return await start_link(services, agent, conversation.workspace(services.config))
    # Not in a worktree, which could be removed under the others.
    folder = services.config.worktree_root / ".shared"
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    workspace = Workspace("", "host", folder, folder)
    return await services.sharing.join(agent, lambda: start_link(services, agent, workspace))


async def _open_on(services: Services, conversation: Conversation, link: "Link") -> "Session":
    seconds = services.config.limits.start_seconds
    async with contextlib.AsyncExitStack() as on_failure:
        observing = on_failure.enter_context(contextlib.ExitStack())
        on_failure.push_async_callback(link.leave)
        departure = link.departures[conversation.id] = asyncio.Event()
        observing.callback(departure.set)
        observing.callback(link.departures.pop, conversation.id, None)
        others = len(link.observers)
        for linked in services.hooks.linked:
            linked(conversation, link)
        for observer in link.observers[others:]:
            observing.callback(link.observers.remove, observer)
        try:
            async with asyncio.timeout(seconds):
                await link.initialize()
                session = await _ask_for_session(services, conversation, link)
        except TimeoutError:
            link.retired = True
            link.sessions_had.discard(conversation.session_id or "")  # A retry goes elsewhere.
            reloading = bool(link.greeting and conversation.session_id)
            raise (ReloadFailed if reloading else AgentLost)(
                f"{link.agent.label} did not {'reload this conversation' if reloading else 'start'}"
                f" within {seconds:g} seconds.",
                fix="Your message is kept. Retry; if it happens again, an admin should check that"
                " the agent's command speaks ACP.",
                output=link.log_tail,
            ) from None
        session.on_close.push(observing)
        on_failure.pop_all()
        return session


async def _ask_for_session(
    services: Services, conversation: Conversation, link: "Link"
) -> "Session":
    from core.agents.session import Session

    store, cwd = services.store, conversation.workspace(services.config).cwd
    servers = [s for hook in services.hooks.mcp_servers for s in await hook(conversation, link)]
    forks = link.can("sessionCapabilities", "fork") and link.agent.profile.moves
    if forks and FORK.is_set(conversation):
        with contextlib.suppress(AgentError):  # It still has the recap.
            if source := await store.run(session_to_fork, conversation):
                origin = await store.run(get_conversation, FORK.require(conversation)["of"])
                await carry(services, source, origin, conversation)
                session = await Session.fork(link, cwd, servers, source)
                await store.run(settle_fork, conversation, session.id)
                return session
    if conversation.session_id:  # It may have begun in a terminal, or gone on in one.
        await carry(services, conversation.session_id, None, conversation)
    return await Session.open(link, cwd, servers, conversation.session_id)
