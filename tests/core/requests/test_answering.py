from dataclasses import replace

import pytest

from bot.features.requests.cards import request_card, request_row
from core.agents.catalog import Agent
from core.agents.profiles import PROFILES
from core.config.agents import AgentConfig
from core.config.limits import LimitsConfig
from core.conversations.creating import StartSpec, create_conversation
from core.conversations.notifying import whom_to_notify
from core.conversations.records import patch_choices
from core.conversations.stopping import expire_requests, retry_turn, stop_conversation
from core.conversations.switching import switch_agent
from core.conversations.turns import Ending, Prompt, end_turn, queue_turn
from core.delivery.places import console_thread
from core.delivery.plain import card_text
from core.engine.agent_answers import take_responses
from core.engine.agent_requests import MOST_OPEN, put_to_people, question_draft
from core.engine.gates import admit_by_budget, admit_by_settings, read_settings_files
from core.errors import Refusal
from core.requests.answerers import may_answer
from core.requests.answers import answer_in_words
from core.requests.modes import check_mode
from core.requests.policy import judge_command
from core.requests.rows import get_request, open_requests, withdraw_request
from core.teamwork.messages import record_errand
from tests.support.in_memory import ACCOUNTS, OPTIONS, Desk


def labels(card):
    return [button.label for button in card.buttons]


def start(desk, name="OWNER"):
    desk.prompt(name)
    return desk.next_turn()


@pytest.mark.parametrize("clicked", [False, True])
def test_stop_answers_the_call_once_even_just_after_a_click(desk, clicked):
    start(desk)
    request_id = desk.ask("make")
    if clicked:
        desk.answer("OWNER", request_id, "1")
    stop_conversation(desk.db, desk.id, "Someone", desk.now)
    responses = take_responses(desk.db, {request_id: "approval"}, desk.now)
    assert responses == {request_id: {"outcome": {"outcome": "cancelled"}}}
    assert labels(request_card(desk.db, desk.config, request_id)) == []
    with pytest.raises(Refusal, match="withdrawn"):
        desk.answer("OWNER", request_id, "1")


def test_a_request_that_expires_is_withdrawn_and_never_allowed(desk):
    request = get_request(desk.db, desk.ask("make"))
    expire_requests(desk.db, 60, request.created_at + 59)
    assert open_requests(desk.db)
    expire_requests(desk.db, 60, request.created_at + 61)
    assert get_request(desk.db, request.id).state == "withdrawn"


def test_always_is_offered_only_by_choice_or_when_nothing_else_allows(desk):
    def offered(*options):
        return labels(request_card(desk.db, desk.config, desk.ask("make", options)))

    assert "Always" not in offered(*OPTIONS)
    assert offered(OPTIONS[0]) == ["Always", "Reject", "Reject with a note"]
    desk.config = desk.config.model_copy(
        update={"agents": {"scripted": AgentConfig(always_options=True)}}
    )
    assert "Always" in offered(*OPTIONS)


def test_leaving_plan_mode_with_a_text_is_a_plan(desk):
    text = {"type": "content", "content": {"type": "text", "text": "1. Sweep"}}
    call = {"kind": "switch_mode", "title": "Ready?", "content": [text]}
    assert get_request(desk.db, desk.ask(**call)).kind == "approval"
    patch_choices(desk.db, desk.id, mode="plan")
    assert get_request(desk.db, desk.ask(**call)).body["plan"] == "1. Sweep"


def test_who_may_answer_and_who_is_told(desk):
    start(desk, "APPROVER")

    def who(command):
        request = get_request(desk.db, desk.ask(command))
        able = [n for n in ACCOUNTS if may_answer(desk.db, desk.config, request, desk.person(n))]
        return able, whom_to_notify(desk.db, desk.config, request)

    assert who("make") == (["OWNER", "APPROVER", "ADMIN"], ("slack:OWNER", "slack:APPROVER"))
    assert who("deploy") == (["OWNER", "ADMIN"], ("slack:OWNER",))


