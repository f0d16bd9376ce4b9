"""The config, and the tokens in it."""

from bot.doctor.finding import Finding, failed
from core.config import Config
from core.errors import Refusal
from core.worktrees.enclosing import check_repo_paths
from core.worktrees.git import is_repository


async def check_config(config: Config) -> list[Finding]:
    read = " and ".join(map(str, config.sources))
    findings = [Finding("ok", "config", f"Read {read}." if read else "None, so defaults apply.")]
    for source in config.sources if config.secrets else ():
        if source.stat().st_mode & 0o004:
            text = f"Every user of this machine can read {source}."
            findings.append(Finding("warn", "config", text, f"Run `chmod o-rwx {source}`."))
    if not config.chat_is_on and not config.web.enabled:
        fix = "Set the tokens of Slack or Discord, or `web.enabled = true`."
        findings.append(Finding("fault", "config", "No platform is on.", fix))
    if config.chat_is_on and not config.access.admins and not config.access.members:
        fix = "Message the bot, which tells you your id, and add that to `access.admins`."
        findings.append(Finding("warn", "config", "Nobody may use the bot from chat.", fix))
    try:
        await check_repo_paths(config)
    except Refusal as refusal:
        return [*findings, failed("config", refusal)]
    for name, repo in config.repos.items():
        if not is_repository(repo.path):
            text = f"`repos.{name}` is outside git, so it gets no worktrees and no Undo."
            findings.append(Finding("warn", "config", text, "Run `git init` there, and commit."))
    return findings


async def check_slack(config: Config) -> list[Finding]:
    if not config.slack.bot_token:
        return []
    from adapters.slack.installation import check_installation

    try:
        identity = await check_installation(config.slack)
    except Refusal as refusal:
        return [failed("slack", refusal)]
    return [Finding("ok", "slack", f"Both tokens work in {identity.team}, with every scope.")]


async def check_discord(config: Config) -> list[Finding]:
    if not config.discord.token:
        return []
    from adapters.discord.connection import check_token

    try:
        bot = await check_token(config.discord)
    except Refusal as refusal:
        return [failed("discord", refusal)]
    if not bot.servers:
        return [
            Finding("warn", "discord", f"{bot.name} is in no server.", f"Open {bot.invite_link}")
        ]
    return [Finding("ok", "discord", f"The token of {bot.name} works, and it may read messages.")]
