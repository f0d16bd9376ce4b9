"""The product's source, for tests of how it is written."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def source_trees():
    """By path from the project's root."""
    return {
        path.relative_to(ROOT).as_posix(): ast.parse(path.read_text())
        for package in ("bot", "adapters", "core")
        for path in sorted((ROOT / package).rglob("*.py"))
    }
