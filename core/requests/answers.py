"""Taking a person's answer, from a button, a form, a reply or the command line."""

from dataclasses import replace

from core.access.people import Person
from core.config import Config
from core.errors import Refusal
from core.requests.answerers import check_may_answer, too_late
from core.requests.choices import (
    FORM,
    IN_WORDS,
    REQUEST_CHANGES,
    Choice,
    action_of,
    choices_for,
    question_fields,
)
from core.requests.questions import Typed, check_answers, main_choice, read_reply
from core.requests.rows import Answer, Request, get_request, settle_request
from core.store import Db

NOTE = "note"
"""The key of a note among what was typed."""


class InvalidAnswer(Refusal):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(errors.values()), fix="The request is still open.")
        self.errors = errors


def find_request(db: Db, request_id: int | str) -> Request:
    if request := get_request(db, request_id):
        return request
    raise Refusal("There is no such request.", fix="Its conversation may have been deleted.")


def check_choice(
    db: Db, config: Config, person: Person, request: Request, choice_id: str
) -> Choice:
    """The choice, if this person could make it now."""
    choice = next((each for each in choices_for(request) if each.id == choice_id), None)
    if choice is None:
        raise Refusal("That is not one of this request's answers.", fix="Use its card.")
    _check(db, config, person, request, choice)
    return choice


def answer_request(
    db: Db,
    config: Config,
    person: Person,
    request_id: int | str,
    choice_id: str,
    typed: Typed,
    now: float,
) -> Answer:
    """The first authorised, valid answer settles the request. Any other is a `Refusal`."""
    request = find_request(db, request_id)
    choice = check_choice(db, config, person, request, choice_id)
    return _settle(db, person, request, choice, typed, now)


def answer_in_words(
    db: Db, config: Config, person: Person, request_id: int, text: str, now: float
) -> Answer:
    """Words answer a question, or ask for changes to a plan. They never approve."""
    request = find_request(db, request_id)
    typed = read_reply(question_fields(request), text) if request.kind == "question" else None
    if typed is not None:
        choice = Choice(FORM, "Answer", True)
    elif request.kind in ("question", "plan"):
        choice, typed = REQUEST_CHANGES if request.kind == "plan" else IN_WORDS, {NOTE: text}
    else:
        raise Refusal("Words cannot answer this request.", fix="Choose one of its answers.")
    _check(db, config, person, request, choice)
    return _settle(db, person, request, choice, typed, now)


def _check(db: Db, config: Config, person: Person, request: Request, choice: Choice) -> None:
    if request.state != "open":
        raise too_late(request)
    check_may_answer(db, config, request, person, agrees=choice.agrees)


def _settle(
    db: Db, person: Person, request: Request, choice: Choice, typed: Typed, now: float
) -> Answer:
    answer = Answer(person.id, person.name, choice.id, choice.label, choice.agrees)
    if choice.needs == "note":
        note = typed.get(NOTE, "")
        if not isinstance(note, str) or not note.strip():
            raise InvalidAnswer({NOTE: "The note is empty."})
        answer = replace(answer, note=note.replace("\r\n", "\n").strip())
    elif request.kind == "question" and choice.agrees:
        answer = _filled_in(request, answer, typed)
    subject = action_of(request).summary if request.kind == "approval" else request.title
    if not settle_request(db, request, answer, subject, now):
        raise too_late(find_request(db, request.id))
    return answer


def _filled_in(request: Request, answer: Answer, typed: Typed) -> Answer:
    fields = question_fields(request)
    if answer.choice != FORM and (main := main_choice(fields)):
        typed = {main.key: answer.choice}
    values, errors = check_answers(fields, typed)
    if not values and not errors and main_choice(fields):
        errors = {fields[0].key: f"{fields[0].label} needs an answer. Or decline the question."}
    if errors:
        raise InvalidAnswer(errors)
    given = [field for field in fields if field.name in values]
    alone = len(given) == 1 and (len(fields) == 1 or main_choice(fields))
    label = "; ".join(("" if alone else f"{f.label}: ") + f.shown(values[f.name]) for f in given)
    return replace(answer, label=label or answer.label, values=values)
