"""Reading the options that lead a task, as in `repo=shop agent=codex fix the build`."""

import re
from collections.abc import Iterable, Mapping

from bot.framework.calls import Task
from core.delivery.plain import shorten
from core.errors import Refusal, code_list

OPTION_NAMES = (
    *("repo", "project", "branch", "name", "on", "pr", "in", "worktree"),
    *("agent", "model", "effort", "mode", "isolation", "image", "skill"),
)
_OPTION = re.compile(
    r"""\s*(?P<name>[A-Za-z]+)=(?!=)(?:["“”„](?P<double>[^"“”\n]*)["“”]"""
    r"""|['‘’](?P<single>[^'‘’\n]*)['‘’]|`(?P<code>[^`\n]*)`|(?P<bare>\S*?))[,;]?(?=\s|$)"""
)
_LONGEST_VALUE = 300
_LISTED = 30


class Unclear(Refusal):
    """An option is missing or unknown, and one of `choices` would settle it."""

    def __init__(self, option: str, choices: Iterable[str], typed: str = "", why: str = "") -> None:
        self.option, self.choices, self.typed = option, list(choices), typed
        listed = code_list(self.choices[:_LISTED])
        more = f" and {n:,} more" if (n := len(self.choices) - _LISTED) > 0 else ""
        super().__init__(
            why or f"`{option}={typed}` is not one of the choices.",
            fix=f"`{option}=` can be {listed}{more}." if listed else f"Leave out `{option}=`.",
        )


def parse_task(text: str) -> Task:
    """The first word that is not a known option begins the task, whatever `=` it holds."""
    options: dict[str, str] = {}
    at = 0
    while (found := _OPTION.match(text, at)) and (name := found["name"].lower()) in OPTION_NAMES:
        value = (found["double"] or found["single"] or found["code"] or found["bare"] or "").strip()
        if not listed(value):
            raise Refusal(f"`{name}=` has no value.", fix="Put it right after the `=`, no space.")
        if name == "skill":
            value = options[name] = ",".join(dict.fromkeys(listed(options.get(name), value)))
        if len(value) > _LONGEST_VALUE:
            raise Refusal(
                f"`{name}={shorten(value, 40)}` is too long.",
                fix=f"A value has at most {_LONGEST_VALUE} characters.",
            )
        if options.setdefault(name, value) != value:
            raise Refusal(f"`{name}=` is given twice, differently.", fix="Keep one of them.")
        at = found.end()
    return Task(text[at:].strip(), options)


def parse_options(text: str) -> dict[str, str]:
    """For text that holds nothing else."""
    task = parse_task(text)
    if task.text:
        raise Refusal(
            f"`{shorten(task.text.split()[0], 40)}` is not an option.",
            fix=f"The options are {', '.join(f'`{name}=`' for name in OPTION_NAMES)}.",
        )
    return task.options


def write_options(options: Mapping[str, str]) -> str:
    """As a person would type them."""

    def quoted(value: str) -> str:
        if not re.search(r"""\s|^[="“”„'‘’`]|[,;]$""", value):
            return value
        free = (marks[0] for marks in ('"“”', "'‘’", "`") if set(marks).isdisjoint(value))
        mark = next(free, "")
        return f"{mark}{value}{mark}"

    return " ".join(f"{name}={quoted(value)}" for name, value in options.items())


def listed(*values: str | None) -> list[str]:
    """The items of values such as `a,b`."""
    items = (item.strip() for value in values if value for item in value.split(","))
    return [item for item in items if item]


def pick(option: str, typed: str, valid: Iterable[str]) -> str:
    """The valid value that was typed, in any case."""
    names = list(valid)
    if found := [name for name in names if name.casefold() == typed.casefold()]:
        return typed if typed in found else found[0]
    raise Unclear(option, names, typed)