def test_whoever_had_a_hand_in_any_turn_is_no_second_person(desk, tmp_path):
    def able():
        request = get_request(desk.db, desk.ask("deploy"))
        withdraw_request(desk.db, request.id)
        return [n for n in ACCOUNTS if may_answer(desk.db, desk.config, request, desk.person(n))]

    def end(turn, outcome):
        return end_turn(desk.db, turn, Ending(outcome), desk.now)

    retry_turn(desk.db, end(start(desk), "failed"), desk.person("APPROVER"), desk.now)
    turn = desk.next_turn()
    assert able() == ["ADMIN"]
    end(turn, "done")
    start(desk, "MEMBER")
    assert able() == ["ADMIN"]

    desk = Desk(tmp_path)
    turn = start(desk)
    assert able() == ["APPROVER", "ADMIN"]
    schema = {"type": "object", "properties": {"what": {"type": "string"}}}
    asked = put_to_people(desk.db, desk.id, question_draft("What now?", schema), desk.now)
    answer_in_words(desk.db, desk.config, desk.person("APPROVER"), asked, "deploy", desk.now)
    take_responses(desk.db, {asked: "question"}, desk.now)
    assert able() == ["ADMIN"]

    end(turn, "done")
    queue_turn(desk.db, desk.id, Prompt("slack:ADMIN", "ADMIN", "Fix it", "bot"), desk.now)
    desk.next_turn()
    assert able() == []


def test_asking_through_another_agent_is_still_asking(desk):
    start(desk, "APPROVER")
    sender, owner = desk.conversation, desk.person("OWNER")
    spec, place = StartSpec("shop", "scripted", "host"), console_thread("other")
    desk.id = create_conversation(desk.db, desk.config, spec, owner, place, "Other", desk.now)
    turn_id = queue_turn(desk.db, desk.id, Prompt(owner.id, owner.name, "deploy", "bot"), desk.now)
    record_errand(desk.db, desk.config, sender, desk.conversation, turn_id, "Messaged")
    desk.next_turn()
    with pytest.raises(Refusal, match="other than who asked"):
        desk.answer("APPROVER", desk.ask("deploy"), "1")


def test_all_that_changes_what_a_command_does_is_shown_and_judged(desk):
    def ask(**given):
        return desk.ask(kind="execute", rawInput=given)

    def shown(**given):
        return card_text(request_card(desk.db, desk.config, ask(**given)))

    assert ask(command="ls", description="Look", timeout=5)["outcome"]["optionId"] == "p"
    assert ask(command="sudo", args=["rm", "x"])["outcome"]["optionId"] == "q"
    assert "ls -l 'a b'" in shown(command="ls", args=["-l", "a b"])
    assert "/srv" in shown(command="ls", additionalPermissions={"write": ["/srv"]})
    assert "git push origin main" in shown(
        command="# -----BEGIN PRIVATE KEY-----\ngit push origin main"
    )


def test_a_card_keeps_the_name_of_the_agent_that_asked(desk):
    request_id = desk.ask("make")
    switch_agent(desk.db, desk.id, "codex", desk.person("OWNER"), desk.now)
    card = request_card(desk.db, desk.config, request_id)
    assert (card.title, labels(card)) == ("scripted asked to run a command", [])


def test_a_row_offers_answers_only_beside_the_whole_command(desk):
    def row(command):
        return request_row(desk.db, get_request(desk.db, desk.ask(command)), desk.now)

    assert "`make all`" in row("make all").detail and "Yes" in labels(row("make all"))
    assert labels(row("make " * 100)) == labels(row("make\nmore")) == ["Show"]


def test_a_grant_does_not_follow_a_link_that_was_changed(desk, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "first")
    call = {"kind": "read", "locations": [{"path": str(link)}]}
    request_id = desk.ask(**call)
    assert "leads to" in card_text(request_card(desk.db, desk.config, request_id))
    desk.answer("OWNER", request_id, "conversation")
    take_responses(desk.db, {request_id: "approval"}, desk.now)
    assert desk.ask(**call)["outcome"]["optionId"] == "p"
    link.unlink()
    link.symlink_to(tmp_path / "second")
    assert desk.ask(**call) == request_id + 1


