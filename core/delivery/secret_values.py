"""What counts as a secret: a value under a secret's name, a URL's password, a random string."""

import io
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

SHORTEST = 8
"""A shorter value, such as `true` or `3000`, would be hidden all over ordinary text."""

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r"(?!(?:mon|tur|hot)key$|(?:by|com|ask)pass$)"
    r"(?:.*(?:key|token|secret|pass|passwd|password|passphrase)|.+pwd|keys|secrets|passwords"
    r"|credentials?|creds|auth|authorization|cookie|pat|pw|salt|pepper|passcode|mnemonic)"
)
_ABOUT_A_SECRET = {
    "url", "uri", "endpoint", "host", "domain", "port", "sock", "file", "path", "dir", "env",
    "id", "name", "user", "username", "email", "issuer", "audience", "scope", "scopes", "region",
    "type", "method", "mode", "provider", "driver", "backend", "strategy", "algorithm", "prefix",
    "enabled", "required", "ttl", "expiry", "lifetime", "timeout", "length", "version", "stdin",
    "model", "class", "header", "location", "redirect", "callback", "realm", "samesite", "limit",
    "expires", "expiration", "in", "subject", "template", "hasher", "policy", "separator",
}  # fmt: skip
"""Last words, as in `AUTH_URL` and `PASSWORD_FILE`."""
_SWITCHES = {"no", "use", "skip", "with", "enable", "disable", "require"}
_OTHER_KEYS = re.compile(
    r"\b(?:(?:cache|sort|primary|partition|foreign|public|publishable) key"
    r"|auth (?:database|db|connection|source|guard|service|server))\b"
)
_PLACEHOLDERS = {
    "password", "changeme", "change-me", "change_me", "postgres", "postgresql", "rabbitmq",
    "database", "development", "production", "localhost", "127.0.0.1", "disabled", "required",
    "optional", "placeholder", "undefined", "username",
}  # fmt: skip
_REFERENCE = re.compile(r"\$\(.*|\$\{.*\}|\$[A-Z_][A-Z0-9_]*")
_PATH = re.compile(
    r"(?:~|\.{1,2})?/(?:[\w.@ -]+/)*[\w.@ -]*|[\w./-]+\.(?:pem|key|crt|p12|pfx|pub|json|ya?ml)"
)
_COMMENT = re.compile(r"(?<!\S)#")
_PROSE = re.compile(r"[A-Za-z][a-z]*+(?:[,.]? [A-Za-z]|://)")
"""A word that more words follow, or a link."""
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|Bot) +", re.IGNORECASE)
_LOGIN = re.compile(r"(?:://|(?<!\S)(?:-u|--user)[ =]['\"]?(?=\S{0,200}:))([^\s/:@]*):")
_PASSWORD_IN_URL = re.compile(r"[^\s/]+(?=@)")
_SETTING = re.compile(
    r"(?<![\w.-])(?:(?P<flag>--[\w-]++)[ \t]++(?!-)|(?P<scheme>Bearer)[ \t]++"
    r"|(?P<name>[\w.-]++)(?:[\"']?[ \t]*+=|[\"'][ \t]*+:|:(?=[ \t]))[ \t]*+)"
)
_VALUE = re.compile(
    rf"(?i:{_SCHEME.pattern})?(?:([\"'`])(?P<quoted>.{{0,4096}}?)\1|[\"'`]?(?P<bare>\S{{1,4096}}))"
)
_COLON_LINE = re.compile(r"^[ \t]*+([\w.-]++)[ \t]*+:[ \t]*+([^\"'`\s].*)", re.MULTILINE)
_PIECE = re.compile(r"[^\s\"'`:;,&?@=()<>{}\[\]|\\]+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_BASE64 = re.compile(r"(?=.*[A-Z])[A-Za-z0-9+/]{20,}=*")
_SYLLABLE = re.compile(rf"{_NAME_WORD.pattern}|\d+")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Of a variable, a header, an option or a JSON key: `DB_PASS`, `apiKey`, `SECRET_KEY_BASE`."""
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    if not words or words[0] in _SWITCHES or words[-1] in _ABOUT_A_SECRET:
        return False
    # `PWD` alone is the shell's folder.
    if "pwd" in words[1:] or name == "Pwd":
        return True
    return any(map(_SECRET_WORD.fullmatch, _OTHER_KEYS.sub("", " ".join(words)).split()))


def looks_random(text: str) -> bool:
    """Whether some stretch of it is neither words nor a number, as a model's name or a date is."""
    if _BASE64.fullmatch(text) and _is_jumble(re.sub("[+/=]", "", text)):
        return True
    return bool(_UUID.search(text)) or any(map(_is_jumble, re.findall(r"[A-Za-z0-9]{8,}", text)))


def _is_jumble(run: str) -> bool:
    syllables = _SYLLABLE.findall(run)
    if len(syllables) >= 5 and len(run) / len(syllables) < 3:
        return True
    if len(run) < 16 or run.isdecimal():
        return False
    numbers = sum(map(str.isdecimal, syllables))
    return numbers >= 2 or bool(re.search(r"(?i)[b-df-hj-np-tv-xz]{7}|^[0-9a-f]+$", run))


def secrets_in_settings(settings: Mapping[str, str]) -> set[str]:
    """The secret values among variables or headers that were set for the bot or a repository."""
    found = secrets_in_environment(settings)
    for value in settings.values():
        found |= secrets_in_text(value)
    return found


def secrets_in_environment(variables: Mapping[str, str]) -> set[str]:
    """Looks do not count here: what a process inherits is full of commit ids and host names."""
    found: set[str] = set()
    for name, value in variables.items():
        found.update(_passwords(value), _whole(value) if is_secret_name(name) else ())
    return _worth_hiding(found)


def secrets_in_text(text: str) -> set[str]:
    """The secret values in a command, a URL or a settings file, in any syntax, however broken."""
    found = {*_passwords(text), *_random_pieces(text)}
    for line in re.split("[\r\n]", text):
        found.update(_named_values(line))
    return _worth_hiding(found)


def _named_values(line: str) -> Iterator[str]:
    comment = _COMMENT.search(line)
    for setting in _SETTING.finditer(line):
        is_remark = comment and comment.start() < setting.start() and "=" not in setting[0]
        if is_remark and _PROSE.match(line, setting.end()):
            continue
        is_named = setting["scheme"] or is_secret_name(setting["flag"] or setting["name"])
        if is_named and (value := _VALUE.match(line, setting.end())):
            # A bare value may end at one of these, as in a URL's query, or hold it.
            bare = (value["bare"] or "").rstrip("\"'`,;")
            yield from _whole(value["quoted"] or bare)
            yield from _whole(re.split("[&;,]", bare)[0])


def secrets_in_file(text: str) -> set[str]:
    """Programs disagree on how a `.env` is read, so this takes what any of them would."""
    from dotenv.parser import parse_stream

    found = secrets_in_text(text)
    pairs = [(each.key, each.value) for each in parse_stream(io.StringIO(text))]
    pairs += [(name, value.partition(" #")[0]) for name, value in _COLON_LINE.findall(text)]
    for name, value in pairs:
        if name and value:
            found |= secrets_in_settings({name: value})
    return found


def _whole(value: str) -> Iterator[str]:
    """What to hide of a value under a secret's name. Output is often cut into lines."""
    for line in map(str.strip, value.splitlines()):
        if scheme := _SCHEME.match(line):
            line = line[scheme.end() :]
        if not (line.startswith("-----") or _is_path(line) or _REFERENCE.fullmatch(line)):
            yield line


def _passwords(text: str) -> Iterator[str]:
    for login in _LOGIN.finditer(text):
        ending = _PASSWORD_IN_URL if login[0].startswith("://") else _PIECE
        found = ending.match(text, login.end())
        if found and not _REFERENCE.fullmatch(found[0]):
            # One that is too common to hide alone is hidden where it follows its user's name.
            # So is one that repeats that name, which is usually the project's too.
            alone = _worth_hiding({found[0], unquote(found[0])} - {login[1]})
            yield from alone or [f"{login[1]}:{found[0]}"]


def _random_pieces(text: str) -> Iterator[str]:
    for piece in _PIECE.findall(text):
        if piece.startswith("//") and not _BASE64.fullmatch(piece):
            # A URL's host stays readable. A webhook has its key in the path, a DSN before an `@`.
            user, _, path = piece[2:].partition("/")
            yield from filter(looks_random, [*path.split("/"), *([] if "." in user else [user])])
        elif not _is_path(piece) and (looks_random(piece) or _is_made_up(piece)):
            yield piece


def _is_made_up(piece: str) -> bool:
    """A password such as `x7!Kp#2q`, whose signs leave no long stretch to judge."""
    kinds = (r"[a-z]", r"[A-Z]", r"\d", r"\w[!#%^*]+\w")
    return all(re.search(kind, piece) for kind in kinds)


def _is_path(text: str) -> bool:
    """Whether it is a path, and not base64 that happens to start with a slash."""
    return bool(_PATH.fullmatch(text)) and not (_BASE64.fullmatch(text) and looks_random(text))


def _worth_hiding(values: set[str]) -> set[str]:
    return {v for v in values if len(v) >= SHORTEST and v.casefold() not in _PLACEHOLDERS}
