"""The features, and every order among them: of help, start-up, buttons and a turn's steps."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from bot.features.agents import agents, lifecycle, processes
from bot.features.board import board, board_groups, board_rows
from bot.features.changes import browse, release, undo
from bot.features.inbox import digest, inbox
from bot.features.operations import console, masking, monitoring, upkeep
from bot.features.races import races
from bot.features.requests import controls, gates, handlers, rights
from bot.features.runs import runs
from bot.features.schedules import schedule
from bot.features.sessions import export, fork, resume, transfer
from bot.features.shipping import pull_requests, reviewer, shipping
from bot.features.tasks import (
    attachments,
    channel,
    isolation,
    new,
    raising,
    repo_setup,
    scripts,
    spares,
    titles,
)
from bot.features.teamwork import agent_tools, teamwork
from bot.features.teamwork.teams import fetch_visible_in
from bot.features.thread import (
    help,
    model,
    mute,
    outsiders,
    queue,
    thread,
    unknown_model,
    unreachable,
)
from bot.features.thread.header_card import header_card
from bot.features.thread.result_card import result_card
from bot.framework.app import App
from bot.framework.feature import Feature
from bot.framework.registry import Registry
from core.conversations.services import Hooks

P = ParamSpec("P")
T = TypeVar("T")

HEADER_MENU = (
    export.header_menu,
    lifecycle.header_menu,
    browse.header_menu,
    release.header_menu,
)
RESULT_BUTTONS = (
    agents.result_buttons,
    browse.result_buttons,
    pull_requests.result_buttons,
    races.result_buttons,
    undo.result_buttons,
    unknown_model.result_buttons,
)
_SHARED_CARDS = Feature(
    cards={
        "header": partial(header_card, menus=HEADER_MENU),
        "result": partial(result_card, makers=RESULT_BUTTONS),
    }
)

# They start in this order, and help lists their topics and commands in it.
FEATURES = (
    # Branches made on the host are marked before anything copies the shared history.
    raising.FEATURE,
    isolation.FEATURE,
    masking.FEATURE,
    agent_tools.FEATURE,
    # Anywhere
    board.FEATURE,
    board_groups.FEATURE,
    board_rows.FEATURE,
    console.FEATURE,
    digest.FEATURE,
    help.FEATURE,
    inbox.FEATURE,
    schedule.FEATURE,
    # Starting work
    channel.FEATURE,
    new.FEATURE,
    attachments.FEATURE,
    races.FEATURE,
    scripts.FEATURE,
    spares.FEATURE,
    # In a thread
    _SHARED_CARDS,
    model.FEATURE,
    mute.FEATURE,
    transfer.FEATURE,
    queue.FEATURE,
    thread.FEATURE,
    handlers.FEATURE,
    controls.FEATURE,
    unknown_model.FEATURE,
    outsiders.FEATURE,
    unreachable.FEATURE,
    # Agents
    agents.FEATURE,
    export.FEATURE,
    fork.FEATURE,
    lifecycle.FEATURE,
    processes.FEATURE,
    resume.FEATURE,
    teamwork.FEATURE,
    # Changes
    browse.FEATURE,
    release.FEATURE,
    undo.FEATURE,
    # Shipping and running
    pull_requests.FEATURE,
    reviewer.FEATURE,
    runs.FEATURE,
    shipping.FEATURE,
    # In the background
    monitoring.FEATURE,
    upkeep.FEATURE,
)
REGISTRY = Registry(FEATURES)


def make_hooks(app: App) -> Hooks:
    """Where features join the turn loop."""

    def steps(*functions: Callable[Concatenate[App, P], T]) -> tuple[Callable[P, T], ...]:
        return tuple(partial(function, app) for function in functions)

    return Hooks(
        authorize=steps(
            rights.note_removed_owner_of_turn, rights.authorize_turn, rights.authorize_mode
        ),
        before_request=steps(rights.note_removed_owner),
        lapsed_granters=steps(rights.fetch_lapsed_granters),
        visible_in=steps(fetch_visible_in),
        check_spare=steps(spares.check_taken),
        restore=steps(release.restore),
        # `setup` comes late, so that it sees the files of a review or a fork.
        set_up=steps(
            reviewer.check_out,
            fork.copy_files,
            repo_setup.copy_ignored,
            repo_setup.run_setup,
            repo_setup.check_project,
        ),
        admit=steps(gates.within_budget, gates.settings_are_trusted, isolation.catch_up),
        linked=steps(export.log_protocol, masking.learn_secrets_of_agent),
        mcp_servers=steps(agent_tools.offer_tools, repo_setup.mcp_servers),
        context=steps(
            repo_setup.instructions,
            agent_tools.tell_of_no_tools,
            attachments.attach,
            gates.instructions,
            gates.warn_of_untried_version,
            teamwork.explain_names,
            titles.name_once_at_work,
        ),
        before_isolating=steps(isolation.begin_handover, raising.move_in),
        take_git=steps(isolation.take_git),
        give_git=steps(isolation.give_git),
        strays=steps(isolation.fetch_strays),
    )
