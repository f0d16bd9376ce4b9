"""Requests, clicks, stops, releases and restarts in any order, against a ledger kept apart."""

from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from core.conversations.answered import is_yielding, take_responses
from core.conversations.stopping import (
    end_interrupted_turns,
    is_waiting_on_people,
    stop_conversation,
)
from core.conversations.turns import Ending, end_turn, running_turn
from core.errors import Refusal
from tests.support.desk import ACCOUNTS, Desk

ALLOWING = {"1": True, "conversation": True, "2": False, "note": False}
COMMANDS = st.sampled_from(["make", "make", "touch x", "deploy", "ls", "rm x"])


class Requests(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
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
        self.standing = set()

    @property
    def turn(self):
        return running_turn(self.db, self.id)

    @initialize(command=COMMANDS)
    def begin(self, command):
        self.speak("OWNER")
        self.ask(command)

    @rule(name=st.sampled_from(["OWNER", "APPROVER", "MEMBER"]))
    def speak(self, name):
        self.desk.prompt(name)
        if not self.turn:
            self.start_a_turn()

    @precondition(lambda self: not self.turn)
    @rule()
    def start_a_turn(self):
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
            for request_id in owed[:1]:
                self.retry(self.asked[request_id][0])

    def retry(self, command):
        """What was allowed late runs with no second card, unless it was also rejected."""
        refused = self.db.value("SELECT 1 FROM requests WHERE answer ->> 'agrees' = 0")
        assert self.ask(command) == "p" or refused or command == "deploy"

    @rule(command=COMMANDS)
    def agent_asks(self, command):
        self.ask(command)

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

    @precondition(lambda self: self.asked)
    @rule(
        data=st.data(),
        name=st.sampled_from(ACCOUNTS),
        choice=st.sampled_from([*ALLOWING, "0"]),
        at_once=st.booleans(),
    )
    def click(self, data, name, choice, at_once):
        request_id = data.draw(st.sampled_from(sorted(self.asked, reverse=True)))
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
        self.standing |= {command} if choice == "conversation" else set()
        if at_once:
            self.pass_answers_on()

    @rule()
    def pass_answers_on(self):
        responses = take_responses(self.db, dict.fromkeys(self.calls, "approval"), self.desk.now)
        assert responses.keys() == self.calls - self.open
        for request_id, response in responses.items():
            expected = {True: "p", False: "q", None: None}[self.unheard.pop(request_id, None)]
            assert response["outcome"].get("optionId") == expected
        self.calls -= responses.keys()

    @rule()
    def stop(self):
        stop_conversation(self.db, self.id, "Someone", self.desk.now)
        for ledger in (self.open, self.unheard, self.credit):
            ledger.clear()

    @precondition(lambda self: self.turn)
    @rule()
    def finish_or_release(self):
        turn, self.calls = self.turn, set()
        waits = is_waiting_on_people(self.db, self.id) or is_yielding(turn)
        outcome = "stopped" if turn.state == "stopping" else "waiting" if waits else "done"
        end_turn(self.db, turn, Ending(outcome), self.desk.now)
        if outcome != "waiting":
            self.credit.clear()

    @rule()
    def restart(self):
        self.calls = set()
        end_interrupted_turns(self.db, self.desk.now)

    @invariant()
    def the_store_agrees_with_the_ledger(self):
        def in_state(state):
            return {row[0] for row in self.db.all("SELECT id FROM requests WHERE state = ?", state)}

        assert (in_state("open"), in_state("settled")) == (self.open, set(self.unheard))
        assert (self.desk.conversation.status == "approval") == bool(self.open)


TestRequests = Requests.TestCase
TestRequests.settings = settings(max_examples=120, stateful_step_count=40)
