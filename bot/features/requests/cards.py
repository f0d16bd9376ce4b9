"""Requests: as the cards of a thread, as rows of a list, and as the forms that answer them."""

import re

from bot.framework.words import duration, money
from core.config import Config
from core.conversations.notifying import whom_to_notify
from core.conversations.records import Conversation, get_conversation
from core.delivery import forms
from core.delivery.cards import Block, Button, Card, Code, Markdown, Note, Row, Text, act
from core.delivery.plain import shorten
from core.requests.answers import NOTE
from core.requests.choices import (
    FOR_CONVERSATION,
    Choice,
    action_of,
    choices_for,
    question_fields,
)
from core.requests.questions import Field, main_choice
from core.requests.rows import Request, get_request, visible
from core.store import Db

FROM_A_LIST = "row"
"""Marks the click of a control that is not on the card, so that no redraw will confirm it."""
_MOST_BUTTONS = 5
_ROW_CHARS = 300
_WISHES = {
    "read": "read a file",
    "search": "search files",
    "edit": "edit files",
    "delete": "delete files",
    "move": "move files",
    "fetch": "use the web",
    "switch_mode": "change its mode",
}


def request_card(db: Db, config: Config, request_id: str, *marks: str) -> Card | None:
    request = get_request(db, request_id)
    if request is None:
        return None
    conversation = get_conversation(db, request.conversation_id)
    title, blocks = _title(request), _content(request, conversation)
    if request.state != "open":
        return Card(title, (*blocks, Text(verdict(request))))
    buttons, menu = _controls(request, *marks)
    return Card(
        title,
        (*blocks, *map(Note, _hints(request, conversation))),
        buttons,
        menu,
        menu_label="Choose",
        tone="attention",
        notify=whom_to_notify(db, config, request),
    )


def request_row(db: Db, request: Request, now: float, url: str = "") -> Row:
    """An open request in a list. Nobody is asked to agree to what a row has no room for.

    Such a row has **Show** alone, which gives the whole card to whoever clicks.
    """
    conversation = get_conversation(db, request.conversation_id)
    title = _title(request)
    facts = f"{title} · waiting for {duration(now - request.created_at)}"
    lines = [_line(block) for block in _content(request, conversation)]
    whole = "\n".join(filter(None, lines))
    if None in lines or len(whole) > _ROW_CHARS:
        show = Button("Show", act("show_request", request.id), "primary")
        return Row(conversation.title, f"{facts}\n{request.title}", (show,), (), "attention", url)
    buttons, menu = _controls(request, FROM_A_LIST)
    return Row(conversation.title, f"{facts}\n{whole}", buttons, menu, "attention", url)


def _line(block: Block) -> str | None:
    if isinstance(block, Code):
        return None if re.search("[`\n]", block.text) else f"`{block.text}`"
    if isinstance(block, Markdown):  # A row cannot render headings or paragraphs.
        return None if re.search(r"^#|\n\s*\n", block.text.strip(), re.MULTILINE) else block.text
    return block.text if isinstance(block, Text | Note) else None


def verdict(request: Request) -> str:
    answer = request.answer
    if request.state == "withdrawn" or answer is None:
        return "Withdrawn."
    return f"{answer.name}: {answer.label}\n{answer.note}".strip()


def _title(request: Request) -> str:
    agent, is_open = request.body["agent"], request.state == "open"
    match request.kind:
        case "approval":
            action = action_of(request)
            wish = "run a command" if action.command else _WISHES.get(action.kind, "use a tool")
            return f"{agent} {'wants' if is_open else 'asked'} to {wish}"
        case "plan":
            return f"{agent}'s plan"
        case "question":
            return f"A question from {agent}"
        case "link":
            return f"{agent} {'asks' if is_open else 'asked'} you to open a link"
        case "budget" | "settings":
            return request.title


def _content(request: Request, conversation: Conversation) -> list[Block]:
    match request.kind:
        case "approval":
            return _action(request, conversation)
        case "plan":
            return [Markdown(request.as_plan["plan"])]
        case "question":
            return [
                Markdown(request.as_question["message"] or "…"),
                *_outline(question_fields(request)),
            ]
        case "link":
            link = request.as_link
            return [Text(link["message"] or "…"), Code(visible(link["url"]), "", "link.txt")]
        case "budget":
            spent = money(request.as_budget["spent"], conversation.currency)
            limit = money(request.as_budget["limit"], conversation.currency)
            return [Text(f"{spent} of {limit} is spent, so the next message is held back.")]
        case "settings":
            blocks: list[Block] = [Text("These files can stop the agent asking, or run commands.")]
            for file in request.as_settings["files"]:
                blocks.append(Text(f"`{visible(file['name'])}`"))
                if file["text"] is None:
                    blocks.append(Note("Not shown, as it may hold keys. Read it in the worktree."))
                elif file["text"].strip():
                    blocks.append(Code(visible(file["text"]), "", "settings.txt"))
            return blocks


