"""The features, and every order among them: of help, start-up, buttons and a turn's steps."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from bot.app import App
from bot.cards.header import header_card
from bot.cards.results import result_card
from bot.commands import (
    agent_tools,
    agents,
    answering,
    board,
    board_groups,
    board_rows,
    channel,
    choosing,
    console,
    context,
    digest,
    exporting,
    forking,
    guarding,
    help,
    inbox,
    isolation,
    lifecycle,
    listening,
    looking,
    masking,
    monitoring,
    moving,
    new,
    outsiders,
    overseeing,
    processes,
    pull_requests,
    queue,
    races,
    raising,
    releasing,
    resuming,
    reviewer,
    rights,
    runs,
    schedule,
    scripts,
    shipping,
    spares,
    teamwork,
    thread,
    titles,
    undoing,
    unoffered,
    unreachable,
    upkeep,
    workplace,
)
from bot.feature import Feature
from bot.table import Registry
from bot.teams import fetch_visible_in
from core.conversations.services import Hooks

P = ParamSpec("P")
T = TypeVar("T")

HEADER_MENU = (
    exporting.header_menu,
    lifecycle.header_menu,
    looking.header_menu,
    releasing.header_menu,
)
RESULT_BUTTONS = (
    agents.result_buttons,
    looking.result_buttons,
    pull_requests.result_buttons,
    races.result_buttons,
    undoing.result_buttons,
    unoffered.result_buttons,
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
    context.FEATURE,
    races.FEATURE,
    scripts.FEATURE,
    spares.FEATURE,
    # In a thread
    _SHARED_CARDS,
    choosing.FEATURE,
    listening.FEATURE,
    moving.FEATURE,
    queue.FEATURE,
    thread.FEATURE,
    answering.FEATURE,
    overseeing.FEATURE,
    unoffered.FEATURE,
    outsiders.FEATURE,
    unreachable.FEATURE,
    # Agents
    agents.FEATURE,
    exporting.FEATURE,
    forking.FEATURE,
    lifecycle.FEATURE,
    processes.FEATURE,
    resuming.FEATURE,
    teamwork.FEATURE,
    # Changes
    looking.FEATURE,
    releasing.FEATURE,
    undoing.FEATURE,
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
        restore=steps(releasing.restore),
        # `setup` comes late, so that it sees the files of a review or a fork.
        furnish=steps(
            reviewer.check_out,
            forking.copy_files,
            workplace.copy_ignored,
            workplace.run_setup,
            workplace.check_project,
        ),
        admit=steps(guarding.within_budget, guarding.settings_are_trusted, isolation.catch_up),
        linked=steps(exporting.log_protocol, masking.learn_secrets_of_agent),
        mcp_servers=steps(agent_tools.offer_tools, workplace.mcp_servers),
        context=steps(
            workplace.instructions,
            agent_tools.tell_of_no_tools,
            context.attach,
            guarding.instructions,
            guarding.warn_of_untried_version,
            teamwork.explain_names,
            titles.name_once_at_work,
        ),
        before_isolating=steps(isolation.begin_handover, raising.move_in),
        take_git=steps(isolation.take_git),
        give_git=steps(isolation.give_git),
        strays=steps(isolation.fetch_strays),
    )
