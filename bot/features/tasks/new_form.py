"""The form that asks for a task and its options."""

from collections.abc import Iterable

from bot.features.tasks.cards import choice_label
from bot.framework.calls import Task
from bot.start.options import write_options
from bot.start.resolve import WHOLE_REPO
from core.config import Config
from core.delivery.cards import Action
from core.delivery.forms import Choice, Form, FormField

_LINES = {
    "branch": ("Base branch", "The new branch starts from it."),
    "name": ("New branch", "Left blank, it is named after the conversation."),
    "model": ("Model", ""),
    "effort": ("Effort", ""),
    "mode": ("Mode", "Such as plan."),
}
_WHEN = (Choice("now", "Start now"), Choice("draft", "Save as a draft"))


def new_form(config: Config, agents: Iterable[str], action: Action, task: Task) -> Form:
    """A field for an option has the option's name, and `more` takes the rest."""
    left = dict(task.options)

    def choice(name: str, label: str, values: Iterable[str]) -> FormField:
        known = {value.casefold(): value for value in values}
        choices = tuple(Choice(value, choice_label(value)) for value in known.values())
        chosen = known.get(left.pop(name, "").casefold(), "")
        return FormField(name, label, "choice", choices, default=chosen)

    projects = [name for repo in config.repos.values() for name in repo.projects]
    fields = [
        FormField("task", "Task", "text", required=not task.text, default=task.text),
        choice("repo", "Repository", config.repos),
        *([choice("project", "Project", [*projects, WHOLE_REPO])] if projects else []),
        choice("agent", "Agent", agents),
        FormField("when", "When", "choice", _WHEN, required=True, default="now"),
        *(
            FormField(name, label, default=left.pop(name, ""), hint=hint)
            for name, (label, hint) in _LINES.items()
        ),
    ]
    hint = "worktree=off on=BRANCH pr=123 in=ID skill=NAME isolation= image="
    fields.append(FormField("more", "More options", default=write_options(left), hint=hint))
    return Form("New conversation", action, tuple(fields), submit="Go")
