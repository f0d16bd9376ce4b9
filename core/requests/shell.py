"""A shell command taken apart, so that rules can judge each thing that it would do."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from posixpath import basename
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

Word = str | None
"""None where only the running shell knows it: a variable, a glob, a substitution."""

MOST_CHARS = 20_000
MOST_WORDS = 500
_MOST_DEPTH = 4
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
WRAPPERS = {
    *("sudo", "doas", "env", "command", "builtin", "exec", "time", "timeout", "nice", "nohup"),
    *("setsid", "stdbuf", "xargs", "find", "watch", "busybox", "flock", "coproc"),
}
"""Programs that run a command given among their arguments."""
_PLAIN_NODES = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "redirected_statement"),
    *("command", "command_name", "file_redirect", "file_descriptor", "comment"),
    *("word", "number", "string", "string_content", "raw_string", "concatenation"),
}
_LITERAL = re.compile(
    r"""(?!~|\w+=.*~)(?:'[^']*+'|"(?:[^"\\$`]|\\["\\])*+"|\\[^\n]|[^\s'"\\$`*?\[{<>()|;&])++"""
)
_BETWEEN_WORDS = re.compile(rb"[ \t](?:[ \t]|\\\n)*+")
_STRAY_BACKSLASH = re.compile(rb"(?<![ \t])\\|\\(?!\n)")
"""Between tokens, the grammar skips an escaped blank. To a shell it is part of a word."""
_ODD_SPACE = re.compile(r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\u2060]")


@dataclass
class Script:
    commands: list[list[Word]] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    """These two are the files that redirects name."""
    plain: bool = True
    """Only fixed words, joined by `;`, `&&`, `|` and the like."""
    readable: bool = True
    """False when it may run a program that `commands` does not name."""
    words: int = 0


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def parse_script(text: str) -> Script:
    script = Script()
    _read(script, text, 0)
    script.plain &= script.readable and bool(script.commands)
    return script


def _read(script: Script, text: Word, depth: int) -> None:
    if text is None or depth > _MOST_DEPTH or _is_too_large(text):
        script.readable = False
        return
    source = text.encode(errors="replace")
    root = _parser().parse(source).root_node
    # The grammar takes more characters for blanks than a shell does.
    script.readable &= not root.has_error and not _ODD_SPACE.search(text)
    waiting, read_to = [root], 0
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if not node.children:
            script.readable &= not _STRAY_BACKSLASH.search(source[read_to : node.start_byte])
            read_to = node.end_byte
        script.plain &= not node.is_named or node.type in _PLAIN_NODES
        script.words += node.type in ("word", "number", "string", "raw_string")
        if script.words > MOST_WORDS:
            script.readable = False
            return
        if node.type == "command":
            _read_command(script, node, source, depth)
        elif node.type == "file_redirect":
            _read_redirect(script, node, source)
        elif node.type == "file_descriptor":
            script.readable &= _text(node, source).isdigit()
        elif node.type == "heredoc_redirect":
            # The grammar does not look for backticks in a here-document.
            quoted = re.match(rb"<<-?\s*['\"]", _text(node, source))
            script.readable &= bool(quoted) or b"`" not in _text(node, source)
    script.readable &= not _STRAY_BACKSLASH.search(source[read_to:])


def _is_too_large(text: str) -> bool:
    """The grammar takes quadratic time over pipes and here-documents."""
    return len(text) > MOST_CHARS or text.count("|") + text.count("<<") > MOST_WORDS


def _read_command(script: Script, node: "Node", source: bytes, depth: int) -> None:
    # The grammar joins a line that starts with a backslash to the one before; a shell does not.
    for left, right in pairwise(node.children):
        gap = source[left.end_byte : right.start_byte]
        joined = right.type.endswith("redirect") and not gap
        script.readable &= joined or bool(_BETWEEN_WORDS.fullmatch(gap))
        script.readable &= not _text(right, source).startswith(b"\n")
    named = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    words = [_word(each, source) for each in named[:MOST_WORDS]]
    script.plain &= None not in words
    if not words or words[0] is None:
        script.readable = False
        return
    program = basename(words[0])
    if program == "eval":
        _read(script, None if None in words else " ".join(filter(None, words[1:])), depth + 1)
    for at, word in enumerate(words if program in WRAPPERS else words[:1]):
        if word and basename(word) in _SHELLS:
            _read_shell(script, words[at + 1 :], depth)
            break
    if not (words[0] in _SHELLS and len(words) == 3 and words[1] in ("-c", "-lc")):
        script.commands.append(words)


def _read_shell(script: Script, arguments: list[Word], depth: int) -> None:
    operands = [word for word in arguments if not (word or "").startswith("-")]
    if any(re.fullmatch(r"-[a-z]*c[a-z]*", word or "") for word in arguments):
        for operand in operands:
            _read(script, operand, depth + 1)
    elif not operands or None in operands or "-s" in arguments:
        script.readable = False  # It runs whatever is piped in.


def _read_redirect(script: Script, node: "Node", source: bytes) -> None:
    targets = [_word(each, source) for each in node.children_by_field_name("destination")]
    operator = next((child.type for child in node.children if not child.is_named), "")
    # The grammar counts the command's later arguments as targets too.
    script.readable &= len(targets) <= 1
    for target in targets:
        if target is None:
            script.plain = False
        elif target != "/dev/null" and not (operator.endswith("&") and target.isdigit()):
            (script.reads if operator == "<" else script.writes).append(target)


def _text(node: "Node", source: bytes) -> bytes:
    return source[node.start_byte : node.end_byte]


def _word(node: "Node", source: bytes) -> Word:
    text = _text(node, source).decode(errors="replace")
    return "".join(shlex.split(text)) if _LITERAL.fullmatch(text) else None
