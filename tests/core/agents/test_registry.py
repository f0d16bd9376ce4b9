import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.agents.settings import parse_process
from core.agents.catalog import Catalog
from core.agents.fetching import check_url, fetch_registry, shown_url
from core.agents.installing import Installer
from core.agents.meta import parse_meta
from core.agents.registry import parse_registry, this_platform
from core.agents.states import list_statuses
from core.config import Config
from core.errors import Refusal
from core.processes.launch import Workspace
from core.processes.supervisor import Supervisor
from tests.support.registry import serve_registry, zipped

OTTER = {
    "id": "otter",
    "name": "\x1b[32mSea\n otter\x1b[0m\0",
    "version": "1.10",
    "website": "javascript:alert(1)",
    "repository": "https://otter.example/",
    "a key from the future": {},
    "distribution": {"npx": {"package": "otter@1.10"}, "binary": {"darwin-sparc": 7}},
}
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=5,
)


def document(*entries):
    return json.dumps({"version": "1.0.0", "agents": entries}, indent=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_registry_as_editors_save_it(encoding):
    text = document(OTTER).replace("\n", "\r\n").replace('"1.10"', "1.10")
    (entry,) = parse_registry(text.encode(encoding)).entries
    assert (entry.version, entry.site) == ("1.10", "https://otter.example/")
    assert (entry.label, list(entry.sources)) == ("Sea otter", ["npx"])


@pytest.mark.parametrize(
    "change",
    [
        {"id": "../up"},
        {"version": "1/../../2"},
        {"name": "\ud800"},
        {"distribution": {"npx": {"package": "--prefix=/"}}},
        {"distribution": {"uvx": {"package": "x", "args": ["\0"]}}},
        {"distribution": {"binary": {this_platform(): {"archive": "file:///x", "cmd": "x"}}}},
        {"id": "OTTER"},
    ],
)
def test_a_broken_entry_is_named_and_hides_no_other(change):
    listing = parse_registry(document(OTTER, OTTER | {"id": "torn"} | change).encode())
    assert [entry.id for entry in listing.entries] == ["otter"]
    assert [fault[:7] for fault in listing.faults] == ["Entry 2"]


@settings(max_examples=60)
@given(st.sampled_from(list(OTTER)), values)
def test_any_value_in_any_field_costs_one_entry_at_most(key, value):
    listing = parse_registry(document(value, OTTER | {key: value}, OTTER | {"id": "elk"}).encode())
    assert listing.entries[-1].id == "elk"


@pytest.mark.parametrize(
    ("data", "why"),
    [(b"<html>", "line 1, column 1"), (b"[]", "no list"), (b"[" * 10**5, "nested too deeply")],
    ids=["a page", "a list", "deep"],
)
def test_what_is_no_registry(data, why):
    with pytest.raises(Refusal, match=why):
        parse_registry(data)


def test_addresses():
    assert shown_url("https://me:pw@example.com/r.json?token=1") == "https://example.com/r.json"
    for url in ("http://example.com/r.json", "file:///r.json", "https://[", "example.com"):
        with pytest.raises(Refusal, match="https://"):
            check_url(url)


@pytest.mark.parametrize(
    "typed", ['{"a": "b"}', "{“a”:\u00a0“b”}", '```json\r\n{"a": "b"}\r\n```', '\ufeff`{"a":"b"}`']
)
def test_meta_as_people_type_it(typed):
    assert parse_meta(typed) == {"a": "b"}


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("[1]", "Expecting `{` at line 1, column 1"),
        ('{"a": 1,\n}', "line [12], column"),
        ('{"NaN": NaN}', "no NaN at line 1, column 9"),
        ('{"a": 1e999}', "too large"),
        ('{"a": "\\ud800"}', "half"),
        ('{"a":' + "[" * 30 + "]" * 30 + "}", "nested"),
        pytest.param("[" * 2900, "nested", id="deep"),
    ],
)
def test_meta_that_is_refused(typed, why):
    with pytest.raises(Refusal, match=why):
        parse_meta(typed)


def test_a_shared_process_needs_the_host():
    assert parse_process(Config(isolation="host"), "otter", "Shared") == "shared"
    with pytest.raises(Refusal, match='isolation = "host"'):
        parse_process(Config(isolation="sandbox"), "otter", "shared")


async def test_installing_by_uv_and_what_the_agent_is_given(tmp_path, monkeypatch):
    info = "otter_acp-1.0.dist-info"
    wheel = {
        "otter.py": b"def main(): print('otter runs')",
        f"{info}/METADATA": b"Metadata-Version: 2.1\nName: otter-acp\nVersion: 1.0\n",
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": b"[console_scripts]\nother = otter:x\notter-acp = otter:main\n",
        f"{info}/RECORD": b"",
    }
    (tmp_path / "otter_acp-1.0-py3-none-any.whl").write_bytes(zipped(wheel))
    shell = tmp_path / "login-shell"
    shell.write_text(
        f"#!/bin/sh\necho Welcome\nexport OTTER_KEY=k OTHER=o PATH={Path(sys.executable).parent}"
        ':$PATH\nexec sh -c "$4"\n'
    )
    shell.chmod(0o755)
    own = {"HOME": tmp_path, "SHELL": shell, "PATH": "/usr/bin:/bin", "UV_OFFLINE": 1}
    for name, value in (own | {"UV_FIND_LINKS": tmp_path, "UV_PYTHON": sys.executable}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(os, "isatty", lambda descriptor: False)
    config = Config(data_dir=tmp_path / "data", agents={"otter": {"pass_env": ["OTTER_*"]}})
    catalog, supervisor, phases = Catalog(config), Supervisor(config), []
    installer = Installer(config, catalog, supervisor, lambda phase, _: phases.append(phase))
    async with serve_registry() as registry:
        registry.list("otter", "1.0", uvx={"package": "otter-acp==1.0"})
        registry.list("elk", "1.0", uvx={"package": "elk-acp==1.0"})
        listing = await fetch_registry(catalog.installed, registry.url)

    with pytest.raises(Refusal, match=r"elk-acp==1.0` failed"):
        await installer.install(listing.entries[1])
    assert catalog.installed.orphans() == []
    install = await installer.install(listing.entries[0])
    await catalog.installed.change("otter", installs={"1.0": install}, version="1.0")

    states = list_statuses(Catalog(config), listing, {}, everything=True)
    assert {each.name: (each.state, each.source) for each in states} == {
        "otter": ("enabled", "uvx"),
        "demo": ("enabled", "built in"),
        "elk": ("off", ""),
    }
    launch = catalog.launch(catalog.get("otter"), Workspace("", "host", tmp_path, tmp_path))
    assert launch.env["OTTER_KEY"] == "k" and "OTHER" not in launch.env
    process = await supervisor.start(launch)
    assert await process.stdout.read() == b"otter runs\n"
    await process.end()
    assert phases == ["downloading", "downloading"]
