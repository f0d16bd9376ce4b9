import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.agents.catalog import Catalog
from core.agents.opencode import asking_variables
from core.agents.profiles import PROFILES, Profile
from core.config import Config
from core.errors import Refusal
from core.processes.launch import Workspace

NOWHERE = Workspace("", "host", Path("/nonexistent"), Path("/nonexistent"))
ACTIONS = st.sampled_from(["*", "bash", "shell", "edit", "read", "execute"])
RESOURCES = st.sampled_from(["*", "git *", "//x,]"])
EFFECTS = st.sampled_from(["allow", "ask", "deny"])
RULES = st.fixed_dictionaries(
    {},
    optional={
        "tools": st.dictionaries(ACTIONS, st.booleans()),
        "permission": EFFECTS
        | st.dictionaries(ACTIONS, EFFECTS | st.dictionaries(RESOURCES, EFFECTS)),
        "permissions": st.lists(
            st.fixed_dictionaries({"action": ACTIONS, "resource": RESOURCES, "effect": EFFECTS})
        ),
    },
)
AGENTS = st.dictionaries(
    st.sampled_from(["agent", "agents", "mode"]),
    st.dictionaries(st.sampled_from(["build", "plan", "own"]), RULES),
)


def config_from(own, workspace=NOWHERE, **env):
    variables = asking_variables({"OPENCODE_CONFIG_CONTENT": own, **env}, workspace)
    return json.loads(variables["OPENCODE_CONFIG_CONTENT"])


@given(RULES, AGENTS, st.text(st.characters(exclude_characters="{")))
def test_no_setting_of_the_operators_allows_anything_and_the_rest_stay(rules, agents, model):
    config = config_from(json.dumps({"model": model, **rules, **agents}))
    assert config.pop("model") == model
    assert config["permission"].pop("external_directory") == "allow"
    assert "allow" not in json.dumps(config) and "true" not in json.dumps(config)
    assert "*" in config["permission"]
    assert list(config["agent"]["plan"]["permission"])[-1] == "edit"


def test_the_operators_config_may_have_comments_and_variables():
    own = '{"share": "a//b", /* one */ "snapshot": {env:ON}, // two\n "instructions": ["x",],}'
    config = config_from(own, ON="false")
    assert (config["share"], config["snapshot"], config["instructions"]) == ("a//b", False, ["x"])


def test_the_operators_denials_are_kept_in_each_spelling():
    listed = [{"action": "shell", "resource": "rm *", "effect": "deny"}]
    own = json.dumps({"tools": {"webfetch": False}, "permissions": listed})
    permission = config_from(own, OPENCODE_PERMISSION='{"edit": "deny"}')["permission"]
    assert permission["bash"] == {"rm *": "deny"}
    assert permission["webfetch"] == permission["edit"] == "deny"


@pytest.mark.parametrize("own", ["{", "[]", '{"model": "{env:QUOTE}"}'])
def test_a_broken_config_stops_the_agent_and_is_not_shown(own):
    with pytest.raises(Refusal, match="`OPENCODE_CONFIG_CONTENT` is not a JSON object"):
        config_from(own, QUOTE='"')


def test_only_plain_rules_are_taken_from_a_worktree(tmp_path):
    rules = {"bash": {"rm *": "deny", "ls": "allow", "{file:~/key}": "deny"}}
    (tmp_path / "opencode.json").write_text(json.dumps({"permission": rules, "plugin": ["x"]}))
    (tmp_path / "web").mkdir()
    (tmp_path / "web/opencode.jsonc").write_text('{"permission": {"edit": "deny"}} // Ours')
    (tmp_path / "web/opencode.json").write_text("[" * 100_000)
    config = config_from("", Workspace("", "host", tmp_path, tmp_path / "web"))
    assert config["permission"]["bash"] == {"rm *": "deny", "ls": "ask"}
    assert config["permission"]["edit"] == "deny" and "plugin" not in config


def test_the_other_name_of_version_2_is_known(tmp_path):
    config = Config(data_dir=tmp_path, agents={"two": {"command": ["opencode2", "acp"]}})
    assert Catalog(config).profile_of("two") == PROFILES["opencode"]


@pytest.mark.parametrize(
    ("version", "doubted"),
    [("1.19.5", False), ("v2.0.0-beta", False), ("3.0.0", True), ("12.1", True), ("", True)],
)
def test_only_a_major_version_that_was_tried_is_taken_to_ask(version, doubted):
    assert bool(PROFILES["opencode"].doubt_about(version)) == doubted
    assert Profile("Other").doubt_about(version) is None


def test_every_profile_that_says_how_an_agent_asks_names_its_versions():
    assert all(each.tried for each in PROFILES.values() if each.unasked is not None)
