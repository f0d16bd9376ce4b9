import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.framework.calls import Task
from bot.start.options import (
    OPTION_NAMES,
    Unclear,
    listed,
    parse_options,
    parse_task,
    pick,
    write_options,
)
from core.errors import Refusal

QUOTES = [('"', '"'), ("“", "”"), ("„", "“"), ("'", "'"), ("‘", "’"), ("`", "`")]
names = st.sampled_from([name for name in OPTION_NAMES if name != "skill"])
values = st.text("abcXYZ019/._-:#é =,;", min_size=1, max_size=12).map(str.strip).filter(listed)
options = st.dictionaries(names, values, max_size=6)
gaps = st.sampled_from([" ", "  ", "\n", "\r\n", "\n\n", "\u00a0", ", ", "; ", "\t"])
prose = st.builds("{}{}".format, st.sampled_from(["fix ", "x=1 ", "==", "!"]), st.text())
noise = st.lists(st.sampled_from(["repo", "skill", "=", *"\"“”'`,; \nx"])).map("".join)


@given(options, prose, st.data())
def test_options_mean_the_same_however_they_are_typed(chosen, text, data):
    typed = ""
    for name, value in chosen.items():
        opening, closing = data.draw(st.sampled_from(QUOTES))
        name = data.draw(st.sampled_from([name, name.upper(), name.title()]))
        typed += f"{name}={opening}{value}{closing}{data.draw(gaps)}"
    assert parse_task(typed + text) == Task(text.strip(), chosen)


@given(options)
def test_written_options_are_read_back(chosen):
    assert parse_options(write_options(chosen)) == chosen


@given(prose, options)
def test_options_after_the_first_word_are_part_of_the_task(text, chosen):
    whole = f"{text} {write_options(chosen)}"
    assert parse_task(whole) == Task(whole.strip())


@given(noise | st.text())
def test_any_text_is_refused_or_keeps_its_end_as_the_task(text):
    try:
        task = parse_task(text)
    except Refusal as refusal:
        assert refusal.fix
    else:
        assert text.rstrip().endswith(task.text)
        assert all(task.options.values())
        assert task.options or task.text == text.strip()


@pytest.mark.parametrize(
    ("text", "task"),
    [
        (
            "Repo=shop, agent=claude:2,codex fix",
            Task("fix", {"repo": "shop", "agent": "claude:2,codex"}),
        ),
        ("skill=a skill=b,a go", Task("go", {"skill": "a,b"})),
        ("repo=shop repo=shop go", Task("go", {"repo": "shop"})),
        ("name==None is always false", Task("name==None is always false")),
        ("mode = 3 crashes", Task("mode = 3 crashes")),
        ("DEBUG=1 repo=shop fails!", Task("DEBUG=1 repo=shop fails!")),
    ],
)
def test_examples(text, task):
    assert parse_task(text) == task


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("repo= shop go", "has no value"),
        ('skill="," go', "has no value"),
        ("repo=a repo=b go", "given twice"),
        ("name=" + "x" * 200_000, "too long"),
    ],
    ids=range(4),
)
def test_refusals(text, reason):
    with pytest.raises(Refusal, match=reason):
        parse_task(text)


def test_an_unknown_value_lists_the_valid_ones():
    assert pick("repo", "SHOP", ["blog", "shop"]) == "shop"
    assert pick("repo", "Shop", ["shop", "Shop"]) == "Shop"
    with pytest.raises(Unclear, match=r"`repo=shp` .* `blog`, `shop`"):
        pick("repo", "shp", ["blog", "shop"])
