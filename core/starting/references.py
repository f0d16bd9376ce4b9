"""What a prompt points at on disk: `@path/in/repo` and skills."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from core.errors import Refusal
from core.processes.launch import Workspace
from core.requests.guarded import Guard
from core.starting.materials import (
    IMAGE_BYTES,
    INLINE_BYTES,
    Material,
    as_text,
    file_material,
    text_material,
)
from core.worktrees.confined import read_inside, real_path_inside

MOST_PATHS = 50
_PATH = re.compile(
    r"""(?<![^\s(`'"“‘])@(?:["“](?P<quoted>[^"”\n\0]{1,300})["”]"""
    r"""|(?P<bare>[\w./][\w./+@$~\[\]()-]{0,300}))"""
)
_SKILL_FOLDERS = [f".{owner}/skills" for owner in ("agents", "claude", "codex", "gemini", "github")]


def paths_in(text: str) -> list[str]:
    """Code blocks are full of decorators, and are skipped."""
    prose = "\n".join(text.split("```")[::2])
    found = (each["quoted"] or each["bare"].rstrip(".)]") for each in _PATH.finditer(prose))
    return list(dict.fromkeys(filter(None, found)))[:MOST_PATHS]


def path_material(
    workspace: Workspace, typed: str, sees_images: bool, guard: Guard
) -> Material | None:
    """None for a word that only looks like a path, such as a person's or a package's name."""
    root = workspace.folder
    paths = [real_path_inside(root, start / typed.lstrip("/")) for start in (workspace.cwd, root)]
    for path in paths:
        if path and os.path.exists(root / path):
            # Not even as a link, which OpenCode reads without asking.
            guard.check(str(path), "it is not attached")
            data = read_inside(root, path, IMAGE_BYTES)
            return file_material(typed, root / path, data, sees_images)
    if not all(paths):
        raise Refusal(f"`@{typed}` is outside the repository's files.")
    if re.search(r"/.*\.[A-Za-z]\w*$", typed):
        raise Refusal(f"`@{typed}` is not in this conversation's folder.", fix="Check the path.")
    return None


def find_skills(checkouts: Iterable[Path], project: Path | None) -> dict[str, tuple[Path, Path]]:
    """By name: a root, and its SKILL.md from there. The nearest of a name wins."""
    skills: dict[str, tuple[Path, Path]] = {}
    for root in checkouts:
        starts = [root / project, root] if project else [root]
        for file in _skill_files(starts):
            if path := real_path_inside(root, file):
                skills.setdefault(file.parent.name, (root, path))
    # The operator's own are often links into a folder of dotfiles.
    for file in _skill_files([Path.home()]):
        skills.setdefault(file.parent.name, (file.resolve().parent, Path(file.resolve().name)))
    return skills


def _skill_files(starts: list[Path]) -> list[Path]:
    folders = (start / folder for start in starts for folder in _SKILL_FOLDERS)
    return [file for folder in folders for file in folder.glob("*/SKILL.md")]


def skill_material(name: str, root: Path, path: Path) -> Material:
    text = as_text(read_inside(root, path, INLINE_BYTES) or b"")
    if not text:
        raise Refusal(
            f"The skill `{name}` could not be read.",
            fix=f"Its `SKILL.md` must be text of at most {INLINE_BYTES // 1000} kB.",
        )
    lead = f"Use the skill {name} for this. Its files are in {(root / path).parent}"
    return text_material(f"skill {name}", lead, text)