def _action(request: Request, conversation: Conversation) -> list[Block]:
    guarded = request.as_approval.get("guarded", [])
    action = action_of(request).without_text_of(guarded)
    blocks: list[Block] = []
    if action.command:
        blocks.append(Code(visible(action.command), "sh", "command.sh"))
    else:
        paths = [f"`{path}`" for path in action.paths if f"+++ {path}\n" not in action.diff]
        if lines := [*([] if action.diff else [action.title]), *paths]:
            blocks.append(Text(visible("\n".join(lines))))
    if action.diff:
        blocks.append(Code(visible(action.diff), "diff", "change.diff"))
    if action.details:
        blocks.append(Code(visible(action.details), "json", "input.json"))
    for path in guarded:
        blocks.append(Note(visible(f"`{path}` is guarded, so what is written there is not shown.")))
    for path in action.replaced:
        blocks.append(Text(visible(f"This replaces all that is in `{path}`.")))
    for path, real in request.as_approval["links"].items():
        blocks.append(Text(visible(f"`{path}` leads to `{real}`.")))
    if action.command and action.cwd != str(conversation.folder):
        blocks.append(Note(visible(f"In `{action.cwd}`")))
    if action.reason:
        blocks.append(Note(f"The agent says: {visible(action.reason)}"))
    return blocks


def _outline(fields: list[Field]) -> list[Block]:
    if main := main_choice(fields):
        told = any(option.description or len(option.label) > 60 for option in main.options)
        lines = [": ".join(filter(None, [o.label, o.description])) for o in main.options]
        lines = lines if told or main.several else []
    else:
        lines = [": ".join(filter(None, [field.label, _hint(field)])) for field in fields]
        lines = lines if fields[1:] or any(map(_hint, fields)) else []
    return [Text("\n".join(f"• {line}" for line in lines))] if lines else []


def _hints(request: Request, conversation: Conversation) -> list[str]:
    match request.kind:
        case "approval" if request.askers:
            rule = request.as_approval["rule"]
            return [f"The rule `{rule}` needs someone other than who asked to allow this."]
        case "approval":
            hints = []
            if rule := request.as_approval["rule"]:
                hints.append(f"This could not be checked against the rule `{rule}`.")
            if FOR_CONVERSATION in choices_for(request) and action_of(request).is_about_files:
                hints.append(
                    f"For this conversation: any {action_of(request).kind} of these files."
                )
            return hints
        case "plan":
            return ["A reply here asks for changes."]
        case "question":
            return ["You can also answer with a reply here."]
        case "budget":
            body = request.as_budget
            more = f"Continue allows another {money(body['step'], conversation.currency)}"
            return [f"{more} today. Only an admin can." if "day" in body else f"{more}."]
        case "settings":
            return ["An admin's trust holds for this content, in all of the repository."]
    return []


def _controls(request: Request, *marks: str) -> tuple[tuple[Button, ...], tuple[Button, ...]]:
    choices = choices_for(request)
    many = request.kind == "question" and len(choices) > _MOST_BUTTONS + 1
    first = choices[0] if request.kind != "question" or choices[0].needs else None

    def control(choice: Choice) -> Button:
        action = act("answer", request.id, choice.id, *marks)
        return Button(choice.label, action, "primary" if choice == first else "plain")

    buttons = [control(each) for each in choices if not (many and each.id.isdecimal())]
    menu = [control(each) for each in choices if many and each.id.isdecimal()]
    if request.kind == "link" and re.fullmatch(r"https?://[!-~]{1,500}", request.as_link["url"]):
        buttons.insert(0, Button("Open the link", url=request.as_link["url"]))
    return tuple(buttons), tuple(menu)


def answer_form(request: Request, choice: Choice, *marks: str) -> forms.Form:
    action = act("answer", request.id, choice.id, *marks)
    if choice.needs == "note":
        note = forms.FormField(NOTE, "What should it do instead?", "text", required=True)
        return forms.Form(choice.label, action, (note,), intro=request.title)
    fields = tuple(map(_form_field, question_fields(request)))
    return forms.Form("Answer", action, fields, intro=shorten(request.as_question["message"], 1500))


def _hint(field: Field) -> str:
    expects = f"({field.expects})" if field.expects else ""
    return f"{field.schema.get('description') or ''} {expects}".strip()


def _form_field(field: Field) -> forms.FormField:
    default = field.schema.get("default")
    if not field.options:
        is_long = field.is_free_text and not field.expects and not field.is_secret
        text = "" if default is None or field.is_secret else field.shown(default)
        kind: forms.FieldKind = "text" if is_long else "line"
        return forms.FormField(field.key, field.label, kind, (), field.required, text, _hint(field))
    options = {str(at): option for at, option in enumerate(field.options)}
    defaults = default if isinstance(default, list) else [default]
    chosen = tuple(at for at, option in options.items() if option.value in defaults)
    return forms.FormField(
        field.key,
        field.label,
        "choices" if field.several else "choice",
        tuple(forms.Choice(at, o.label or "(none)", o.description) for at, o in options.items()),
        field.required,
        chosen if field.several else "".join(chosen[:1]),
        _hint(field),
    )
