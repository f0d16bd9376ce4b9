import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.web.markup import code_block, inline, is_safe_url, markdown
from tests.support.web.markup import parse

PIECES = [
    *("<script>", "<img src=x onerror=y>", '"', "'", "&lt;", "`", "```", "\n", " ", "*", "x"),
    *("[", "![", "](", ")", "<", ">", "javascript:x", "data:image/png,x", "https://a.example/"),
    *("//a.example", "|a|\n|-:|\n", "> ", "- "),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(deadline=None)
@given(TEXTS)
def test_text_never_becomes_more_than_formatting(text):
    for element in parse(markdown(text) + inline(text) + code_block(text, "diff")).walk():
        assert element.tag not in ("script", "img")
        assert set(element.attrs) <= {
            "class",
            "href",
            "target",
            "rel",
            "title",
            "type",
            "data-copy",
        }
        assert is_safe_url(element.attrs.get("href", "https://"))


@given(TEXTS, st.sampled_from(["", "diff"]))
def test_code_is_shown_exactly(text, language):
    assert parse(code_block(f"a{text}z", language)).text == f"a{text}z"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (lambda: code_block("ls \u202e; rm"), "U+202E"),
        (lambda: code_block("rm x\rls"), "U+000D"),
        (lambda: markdown("```diff\n-a\n+b\n```"), '<span class="line added">+b'),
        (lambda: code_block("--- a\n+++ b\n", "diff"), '<span class="line path">+++ b'),
        (lambda: code_block("--- a comment\n+b", "diff"), '<span class="line removed">--- a'),
        (
            lambda: markdown("See https://a.example/x?a=1&b."),
            'href="https://a.example/x?a=1&amp;b"',
        ),
        (lambda: markdown("![chart](https://a.example/c.png)"), ">chart</a>"),
        (lambda: markdown("[cart.py](src/cart.py)"), '<a title="src/cart.py">cart.py</a>'),
        (lambda: inline("Use `a<b` or *c*"), "Use <code>a&lt;b</code> or *c*"),
    ],
)
def test_how_text_is_shown(html, expected):
    assert expected in html()
