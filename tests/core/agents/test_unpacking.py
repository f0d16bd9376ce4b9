import gzip
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.agents.unpacking import Unpacker
from core.errors import Refusal
from tests.support.registry import HardLink, Link, tarball, zipped

FORMATS = {"a.TGZ": tarball, "a.tar.bz2": lambda members: tarball(members, "bz2"), "a.zip": zipped}
formats = pytest.mark.parametrize("name", FORMATS)


def unpack(base, name, data, most=2**20):
    (base / "download").write_bytes(data)
    Unpacker(base / "deep" / "files", most).unpack(base / "download", name, "./agent")
    return base / "deep" / "files"


@formats
def test_files_and_links_that_stay_inside(tmp_path, name):
    members = {"./lib/agent.js": b"code", "bin/agent": Link("../lib/agent.js")}
    assert (unpack(tmp_path, name, FORMATS[name](members)) / "bin/agent").read_bytes() == b"code"


def test_what_is_no_archive_is_the_program(tmp_path):
    program = unpack(tmp_path, "/agent-linux-1.2", b"\x7fELF") / "agent"
    assert program.read_bytes() == b"\x7fELF" and os.access(program, os.X_OK)


@formats
@pytest.mark.parametrize(
    "members",
    [
        {"../escaped": b"x"},
        {"a\\..\\..\\escaped": b"x"},
        {"{base}/escaped": b"x"},
        {"out": Link("..")},
        {"out": Link("{base}")},
        {"out": Link(".."), "out/escaped": b"x"},
        {"a/here": Link(".."), "out": Link("a/here/..")},
        {"out": Link("later/.."), "later": Link(".")},
    ],
)
def test_nothing_leaves_the_folder(tmp_path, name, members):
    def placed(text):
        return type(text)(text.format(base=tmp_path)) if isinstance(text, str) else text

    with pytest.raises(Refusal):
        unpack(tmp_path, name, FORMATS[name]({placed(k): placed(v) for k, v in members.items()}))
    assert not [*tmp_path.glob("escaped"), *tmp_path.glob("deep/escaped")]


def test_a_hard_link_reaches_only_the_archives_own_files(tmp_path):
    with pytest.raises(Refusal, match="leaves"):
        unpack(tmp_path, "a.tgz", tarball({"out": HardLink("../../download")}))
    files = unpack(tmp_path, "a.tgz", tarball({"one": b"x", "two": HardLink("./one")}))
    assert (files / "two").read_bytes() == b"x"


@formats
def test_the_limit_is_on_what_comes_out(tmp_path, name):
    data = FORMATS[name]({"one": bytes(2**19), "two": bytes(2**19 + 1)})
    assert len(data) < 10_000
    with pytest.raises(Refusal, match="more than 1 MB"):
        unpack(tmp_path, name, data)


def test_padding_after_the_last_member_counts_too(tmp_path):
    padded = gzip.compress(tarball({"agent": b"x"}, "") + bytes(2**21))
    with pytest.raises(Refusal, match="more than 1 MB"):
        unpack(tmp_path, "a.tgz", padded)


@formats
@pytest.mark.parametrize("missing", [1, 9, 3000])
def test_a_cut_off_archive_is_refused(tmp_path, name, missing):
    with pytest.raises(Refusal, match="cannot be unpacked"):
        unpack(tmp_path, name, FORMATS[name]({"agent": os.urandom(9000)})[:-missing])


paths = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)


@settings(max_examples=150)
@given(st.dictionaries(paths, st.just(b"x") | paths.map(Link) | paths.map(HardLink), max_size=4))
def test_any_archive_is_refused_or_stays_inside(tmp_path_factory, members):
    base = tmp_path_factory.mktemp("any")
    try:
        files = unpack(base, "a.tgz", tarball(members))
        assert all(path.resolve().is_relative_to(files) for path in files.rglob("*"))
    except Refusal:
        pass
    assert set(os.listdir(base)) <= {"download", "deep"}
    assert [path.name for path in base.glob("deep/*")] in ([], ["files"])
