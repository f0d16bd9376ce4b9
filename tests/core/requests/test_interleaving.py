"""Requests, clicks, stops, releases and restarts in any order, against a ledger kept apart."""

import random
from collections import Counter
from pathlib import Path

from core.conversations.stopping import (
    cut_off_ending,
    cut_off_turns,
    is_waiting_on_people,
    stop_conversation,
)
from core.conversations.turns import Ending, end_turn, running_turn
from core.engine.agent_answers import is_yielding, take_responses
from core.errors import Refusal
from tests.support.in_memory import ACCOUNTS, Desk

ALLOWING = {"1": True, "conversation": True, "2": False, "note": False}
COMMANDS = ["make", "make", "touch x", "touch y", "deploy", "deploy", "ls", "rm x"]


class Machine:
    def __init__(self, chance):
        self.pick = chance.choice
        self.desk = Desk(Path(__file__).parent)
        self.db, self.id = self.desk.db, self.desk.id
        self.calls = set()
        self.asked = {}
        """By request: its command, and whose turn it was."""
        self.open = set()
        self.unheard = {}
        """Answers that were accepted, and that the agent is still owed."""
        self.credit = Counter()
        """Runs that the agent has been promised in a prompt."""
        self.standing, self.rejected = set(), set()

    @property
    def turn(self):
        return running_turn(self.db, self.id)

    def speak(self):
        self.desk.prompt(self.pick(["OWNER", "APPROVER", "MEMBER"]))
        self.start_a_turn()

    def start_a_turn(self):
        if self.turn:
            return
        turn = self.desk.next_turn()
        assert not (turn and self.open), "A turn started past an open request."
        if not self.open:
            owed = [request for request in self.unheard if self.unheard[request]]
            told = turn.text.count("allowed it") if turn and turn.origin == "answer" else 0
            assert told == len(owed)
            for request_id in self.unheard:
                assert f"permission for: {self.asked[request_id][0]}" in turn.text
            self.credit.update(self.asked[request_id][0] for request_id in owed)
            self.unheard.clear()
            for command in (self.asked[request_id][0] for request_id in owed):
                assert self.ask(command) == "p" or command in self.rejected | {"deploy"}

    def agent_asks(self):
        self.ask(self.pick(COMMANDS))

    def ask(self, command):
        if not (turn := self.turn):
            return None
        taken = self.desk.ask(command)
        if isinstance(taken, int):
            assert command not in ("ls", "rm x") and turn.state == "running"
            self.asked[taken] = (command, turn.author)
            self.calls.add(taken)
            self.open.add(taken)
            return None
        option = taken["outcome"].get("optionId")
        if option == "p" and self.credit[command]:
            self.credit[command] -= 1
        elif option == "p":
            assert command == "ls" or command in self.standing, "Nobody allowed that."
        return option

    def click(self):
        if not self.asked:
            return
        name, choice = self.pick(ACCOUNTS), self.pick([*ALLOWING, "1", "1", "1", "0"])
        request_id = self.pick([*sorted(self.open) * 3, self.pick(list(self.asked))])
        command, asker = self.asked[request_id]
        allowed = name in ("OWNER", "APPROVER", "ADMIN") and choice in ALLOWING
        if command == "deploy" and ALLOWING.get(choice):
            allowed &= choice != "conversation" and asker != f"slack:{name}"
        try:
            self.desk.answer(name, request_id, choice, note="Not so.")
        except Refusal as refusal:
            assert not (allowed and request_id in self.open) or "other than" in str(refusal)
            return
        assert allowed and request_id in self.open
        self.open.remove(request_id)
        self.unheard[request_id] = ALLOWING[choice]
        self.rejected |= set() if ALLOWING[choice] else {command}
        self.standing |= {command} if choice == "conversation" else set()
        if self.pick([True, False]):
            self.pass_answers_on()

    def pass_answers_on(self):
        responses = take_responses(self.db, dict.fromkeys(self.calls, "approval"), self.desk.now)
        assert responses.keys() == self.calls - self.open
        for request_id, response in responses.items():
            expected = {True: "p", False: "q", None: None}[self.unheard.pop(request_id, None)]
            assert response["outcome"].get("optionId") == expected
        self.calls -= responses.keys()

    def stop(self):
        stop_conversation(self.db, self.id, "Someone", self.desk.now)
        for ledger in (self.open, self.unheard, self.credit):
            ledger.clear()

    def finish_or_release(self):
        if not (turn := self.turn):
            return
        self.calls = set()
        waits = is_waiting_on_people(self.db, self.id) or is_yielding(turn)
        outcome = "stopped" if turn.state == "stopping" else "waiting" if waits else "done"
        end_turn(self.db, turn, Ending(outcome), self.desk.now)
        if outcome != "waiting":
            self.credit.clear()

    def restart(self):
        self.calls = set()
        for turn in cut_off_turns(self.db):
            end_turn(self.db, turn, cut_off_ending(self.db, turn), self.desk.now)

    def the_store_agrees_with_the_ledger(self):
        def in_state(state):
            return {row[0] for row in self.db.all("SELECT id FROM requests WHERE state = ?", state)}

        assert (in_state("open"), in_state("settled")) == (self.open, set(self.unheard))
        assert (self.desk.conversation.status == "approval") == bool(self.open)


def test_no_action_runs_unallowed_and_no_answer_is_lost_or_used_twice():
    steps = {
        Machine.speak: 2,
        Machine.start_a_turn: 4,
        Machine.agent_asks: 6,
        Machine.click: 10,
        Machine.pass_answers_on: 2,
        Machine.finish_or_release: 2,
        Machine.restart: 2,
        Machine.stop: 0.5,
    }
    for seed in range(80):
        machine = Machine(chance := random.Random(seed))
        for step in chance.choices(list(steps), list(steps.values()), k=120):
            step(machine)
            machine.the_store_agrees_with_the_ledger()
