from pathlib import Path

import pytest

from core.config.loading import load_config
from core.errors import Refusal

EXAMPLE = Path(__file__).parents[3] / "config.example.toml"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    (tmp_path / "code/shop").mkdir(parents=True)

    def load(text):
        (tmp_path / "config.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / "config.toml")

    return load


def test_the_example_loads_however_it_is_saved(load, tmp_path):
    text = EXAMPLE.read_text()
    config = load(text)
    assert config.repos["shop"].path == tmp_path / "code/shop"
    assert config.people["mina"].accounts == ["slack:U2", "discord:7"]
    assert load("\ufeff" + text.replace("\n", "\r\n")).model_dump() == config.model_dump()


def test_every_fault_is_reported_at_once_with_its_key(load):
    with pytest.raises(Refusal) as refused:
        load(
            'isolaton = "host"\n[limits]\nlive_agents = "many"\n[people.ada]\n'
            '[repos.shop]\npath = "nowhere"\napprovers = ["ada", "mina"]'
        )
    said = str(refused.value)
    assert "isolaton: unknown key. Did you mean isolation?" in said
    assert "limits.live_agents: " in said
    assert "repos.shop.approvers[1]: 'mina' is not in [people]" in said and "'ada'" not in said
    assert "repos.shop.path: " in said and "is not a folder" in said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("default_agent = “claude”", "curly quotes"),
        ('default_agent =\u00a0"claude"', "no-break space"),
        ('```toml\ndefault_agent = "claude"\n```', "Remove the ```"),
        ("# Mina’s\n[slack]\nbot_token = xoxb-secret\n", "in quotes"),
        ("default_agent: claude", "colon"),
        ('[web]\nisolation = "host"', "top of the file"),
        ('[repos]\nshop = "~/code/shop"', "Write a line [repos.shop]"),
        ('[access]\nadmins = "slack:U1"', "in brackets"),
        ("[web]\r\nenabled = True\r\n", "lower case"),
        ('default_agent = "claude"'.encode("utf-16"), "not UTF-8"),
        ('[slack]\nbot_token = "xoxb-secret"', "Add slack.app_token"),
        ('[access]\nadmins = ["mina"]', "not in [people]"),
        ('[people.mina]\ntimezone = "Berlin"', "Europe/Berlin"),
    ],
)
def test_a_fault_names_its_cause_and_no_secret(load, text, cause):
    with pytest.raises(Refusal) as refused:
        load(text)
    assert cause in str(refused.value)
    assert "xoxb-secret" not in str(refused.value)


def test_keys_come_from_the_environment_and_a_secrets_folder(load, tmp_path, monkeypatch):
    monkeypatch.setenv("THREADHAND_SLACK__BOT_TOKEN", "xoxb-from-env\r")
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets/threadhand_slack__app_token").write_text("xapp-from-file\n")
    config = load('[slack]\nbot_token = "xoxb-from-config"')
    assert config.secrets == ["xoxb-from-env", "xapp-from-file"]
    assert config.default_isolation == "sandbox"


def test_the_current_folder_is_never_read(load, tmp_path, monkeypatch):
    load('default_agent = "planted"')
    (tmp_path / ".env").write_text("THREADHAND_DEFAULT_AGENT=planted")
    monkeypatch.chdir(tmp_path)
    config = load_config(None)
    assert (config.default_agent, config.default_isolation) == (None, "host")