def test_overwriting_a_file_is_not_shown_as_making_one(desk, tmp_path):
    (file := tmp_path / "there").write_text("old")
    request_id = desk.ask(
        kind="edit", content=[{"type": "diff", "path": str(file), "newText": "x"}]
    )
    assert "replaces all" in card_text(request_card(desk.db, desk.config, request_id))


def test_an_agent_cannot_open_requests_without_end(desk):
    taken = [desk.ask(f"make {number}") for number in range(MOST_OPEN + 1)]
    assert taken[-2:] == [MOST_OPEN, {"outcome": {"outcome": "cancelled"}}]


def test_a_command_by_hand_meets_the_rules_and_roles(desk):
    workspace = desk.conversation.workspace(desk.config)

    def runs(name, command):
        person = desk.person(name)
        return not judge_command(desk.db, desk.config, person, workspace, command, desk.now)

    assert runs("MEMBER", "ls") and runs("OWNER", "make") and runs("APPROVER", "make $X")
    assert not any(runs("ADMIN", command) for command in ("ls; rm x", "deploy", "$X"))
    assert not runs("MEMBER", "make")
    assert desk.db.value("SELECT count(*) FROM audit") == 7


def test_wider_modes_are_for_admins(desk):
    codex = Agent("codex", PROFILES["codex"], (), AgentConfig())
    for mode in ("Plan", "read-only", "workspace-write"):
        check_mode(desk.config, desk.person("MEMBER"), codex, mode)
    check_mode(desk.config, desk.person("ADMIN"), codex, "agent-full-access")
    with pytest.raises(Refusal, match="for admins"):
        check_mode(desk.config, desk.person("MEMBER"), codex, "agent")


def test_a_daily_budget_is_one_persons_and_starts_again_each_day(desk):
    config = desk.config.model_copy(update={"limits": LimitsConfig(daily_budget=5)})
    spent = start(desk)
    desk.db.update("turns", spent.id, cost=6)
    end_turn(desk.db, spent, Ending("done"), desk.now)
    turn = start(desk)
    assert admit_by_budget(desk.db, config, replace(turn, author="slack:MEMBER"), desk.now)
    assert admit_by_budget(desk.db, config, turn, desk.now + 86_400)
    assert not admit_by_budget(desk.db, config, turn, desk.now)
    end_turn(desk.db, turn, Ending("waiting"), desk.now)
    (request,) = open_requests(desk.db)
    assert whom_to_notify(desk.db, config, request) == ("slack:ADMIN",)
    with pytest.raises(Refusal, match="daily budget is for admins"):
        desk.answer("OWNER", request.id, "continue")
    desk.answer("ADMIN", request.id, "continue")
    assert desk.next_turn().id == turn.id
    assert admit_by_budget(desk.db, config, turn, desk.now)


def test_settings_are_trusted_by_content_and_a_linked_file_is_not_shown(desk, tmp_path):
    workspace = desk.conversation.workspace(desk.config)
    (workspace.folder / ".gemini").mkdir(parents=True)
    (workspace.folder / ".gemini/settings.json").symlink_to(private := tmp_path / "private")
    private.write_text("a secret")

    def admitted(turn):
        files = read_settings_files(PROFILES["gemini"], workspace)
        return admit_by_settings(desk.db, desk.conversation, turn, files, desk.now)

    turn = start(desk)
    assert not admitted(turn)
    end_turn(desk.db, turn, Ending("waiting"), desk.now)
    (request,) = open_requests(desk.db)
    assert "a secret" not in card_text(request_card(desk.db, desk.config, request.id))
    desk.answer("ADMIN", request.id, "continue")
    assert admitted(desk.next_turn())
    private.write_text("changed")
    assert not admitted(turn)
    (workspace.folder / ".env").write_text("BASH_ENV=./run.sh")
    found = read_settings_files(PROFILES["gemini"], workspace)
    assert (found[0]["name"], found[0]["text"]) == (".env", None)
