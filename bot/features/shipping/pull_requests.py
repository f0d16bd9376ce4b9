"""Opening a pull request, hearing of it, and sending what was heard to the agent."""

import logging
import re
from functools import partial

from bot.features.shipping.git_jobs import Chore, describe_commit, describe_submodules, run_chore
from bot.features.shipping.pr_news import report_news
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler
from bot.start.messages import queue_prompt
from core.config import Config
from core.conversations.creating import CARRIES_ON
from core.conversations.lookups import first_turn_with_changes
from core.conversations.prompt_notes import quoted
from core.conversations.records import Conversation, find_conversation, get_conversation
from core.conversations.shared_extras import REVIEWS, SUBJECT
from core.conversations.transcript import said_in_turn
from core.conversations.turn_events import subscribe
from core.conversations.turns import Prompt, Turn
from core.delivery.cards import Button, Card, Note, Text, act
from core.delivery.events import Reply
from core.delivery.plain import shorten
from core.errors import Refusal
from core.integrations.github import github_for
from core.integrations.github_api import GitHubError
from core.integrations.github_watch import pull_request_of, watch, watch_pull_request
from core.shipping.findings import Finding, close_finding, get_finding
from core.shipping.publishing import Shipment
from core.store import Db
from core.worktrees.git import Checkout
from core.worktrees.publish import tip_of
from core.worktrees.remotes import find_remote

log = logging.getLogger(__name__)
_DRAFT = re.compile(r"(?:(?:--|—)draft\b|draft(?::|\.?$))\s*", re.I)
_CODE_OR_MENTION = re.compile(r"```.*?```|`[^`\n]*`|(?<!\w)(@[\w/-]+)", re.S)
_BODY_CHARS = 60_000
_MOST_LOGS = 5
_SENT = "That has been sent to the agent already."


async def open_pull_request(call: Call) -> None:
    """Commit, push and open a pull request. The first line is its title, the rest its text."""
    await run_chore(call, _chore(call.app, call.text))


async def press_open(press: Press) -> Reply:
    app, person, chore = press.app, press.person, _chore(press.app, "")
    conversation = await press.conversation(press.args[0])
    key = await app.store.run(chore.begin, app, conversation, person)
    app.tasks.spawn(chore.finish(app, conversation.id, person, key))
    return None


def _chore(app: App, typed: str) -> Chore:
    return Chore("Committing and pushing", partial(_publish, app, typed))


async def _publish(app: App, typed: str, shipment: Shipment) -> Card:
    settings, conversation = app.config.github, shipment.conversation
    remote, branch, base = shipment.require_remote(), shipment.branch, shipment.base
    if branch == base:
        raise Refusal(
            f"This conversation works on `{base}` itself, and a pull request needs another branch.",
            fix="`!commit` and `!push` work here.",
        )
    on_github = remote.is_on(settings.host)
    if on_github and settings.token is None:
        raise Refusal(
            "There is no GitHub token, so nothing was committed or pushed.",
            fix="An admin can set `github.token`. Or `!commit` and `!push`, for a link to open.",
        )
    draft = _DRAFT.match(typed)
    title, _, body = typed[draft.end() if draft else 0 :].partition("\n")
    made = await shipment.commit(title, app.mask.text)
    blocks = describe_commit(made)
    if not await shipment.count_own_commits() or (on_github and await _is_merged(app, shipment)):
        but = ", but for guarded files" if made.guarded else ""
        raise Refusal(
            f"There is no change that `{base}` lacks{but}, so nothing was opened.",
            output="\n".join(made.guarded),
        )
    blocks += await describe_submodules(shipment)
    pushed = await shipment.push()
    compare = remote.compare_link(base, branch)
    by_hand = (Button("Compare", url=compare),) if compare else ()
    if not on_github:
        why = Note(f"`{remote.name}` is not on `{settings.host}`, so open the pull request there.")
        return Card(f"Pushed {branch} to {remote.name}", (*blocks, why), by_hand, tone="good")
    title = shorten(app.mask.text(title or conversation.title), 250)
    body = _description(app, shipment, body.strip() or await app.store.run(_summary, conversation))
    try:
        pull, is_new = await github_for(settings).open_pull_request(
            remote.path, branch, base, title, body, draft=bool(draft)
        )
    except GitHubError as error:
        said = Text(f"`{branch}` is pushed, but no pull request was opened. {error}")
        return Card(blocks=(*blocks, said), buttons=by_hand, tone="bad")
    if is_new:
        await shipment.record(f"Opened pull request #{pull.number} of {pull.repo}")
    await app.store.run(watch_pull_request, conversation.id, pull.repo, pull.number, pull.url)
    what = "opened" if is_new else "updated" if pushed else "is up to date"
    link = Button("View on GitHub", url=pull.url)
    blocks = (Text(f"{pull.title}\n`{branch}` into `{pull.base}`"), *blocks)
    return Card(f"Pull request #{pull.number} {what}", blocks, (link,), tone="good")


