"""Splitting the words that say when from the task that follows them.

Words about time that are left over would become part of the task, which would then run at another
time than was meant. So they are refused, unless a colon has ended the time.
"""

import re
import unicodedata

from core.config.times import TIME, parse_zone

USE_A_COLON = "If the task begins there, put a colon after the time"
_END = r"(?!['’=/.-]?\w)"
"""Not in `today's`, `mon.py` or `sat-solver`."""
_DAY = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}days?|s|rs?)?|(?:week|work)?days?|weekends?)"
)
_DAYS = rf"{_DAY}\b(?:(?:\s*[,&\u2013-]\s*|,?\s+(?:and|to)\s+|\s+){_DAY}\b){{0,6}}{_END}"
_REPEAT = (
    rf"(?:(?:every|each)\s*{_DAYS}|daily|(?:on\s+)?(?=[a-z]{{3,6}}days|weekends){_DAYS}){_END}"
)
_UNIT = r"(?:min(?:ute)?s?|m|hours?|hrs?|h|days?|d|weeks?|w)(?![a-z])"
AMOUNT = rf"(\d{{1,4}}(?:\.\d\d?)?\s*|an?\s+)({_UNIT})"
AND = r"\s*(?:,\s*and\b|\band\b|[,&])\s*"
_NUMBERS = r"[\d*][\d*,/-]*"
_MONTH = r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)"
_NAMED = rf"(?:[\d*?,/-]|{_MONTH}|mon|tue|wed|thu|fri|sat|sun)+"
_CRON = rf"{_NUMBERS}\s+{_NUMBERS}\s+{_NAMED}\s+{_NAMED}\s+{_NAMED}(?![^\s`'\"”’:])"
_AREA = r"(?:africa|america|antarctica|asia|atlantic|australia|canada|etc|europe|indian|pacific|us)"
_ZONE = rf"(?:(?:utc|gmt)(?![\w+-])|{_AREA}/[\w/+-]+)"

_PARTS = (
    ("cron", rf"(?:cron\s+)?({_CRON})"),
    ("macro", rf"(@(?:daily|weekly|monthly|yearly)|@?hourly){_END}"),
    ("days", rf"({_REPEAT})"),
    ("every", rf"every\s+((?:[1-9]\d{{0,3}}\s*)?{_UNIT})"),
    ("delay", rf"in\s+({AMOUNT}(?:(?:{AND}|\s*){AMOUNT}){{0,3}})"),
    ("date", r"(?:at\s+|on\s+)?(\d{4}-\d\d?-\d\d?)(?:T(?=\d)|(?!\w))"),
    ("date", rf"(?:at\s+|on\s+)?(today|tomorrow|(?:next\s+|this\s+)?{_DAY}){_END}"),
    ("times", rf"(?:at\s+)?({TIME}(?:{AND}(?:at\s+)?{TIME}){{0,23}})"),
    ("half", rf"in\s+the\s+(morning|afternoon|evening){_END}"),
    ("zone", r"(?:tz|timezone)=([^\s:,]+)"),
    ("zone", rf"(?:in\s+)?\(?({_ZONE})\)?(?:\s+time{_END})?"),
)
_GAP = re.compile(r"[\s,`'\"“”‘’]*")
_BEFORE_TASK = re.compile(r"[`'\"”’]?\s*(?:(?P<colon>:)|[.,](?=\s)|,|[\u2013\u2014-]\s)?\s*")

