import os

import pytest

from core.config.rules import Rule
from core.conversations.creating import title_from
from core.delivery.events import Attachment, Quote
from core.errors import Refusal
from core.processes.launch import Workspace
from core.requests.guarded import Guard
from core.starting.materials import INLINE_BYTES, quoted_material, save_attachment
from core.starting.references import find_skills, path_material, paths_in, skill_material

JPEG = b"\xff\xd8\xff\xe0 pixels"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "outside.txt").write_text("private")
    (tmp_path / "work/web").mkdir(parents=True)
    return tmp_path / "work"


def attach(folder, name, mime, data, sees_images=True):
    return save_attachment(folder, "1-0", Attachment(name, mime, 0, ""), data, sees_images).blocks


def refer(folder, typed, **rules):
    workspace = Workspace("id", "host", folder, folder / "web")
    return path_material(workspace, typed, True, Guard(folder, rules, []))


def test_each_kind_of_file_reaches_the_agent_in_a_form_that_it_takes(folder):
    assert attach(folder, "a.png", "image/png", JPEG)[1]["mimeType"] == "image/jpeg"
    assert attach(folder, "b.jpg", "image/jpeg", JPEG, False)[1]["type"] == "resource_link"
    wide = attach(folder, "c.csv", "text/csv", "né,```\r\n".encode("utf-16"))
    assert wide[0]["text"].endswith("\n````\nné,```\n````\n")
    long = attach(folder, "../../my log.txt", "text/plain", b"x" * (INLINE_BYTES + 1))
    assert long[1]["uri"] == (folder / ".threadhand-attachments/1-0/_.._my_log.txt").as_uri()
    with pytest.raises(Refusal, match=r"`d\.pdf` is not the PDF"):
        attach(folder, "d.pdf", "application/pdf", b"<html>")


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("see @a/b.py, (@c.md) and `@d/e`.", ["a/b.py", "c.md", "d/e"]),
        (
            "@“my notes.txt” @app/[id]/page.tsx:12 @a @a.",
            ["my notes.txt", "app/[id]/page.tsx", "a"],
        ),
        ("me@example.com node_modules/@types/node @ @...", []),
        ("```\n@property\n```\n@after", ["after"]),
    ],
)
def test_paths_in_prose(text, paths):
    assert paths_in(text) == paths


def test_a_path_is_read_only_inside_the_folder(folder):
    for name, text in (("a.txt", "root"), ("web/a.txt", "project"), ("b.txt", "only here")):
        (folder / name).write_text(text)
    (folder / "link.txt").symlink_to("../outside.txt")
    os.mkfifo(folder / "pipe")
    assert "project" in refer(folder, "a.txt").blocks[0]["text"]
    assert "only here" in refer(folder, "/b.txt").blocks[0]["text"]
    for material in (refer(folder, "web"), refer(folder, "pipe")):
        assert material.blocks[1]["type"] == "resource_link"
    with pytest.raises(Refusal, match="guards"):
        refer(folder, "b.txt", rule=Rule(action="deny", path="b.txt"))
    assert refer(folder, "mina") is refer(folder, "types/node") is None
    for typed in ("../../outside.txt", "../outside.txt", "link.txt", ".git/config"):
        with pytest.raises(Refusal, match=r"outside the repository"):
            refer(folder, typed)


def test_the_nearest_skill_of_a_name_wins(folder):
    home = folder.with_name("home")
    for root, name in (
        (folder / "web/.agents", "a"),
        (folder / ".claude", "a"),
        (home / ".codex", "b"),
    ):
        (root / "skills" / name).mkdir(parents=True)
        (root / "skills" / name / "SKILL.md").write_text(f"From {root.name}")
    (folder / ".claude/skills/leak").mkdir()
    (folder / ".claude/skills/leak/SKILL.md").symlink_to(folder.with_name("outside.txt"))
    skills = find_skills([folder], "web")
    texts = {name: skill_material(name, *at).blocks[0]["text"] for name, at in skills.items()}
    assert {name: text.split()[-1] for name, text in texts.items()} == {
        "a": ".agents",
        "b": ".codex",
    }


def test_a_long_thread_keeps_its_start_and_its_end():
    quotes = [Quote("mina", f"message {number} " + "x" * 100) for number in range(5000)]
    (block,) = quoted_material("thread", "The thread", quotes).blocks
    assert len(block["text"]) < INLINE_BYTES + 200
    assert all(part in block["text"] for part in ("message 0 ", "left out", "message 4999 "))


@pytest.mark.parametrize(
    ("task", "title"),
    [("\n```\n# Fix  it\nmore", "Fix it"), ("x" * 200, "x" * 69 + "…"), ("🙂", "🙂")],
    ids=range(3),
)
def test_a_title_comes_from_the_first_words(task, title):
    assert title_from(task) == title
