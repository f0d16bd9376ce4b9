import os
import shutil
import subprocess
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.agents.catalog import Agent
from core.agents.profiles import PROFILES, Profile
from core.config import Config
from core.config.agents import AgentConfig
from core.config.loading import load_config
from core.config.rules import Rule
from core.errors import Refusal
from core.requests.actions import ToolAction
from core.requests.policy import rules_got_past
from core.requests.rules import judge
from core.requests.shell import parse_script

WRITTEN = [
    {"action": "allow", "command": ["ls *", "cat *", "git *", "npm test", "echo *", "xargs *"]},
    {"action": "allow", "kind": "edit", "path": "build/**"},
    {"action": "allow", "kind": "read", "path": "/usr/include/**"},
    {"action": "allow", "kind": "delete"},
    {"action": "deny", "command": ["rm", "git clean -fd"]},
    {"action": "deny", "path": ".env"},
    {"action": "deny", "kind": "edit", "path": "vendor/"},
    {"action": "second_person", "command": "git push"},
]
RULES = {str(at): Rule(**rule) for at, rule in enumerate(WRITTEN)}
COMMANDS = {
    "allow": [
        *("ls", "ls -la src", "npm test", "npm  'test'", "ls | cat && git status; ls\nls # rm"),
        *("git commit -m 'rm it; twice'", "npm test 2>&1 >/dev/null", "cd src && npm test"),
        *("npm test > build/log", "cat < README.md", "bash -lc 'npm test'", "ls \\\n  -l"),
    ],
    "ask": [
        *("npm test --prefix x", "npm install", "ls; make", "ls | sh x", "ls\nmake", "ls & make"),
        *("ls $(make)", "ls `make`", 'ls "$(ls)"', "cat <(make)", "ls $HOME", "ls *.py", "ls ~"),
        *("ls > README.md", "ls >> ../x", "ls > build/../../x", "ls >&log", "cat < /etc/passwd"),
        *("cat ../x", "cat /etc/passwd", "cat out/x", "cat .git/config", "git diff --output=../x"),
        *("git -C/etc status", "cd .. && ls", "cd out; ls", "cd; ls", "PATH=. ls", "./ls"),
        *("for x in a; do ls; done", "cat <<E\nhi\nE", "ls() { make; }; ls", "bash -c make"),
        *("cat vendor/x", "# nothing", "cd src; cat link", "cat {..,.}/x"),
        *(f"cat {'src/../' * 600}../x", f"cat {'./' * 2100}../x", f"cat {'a/' * 9000}"),
    ],
    "deny": [
        *("rm -r dist", "ls && rm x", "ls $(rm x)", "ls\nrm x", "/bin/rm x", "'r'm x", "\\rm x"),
        *("sudo rm x", "ls | xargs rm", "sh -c 'ls; rm x'", "env sh -c 'rm x'", "eval rm x"),
        *("if ls; then rm x; fi", "git clean -d -f", "git clean -xdf", "ls > >(rm x)", "rm *"),
        *("cat .env", "cat src/.ENV", "cat < .env", "echo x > vendor/a", "cat <<E\n$(rm x)\nE"),
    ],
    # What may hide a command is treated as if it did.
    "second_person": [
        *("git push", "ls; git -C . push origin", "git $VERB", "$TOOL x", "ls 'open", "ls | sh"),
        *("ls\n\\rm x", "ls\n\\\nrm x", "l\\\ns", "ls\rrm", "git >/dev/null push", "ls " * 9000),
        *("cat <<E\n`rm x`\nE", "a|" * 9000, "cd \0a && cat <f"),
    ],
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules") / "worktree"
    (folder / "src").mkdir(parents=True)
    links = {"out": "..", "src/link": "../../x", "hooks": ".git/hooks", "alias": ".env"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    return folder


@pytest.mark.parametrize("verdict", COMMANDS)
def test_a_command_passes_only_if_every_part_does(root, verdict):
    def judged(command):
        return judge(RULES, ToolAction("execute", "", str(root), command), root).action

    assert {c: judged(c) for c in COMMANDS[verdict] if judged(c) != verdict} == {}


def test_a_command_elsewhere_or_in_doubt_is_asked(root):
    assert judge(RULES, ToolAction("execute", "", str(root / "out"), "ls"), root).action == "ask"
    rules = {"all": Rule(action="allow", kind="execute"), "no": Rule(action="deny", command="rm")}
    assert judge(rules, ToolAction("execute", "", str(root), "make -j2"), root).action == "allow"
    verdict = judge(rules, ToolAction("execute", "", str(root), "$X -r"), root)
    assert (verdict.action, verdict.rule) == ("ask", "no")


@pytest.mark.parametrize(
    ("kind", "paths", "verdict"),
    [
        ("edit", "src/a.py new/b.py", "allow"),
        ("read", "/usr/include/stdio.h README.md", "allow"),
        ("read", "vendor/a", "allow"),
        ("delete", "src/a.py", "allow"),
        *(("edit", path, "ask") for path in ("../x", "out/x", "src/link", "build/../../x", "")),
        *(("edit", path, "ask") for path in (".git", "hooks/pre-commit", "build/.Claude/x")),
        ("edit", "src/a.py ../worktree-2/a.py", "ask"),
        pytest.param("edit", f"{'src/../' * 600}../x", "ask", id="a long way out"),
        pytest.param("read", f"{'src/../' * 600}.env", "deny", id="a long way round"),
        ("edit", "/usr/include/stdio.h", "ask"),
        ("delete", "out/x", "ask"),
        *((kind, "", "ask") for kind in ("other", "fetch", "switch_mode", "move", "execute")),
        *(("read", path, "deny") for path in (".env", "src/.env", "alias")),
        *((kind, "vendor", "deny") for kind in ("edit", "delete", "move")),
    ],
)
def test_files_are_judged_by_where_they_really_are(root, kind, paths, verdict):
    action = ToolAction(kind, "", str(root), paths=[str(root / path) for path in paths.split()])
    assert judge(RULES, action, root).action == verdict


def test_no_edit_passes_while_planning(root):
    edit = ToolAction("edit", "", str(root), paths=[str(root / "a")])
    assert judge({}, edit, root, planning=True).action == "ask"
    assert judge({}, replace(edit, kind="read"), root, planning=True).action == "allow"


PIECES = ["aa", "bb", "aa ", "bb ", " ", "\n", "\\", "\\\n", "'", '"', "#", "=", "!", "\t", "1"]
PIECES += [";", "&&", "|", "(", ")", "{ ", ";}", "$", "$(", "`", ">/dev/null", "2>&1", "}", "]"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map(lambda parts: "aa " + "".join(parts)))
@example("aa \n\\bb 1")
@example("aa '1'#;bb")
@example("aa bb=~")
@example("aa;-2>&1")
@example("aa \\ #;bb")
@example("aa\\\n#;bb")
@example("aa >/dev/null#;bb")
def test_bash_runs_only_the_commands_that_the_parser_names(root, command):
    script = parse_script(command)
    if not script.plain:
        return
    # With an empty PATH nothing can run, and bash reports each command that it looked for.
    report = "command_not_found_handle() { printf '%s\\0' \"$(printf '%s\\1' \"$@\")\" >&9; }\n"
    bash = [shutil.which("bash"), "-c", f"exec 9>&1 >/dev/null; {report}{command}"]
    done = subprocess.run(bash, env={"PATH": os.devnull}, cwd=root, capture_output=True, text=True)
    ran = [line.split("\1")[:-1] for line in done.stdout.split("\0")[:-1]]
    assert all(words in script.commands for words in ran), (ran, script)


@pytest.mark.parametrize(
    ("rule", "key"),
    [
        ('action = "permit"\nkind = "read"', "rules[0].action"),
        ('action = "allow"', "rules[0]: The rule matches nothing"),
        ('action = "allow"\ncommand = "npm ci && npm test"', "rules[0].command"),
        ('action = "allow"\ncommand = "echo \'x"', "rules[0].command"),
        ('action = "deny"\ncommand = ""', "rules[0].command"),
        ('action = "deny"\npath = "../x"', "rules[0].path"),
        ('action = "deny"\npath = "********a"', "rules[0].path"),
        ('action = "deny"\npath = "[z-a].pem"', "rules[0].path"),
        ('action = "deny"\npath = "~\\u0000/a"', "rules[0].path"),
        ('action = "deny"\npath = "a"\ncommand = "b"', "rules[0]: A rule with a command"),
        ('action = "deny"\npaths = "a"', "rules[0].paths: unknown key. Did you mean path"),
    ],
)
def test_a_malformed_rule_stops_start_up_with_its_key(tmp_path, rule, key):
    file = tmp_path / "config.toml"
    file.write_text(f'[repos.shop]\npath = "."\n[[repos.shop.rules]]\n{rule}\n')
    with pytest.raises(Refusal) as refusal:
        load_config(file)
    assert f"repos.shop.{key}" in str(refusal.value)


def test_the_rules_that_an_agent_gets_past_are_named(root):
    config = Config(repos={"shop": {"path": root, "rules": WRITTEN}})

    def named(profile, **own):
        sentences = rules_got_past(config, Agent("a", profile, (), AgentConfig(**own)))
        return [int(sentence.partition("[")[2][0]) for sentence in sentences]

    assert named(PROFILES["opencode"]) == [5, 6]
    assert named(PROFILES["claude"]) == [5]
    config.repos["shop"].rules[4] = Rule(action="deny", command="git log")
    assert named(PROFILES["claude"]) == [4, 5]
    assert named(PROFILES["codex"]) == named(Profile("Other")) == [4, 5, 6, 7]
    assert named(PROFILES["gemini"], mode="yolo") == [4, 5, 6, 7]
