"""Looking for whatever would stop the bot or surprise its operator. It can run beside a daemon."""

import asyncio
from pathlib import Path

from bot.doctor import agents, machine, settings
from bot.doctor.finding import Finding, failed
from core.config.loading import load_config
from core.delivery.masking import Masker
from core.errors import Refusal
from core.starting.known_secrets import configured_secrets


async def examine(config_path: Path | None) -> list[Finding]:
    try:
        config = load_config(config_path)
    except Refusal as refusal:
        return _masked([failed("config", refusal), *await machine.check_tools()], Masker())
    mask = Masker(configured_secrets(config))
    groups = await asyncio.gather(
        settings.check_config(config),
        settings.check_slack(config),
        settings.check_discord(config),
        machine.check_tools(),
        machine.check_disk(config),
        agents.check_agents(config, mask),
    )
    return _masked([finding for group in groups for finding in group], mask)


def _masked(findings: list[Finding], mask: Masker) -> list[Finding]:
    return [mask.within(finding) for finding in findings]
