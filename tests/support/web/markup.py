"""Reading the console's HTML as a person would see it."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

_VOID = {"br", "hr", "img", "input", "link", "meta"}


@dataclass
class Element:
    tag: str
    attrs: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def has(self, name):
        return name in self.attrs.get("class", "").split()

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def with_class(self, name):
        return [element for element in self.walk() if element.has(name)]

    @property
    def text(self):
        """Without the labels of the controls inside it."""
        return "".join(self._pieces()).strip()

    def _pieces(self):
        for child in self.children:
            if isinstance(child, str):
                yield child
            elif child.tag != "button" and not child.has("controls"):
                yield from child._pieces()
                if child.tag == "dt":
                    yield ":"


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document")]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, {name: value or "" for name, value in attrs})
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self.open.pop().tag == tag, f"</{tag}> closes something else"

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    parser.close()
    return parser.open[0]
