"""Isolation, and each agent as it would start inside that."""

import asyncio
import os
from contextlib import closing, suppress
from dataclasses import replace

from bot.doctor.finding import Finding, Verdict, failed
from core.agents.catalog import DEMO, Agent, Catalog
from core.agents.pool import Pool
from core.agents.traffic import AgentError, NotSignedIn
from core.config import Config
from core.conversations.services import Hooks, Services
from core.delivery.masking import Masker
from core.delivery.secret_values import secrets_in_environment
from core.errors import Refusal
from core.installs.trials import trial_link
from core.processes.choosing import default_image
from core.processes.supervisor import Supervisor
from core.requests.policy import rules_got_past
from core.store import Store


async def check_agents(config: Config, mask: Masker) -> list[Finding]:
    supervisor = Supervisor(config)
    findings = await _check_isolation(config, supervisor)
    if findings[0].verdict == "fault":
        return findings
    try:
        config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        config.worktree_root.mkdir(parents=True, exist_ok=True)
        catalog = Catalog(config)
    except OSError:
        return findings  # The lines about the disk say why.
    except Refusal as refusal:
        return [*findings, failed("agents", refusal)]
    await catalog.login.read()
    mask.add(secrets_in_environment(catalog.login.variables))  # An agent that fails may print them.
    names = [
        name for name in dict.fromkeys([catalog.default_name(), *catalog.names()]) if name != DEMO
    ]
    if not names:
        fix = "Install one: `threadhand agents --all` lists them."
        findings.append(Finding("warn", "agents", "There is none but the scripted demo.", fix))
    with closing(Store(":memory:")) as store:
        services = Services(config, store, catalog, supervisor, Pool(1), Hooks())
        for group in await asyncio.gather(*(_check_agent(services, name) for name in names)):
            findings += group
    return findings


async def _check_isolation(config: Config, supervisor: Supervisor) -> list[Finding]:
    """The default comes first."""
    level, findings = config.default_isolation, list[Finding]()
    others = (("container", image) for image in config.container.images)
    for each, image in dict.fromkeys([(level, default_image(config, level)), *others]):
        try:
            await supervisor.isolations["container" if image else level].check(image)
        except Refusal as refusal:
            findings.append(failed("isolation", refusal))
        else:
            findings.append(Finding("ok", "isolation", f"`{image or each}` is available."))
    if level == "host" and config.chat_is_on:
        text = "With `host`, every member can have code run with all the rights of this user."
        findings[0] = Finding("warn", "isolation", text, 'Set `isolation = "sandbox"`.')
    if os.geteuid() == 0:
        text = "The daemon would run as root, so agents could read files that only root may."
        findings.append(Finding("warn", "isolation", text, "Give it a user of its own."))
    return findings


async def _check_agent(services: Services, name: str) -> list[Finding]:
    config, catalog = services.config, services.catalog
    chosen = name in config.agents or name == catalog.default_name()
    if_broken: Verdict = "fault" if chosen else "warn"
    try:
        agent = catalog.get(name)
    except Refusal as refusal:
        return [failed(name, refusal, if_broken)]
    try:
        said, version = await _try_out(services, agent)
    except Refusal as refusal:
        finding = failed(name, refusal, if_broken)
    else:
        finding = Finding("ok", name, said)
        if doubt := agent.profile.doubt_about(version):
            fix = "Install a version that was tried, upgrade Threadhand, or rely on isolation."
            finding = Finding("warn", name, doubt, fix)
            agent = replace(agent, profile=replace(agent.profile, unasked=None))
    fix = "Rely on isolation for that, or use another agent there."
    return [
        finding,
        *(Finding("warn", "rules", text, fix) for text in rules_got_past(config, agent)),
    ]


async def _try_out(services: Services, agent: Agent) -> tuple[str, str]:
    """How it went, and its version. No prompt is sent, so a key is not known to be good."""
    async with trial_link(services, agent) as link:
        from core.agents.session import Session

        session = await Session.open(link, link.process.launch.workspace.cwd, [], None)
        await session.configure({})
        state = None
        if link.can("auth", "status"):
            with suppress(AgentError):
                state = (await link.request("auth/status", {})).get("state")
        await session.close()
    if state == "unauthenticated":
        site = f" ({agent.profile.site})" if agent.profile.site else ""
        raise NotSignedIn(
            agent.label,
            fix=f"Sign it in as this user{site}, or give it a key through `pass_env`.",
        )
    signed_in = "is signed in" if state == "authenticated" else "opens a session"
    return f"{f'{agent.label} {link.version}'.strip()} starts and {signed_in}.", link.version