_LINK = (
    r"(?:at|on|in|and|or|to|of|by|for|the|a|an|this|next|each|every|other|first|last|from|until"
    r"|till|through|between|after|before|starting|beginning|ending|except|but|not|only|then|also"
    r"|plus|during|twice|once|excluding|including|skip|skipping|business|work|working|office"
    r"|one|two|three|four|five|six|seven|eight|nine|ten)"
)
_ZONE_LETTERS = (
    r"[ecmp][sd]?t|ces?t|[bijk]st|a[ecw][sd]t|nz[sd]?t|hkt|sgt|msk"
    r"|(?!get|put|set|git|jwt|gpt|cut|let|[tjr]est|[ph]ost|l[ia]st|[rmj]ust)"
    r"(?-i:[A-Z]{2}[SD]?T|Z)"
)
_VERB = r"(?:add|build|check|fix|log|measure|reduce|report|review|run|test|track|update)\b"
_SPAN = r"(?:seconds?|minutes?|hours?|weeks?|fortnights?|months?|quarters?|years?|holidays?|half)"
_ABOUT_TIME = (
    rf"[+-]?\d[\d:./-]*(?:st|nd|rd|th|s|\s?{_UNIT}|\s?[ap]\.?m)?|{_DAY}|{_MONTH}[a-z]*\.?\s+\d+\w*"
    r"|today|tomorrow|tonight|noon|midnight|(?:morning|afternoon|evening|night)s?|o['’]?clock|[ap]m"
    r"|tmrw?|tomm?orr?ow|fifteen|twenty|thirty|forty(?:-five)?|fifty"
    r"|(?:hour|dai|night|(?:bi)?week|fortnight|month|quarter|year|annual)ly"
    rf"|(?:utc|gmt)[+-]?[\d:]*|{_ZONE}|{_ZONE_LETTERS}"
    rf"|pacific|eastern|central|mountain|(?:local|my|our|(?!{_VERB})(?-i:[A-Z]\w+))\s+time"
)
_MONTH_NAME = rf"{_MONTH}(?:[a-z]*(?:ary|ber)|ch|il|e|y|ust)?"
_LEFT_OVER = re.compile(
    rf"[&(~]?\s*(?:(?:{_LINK}\s+){{0,5}}(?:{_ABOUT_TIME})"
    rf"|(?:{_LINK}\s+){{1,5}}(?:{_SPAN}|{_MONTH_NAME})){_END}",
    re.I,
)
_LIST = re.compile(r"\n\s*(?=(?:1[.)]|[*•-])\s)")
_HOW_OFTEN = re.compile(
    r"(hourly|daily|nightly|weekly|monthly|quarterly|yearly|morning|afternoon|evening)\s+", re.I
)
_NOT_CITIES = {"act", "center", "christmas", "easter", "general", "jersey", "reunion", "wake"}
"""They end the names of zones, but far more often begin a task."""
_ZONE_AMONG_OPTIONS = re.compile(r"(?:\w+=\S*\s+)*((?:tz|timezone)=\S*)", re.I)
_DAY_AT_THE_END = re.compile(rf"\s((?:every|each)\s+(?:{_DAY}|{_SPAN})|daily|tomorrow)\W*$", re.I)


def split_time(text: str) -> tuple[dict[str, str], str]:
    """The parts of the time by kind, in lower case, and the task. Raises `ValueError`.

    `named` is a first word of the task that says how often it runs, as in `weekly report`. It stays
    in the task, and has to agree with the time.
    """
    a_list = _LIST.search(text)
    head = text[: a_list.end() if a_list else None].replace("\N{FULLWIDTH COLON}", ":")
    parts: dict[str, str] = {}
    at = 0
    while part := _next_part(head, at, parts):
        kind, words, at = part
        parts[kind] = words.casefold()
    between = _BEFORE_TASK.match(head, at)
    assert between
    task, rest = text[between.end() :], head[between.end() :]
    is_broken_cron = "cron" not in parts and re.match(rf"\W?(?:{_NUMBERS}\s+){{2}}[*?]", text)
    if not parts or is_broken_cron:
        raise ValueError("That does not begin with a cron line or a time")
    if "cron" in parts and re.match(r"[*?]\s", rest):
        raise ValueError("A cron line has five fields")
    if not between["colon"]:
        if named := _HOW_OFTEN.match(rest):
            parts["named"], rest = named[1].casefold(), rest[named.end() :]
        _check_nothing_is_left(rest, has_only_times=parts.keys() <= {"times", "half", "zone"})
    return parts, task


def _next_part(text: str, at: int, taken: dict[str, str]) -> tuple[str, str, int] | None:
    gap = _GAP.match(text, at)
    assert gap
    if word := _HOW_OFTEN.match(text, gap.end()):
        is_hourly = "every" in taken and word[1].casefold() == "hourly"
        if is_hourly or "cron" in taken or "macro" in taken:
            return None
    for kind, pattern in _PARTS:
        if found := re.compile(pattern, re.I).match(text, gap.end()):
            return None if kind in taken else (kind, found[1], found.end())
    return None


def _check_nothing_is_left(task: str, *, has_only_times: bool) -> None:
    start = task[:200]
    found = _LEFT_OVER.match(start)
    left = found[0] if found else _city_leading(start)
    if not left and (found := _ZONE_AMONG_OPTIONS.match(start)):
        left = found[1]
    if not left and has_only_times and (found := _DAY_AT_THE_END.search(task[-200:])):
        left = found[1]
    if left:
        raise unreadable(left)


def unreadable(words: str) -> ValueError:
    return ValueError(
        f"`{' '.join(words.split())}` is not a time, a zone or a way to repeat that can be read"
        f" there. {USE_A_COLON}"
    )


def _city_leading(task: str) -> str:
    """Some are also words or names of products, so a city is not taken for its zone."""
    words = re.findall(r"[\w-]+", task.removeprefix("in ").partition("=")[0])
    for size in (2, 1):
        city = " ".join(words[:size])
        try:
            parse_zone(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", city)))
        except ValueError:
            continue
        return "" if city.casefold() in _NOT_CITIES else city
    return ""
