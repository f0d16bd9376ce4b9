from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from unidiff import PatchSet

from core.agents.profiles import PROFILES, Profile
from core.requests.actions import is_harmless, read_action, whole_call
from core.requests.rows import visible

LINES = st.lists(st.sampled_from(["a\n", "b\n", "@@ -1 +1 @@\n"]), max_size=9)


def read(call, agent=None):
    return read_action(call, PROFILES.get(agent, Profile("Other")), Path("/w"))


def edit(old, new):
    diff = {"type": "diff", "path": "/w/f", "oldText": "".join(old), "newText": "".join(new)}
    return read({"kind": "edit", "content": [diff]})


@given(LINES, LINES, LINES, LINES)
def test_the_diff_shown_turns_the_old_text_into_the_new(before, old, new, after):
    old, new = ([*before, *middle, *after] for middle in (old, new))
    lines = list(old)
    for hunk in reversed([hunk for file in PatchSet(edit(old, new).diff) for hunk in file]):
        start = hunk.source_start - bool(hunk.source_length)
        assert lines[start : start + hunk.source_length] == [x.value for x in hunk.source_lines()]
        lines[start : start + hunk.source_length] = [line.value for line in hunk.target_lines()]
    assert lines == new


def test_a_large_file_gives_a_small_diff_or_all_of_its_lines():
    old = [f"{number}\n" for number in range(50_000)]
    assert "@@ -24998,6 +24998,7 @@" in edit(old, [*old[:25_000], "x\n", *old[25_000:]]).diff
    assert edit(old, old[::-1]).diff.count("\n") == 100_003


def test_only_the_identical_action_has_the_same_fingerprint():
    def run(**given):
        return read({"kind": "execute", "rawInput": given}).fingerprint

    assert run(command="ls", description="Look") == run(command=["ls"], description="See")
    assert len({run(command="ls"), run(command="ls "), run(command="ls", cwd="src")}) == 3
    assert edit("a", "b").fingerprint != edit("a", "c").fingerprint
    assert edit("a", "b").scope == edit("a", "c").scope


def test_each_agent_says_what_it_will_do_in_its_own_way():
    text = {"type": "content", "content": {"type": "text", "text": "[in sub] (Make it)"}}
    action = read({"kind": "execute", "title": "touch y", "content": [text]}, "gemini")
    assert (action.command, action.cwd) == ("touch y", "/w/sub")
    announced = {"kind": "read", "locations": [{"path": "/x"}], "rawInput": {"filePath": "/x"}}
    assert read(whole_call(announced, {"locations": [], "rawInput": {}})).paths == ["/x"]
    assert read({"kind": "search", "rawInput": {"pattern": "*.md"}}).paths == ["/w"]
    assert read({"kind": "search", "rawInput": {"pattern": "/etc/*"}}).paths == ["/etc/*"]


def test_a_command_cannot_pose_as_a_harmless_tool():
    for profile in (*PROFILES.values(), Profile("Other")):
        for title in ("threadhand_ask_person", "todowrite", "TodoWrite"):
            assert not is_harmless({"kind": "execute", "title": title}, profile)
    assert is_harmless({"kind": "other", "title": "threadhand: ask_person"}, Profile("Other"))


def test_characters_that_disguise_a_command_are_spelled_out():
    assert visible("ls \u202erm\r\x1b[2K é\r\n\t") == "ls \\u202erm\\r\\x1b[2K é\r\n\t"
