"""The orders among features that people, or agents, can see."""

import importlib
import pkgutil

import bot
from bot.features.wiring import FEATURES, HEADER_MENU, REGISTRY, RESULT_BUTTONS, make_hooks


def names(steps):
    return [step.func.__name__ for step in steps]


def owners(functions):
    return [function.__module__.rpartition(".")[2] for function in functions]


def test_every_feature_is_listed_once():
    found = [m.name for m in pkgutil.walk_packages(bot.features.__path__, "bot.features.")]
    declared = [getattr(importlib.import_module(name), "FEATURE", None) for name in found]
    for feature in filter(None, declared):
        assert sum(listed is feature for listed in FEATURES) == 1


def test_setup_sees_the_files_of_a_review_or_a_fork():
    steps = ["check_out", "copy_files", "copy_ignored", "run_setup", "check_project"]
    assert names(make_hooks(None).set_up) == steps


def test_the_repositorys_instructions_lead_a_prompt():
    context = make_hooks(None).context
    assert owners(step.func for step in context) == [
        "repo_setup",
        "agent_tools",
        "attachments",
        "gates",
        "gates",
        "teamwork",
        "titles",
    ]


def test_the_budget_is_checked_before_an_admin_is_asked():
    assert names(make_hooks(None).admit) == ["within_budget", "settings_are_trusted", "catch_up"]


def test_the_order_of_menus_and_buttons():
    assert owners(HEADER_MENU) == ["export", "lifecycle", "browse", "release"]
    buttons = ["agents", "browse", "pull_requests", "races", "undo", "unknown_model"]
    assert owners(RESULT_BUTTONS) == buttons


def test_the_order_of_help():
    assert list(REGISTRY.commands_by_topic()) == [
        "Anywhere",
        "Starting work",
        "In a thread",
        "Agents",
        "Changes",
        "Shipping",
        "Running",
    ]