async def _is_merged(app: App, shipment: Shipment) -> bool:
    """After a squash the base lacks the commits, and the last poll may be from before it."""
    if last := await app.store.run(pull_request_of, shipment.conversation.id):
        pull = await github_for(app.config.github).fetch_pull_request(last.repo, last.number)
        return pull.state == "merged" and pull.commit == await tip_of(shipment.checkout, "HEAD")
    return False


def _summary(db: Db, conversation: Conversation) -> str:
    """What the agent said of the task itself, rather than of a later repair."""
    first = first_turn_with_changes(db, conversation.id)
    return said_in_turn(db, first) if first else ""


def _description(app: App, shipment: Shipment, text: str) -> str:
    conversation = shipment.conversation
    names = " and ".join(dict.fromkeys([conversation.owner_name, shipment.person.name]))
    credit = f"Requested by {names}, written by {conversation.agent} through Threadhand."
    whole = app.mask.text(f"{text}\n\n---\n{credit}" if text else credit)
    # GitHub notifies whoever is named with an `@` outside code.
    quiet = _CODE_OR_MENTION.sub(lambda m: f"@\u200b{m[1][1:]}" if m[1] else m[0], whole)
    return quiet[-_BODY_CHARS:]


async def press_fix(press: Press) -> Reply:
    app, person, notice_id = press.app, press.person, press.args[0]
    if (finding := await app.store.run(get_finding, notice_id)) is None:
        raise Refusal(_SENT)
    await press.conversation(finding.conversation_id)
    text = "\n\n".join([finding.prompt, *await _fetch_logs(app.config, finding)])

    def send(db: Db) -> None:
        if not close_finding(db, notice_id, f"{person.name} sent this to the agent."):
            raise Refusal(_SENT)
        prompt = Prompt(person.id, person.name, text, "bot", extras=SUBJECT.entry(finding.subject))
        queue_prompt(db, app.config, finding.conversation_id, prompt)

    await app.store.run(send)
    return None


async def _fetch_logs(config: Config, finding: Finding) -> list[str]:
    logs = []
    for repo, job, name in finding.jobs[:_MOST_LOGS]:
        try:
            text = await github_for(config.github).fetch_log(repo, job)
            logs.append(f"The end of a job's log:\n{quoted(name)}\n{quoted(text)}")
        except GitHubError as error:
            logs.append(f"A job's log could not be read. {error}\n{quoted(name)}")
    return logs


def result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    conversation = get_conversation(db, turn.conversation_id)
    if not turn.changes or conversation.worktree == "off" or REVIEWS.get(conversation):
        return []
    pull = pull_request_of(db, conversation.id)
    label = "Update PR" if pull and pull.state == "open" else "Open PR"
    return [Button(label, act("open-pr", conversation.id))]


async def _adopt(app: App, turn: Turn) -> None:
    """A branch that was carried on may have a pull request already."""
    settings, store = app.config.github, app.store
    if not settings.token:
        return
    conversation = await store.run(find_conversation, turn.conversation_id)
    if not (conversation and conversation.branch and CARRIES_ON.get(conversation)):
        return
    if await store.run(pull_request_of, conversation.id):
        return
    try:
        repo = Checkout(conversation.repo_config(app.config).path)
        remote = await find_remote(repo, conversation.base)
        if remote and remote.is_on(settings.host):
            pull = await github_for(settings).find_pull_request(remote.path, conversation.branch)
            if pull:
                await store.run(
                    watch_pull_request, conversation.id, pull.repo, pull.number, pull.url
                )
    except Refusal as refusal:
        log.warning("Could not look for the pull request of %s: %s", conversation.id, refusal)


async def start(app: App) -> None:
    async def poll() -> None:
        await app.started.wait()
        await watch(app.store, app.config.github, partial(report_news, app.config))

    if app.config.github.token:
        app.tasks.spawn(poll())
    await subscribe(app.store, app.tasks, "pull requests", partial(_adopt, app))


FEATURE = Feature(
    "Shipping",
    commands=(Command("pr", open_pull_request, "[--draft] [TITLE]"),),
    handlers=(Handler("open-pr", press_open), Handler("fix", press_fix)),
    start=start,
)
