import re

import pytest

from tests.support.references import DOCS, PAGES

ROOT = DOCS.parent


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_reference_matches_the_code(path):
    assert path.read_text() == PAGES[path](), "Run `make docs` and commit the result."


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *DOCS.glob("*.md")):
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme]
