"""Block Kit's limits. Written from Slack's reference, and sharing nothing with the adapter."""

import json
from itertools import groupby

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("js-default")
_SPLITS = {"heading_open", "hr", "table_open", "fence", "code_block"}
_CONTROLS = {"button", "overflow", "static_select"}
_MOST_OPTIONS = {
    "overflow": 5,
    "radio_buttons": 10,
    "checkboxes": 10,
    "static_select": 100,
    "multi_static_select": 100,
}
_INPUTS = {"plain_text_input", *_MOST_OPTIONS} - {"overflow"}
_LEAVES = {"text": "text", "link": "url", "user": "user_id", "usergroup": "usergroup_id"}


class Refused(Exception):
    """Becomes `{ok: false, error}`. With a `fault`, it is the bot's mistake and fails the test."""

    def __init__(self, error, fault=""):
        super().__init__(error, fault)
        self.error, self.fault = error, fault


def need(condition, fault, error="invalid_blocks"):
    if not condition:
        raise Refused(error, fault)


def walk(node):
    """Every object inside, itself first."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for part in node:
            yield from walk(part)


def options_of(element):
    groups = element.get("option_groups", [element])
    return [option for group in groups for option in group.get("options", [])]


def check_message(blocks):
    _check_blocks(blocks, "message")
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    need(sum(map(len, markdown)) <= 12_000, "over 12,000 of markdown", "msg_blocks_too_long")
    strings = [n.get(key) for n in walk(blocks) for key in ("text", "value", "url")]
    size = sum(len(string) for string in strings if isinstance(string, str))
    need(size <= 13_000, f"{size} characters in blocks", "msg_blocks_too_long")
    count = len(blocks) - len(markdown) + sum(map(_expanded, markdown))
    need(count <= 50, f"{count} blocks")


def check_view(view):
    try:
        _check_blocks(view["blocks"], view["type"])
        need(len(view["blocks"]) <= 100, "over 100 blocks")
        need(len(view.get("private_metadata", "")) <= 3_000, "private_metadata is too long")
        need(len(view.get("callback_id", "")) <= 255, "callback_id is too long")
        if view["type"] == "modal":
            need("title" in view, "a modal without a title")
            for key in {"title", "submit", "close"} & view.keys():
                _text(view[key], 24)
            has_input = any(block["type"] == "input" for block in view["blocks"])
            need("submit" in view or not has_input, "inputs without submit")
    except Refused as refused:
        raise Refused("invalid_arguments", refused.fault) from None
    need(len(json.dumps(view)) <= 250_000, "a view over 250 KB", "view_too_large")


def _expanded(markdown):
    """Headings, rules, tables and code become a block each, as does the prose between them."""
    tokens = _MARKDOWN.parse(markdown)
    for start, token in enumerate(tokens):
        if token.type == "table_open":
            end = next(i for i in range(start, len(tokens)) if tokens[i].type == "table_close")
            rows = sum(inner.type == "tr_open" for inner in tokens[start:end])
            need(rows <= 100, f"a table of {rows} rows")
    top = [token.type in _SPLITS for token in tokens if token.level == 0 and token.nesting >= 0]
    return sum(len(list(run)) if splits else 1 for splits, run in groupby(top))


def _unique(values, what, longest):
    values = [value for value in values if value is not None]
    need(len(set(values)) == len(values), f"a repeated {what}")
    need(all(0 < len(value) <= longest for value in values), f"an empty or too long {what}")


def _text(text, longest, kinds=("plain_text",)):
    need(text["type"] in kinds, f"{text['type']} where {kinds} belongs")
    need(0 < len(text["text"]) <= longest, f"a text of {len(text['text'])}, not 1 to {longest}")


def _check_blocks(blocks, surface):
    _unique([block.get("block_id") for block in blocks], "block_id", 255)
    either = ("plain_text", "mrkdwn")
    for block in blocks:
        _unique([node.get("action_id") for node in walk(block)], "action_id", 255)
        match block["type"]:
            case "section":
                _text(block["text"], 3_000, either)
                if "accessory" in block:
                    _check_element(block["accessory"], _CONTROLS)
            case "header":
                _text(block["text"], 150)
            case "context":
                need(0 < len(block["elements"]) <= 10, "a context of 0 or over 10")
                for element in block["elements"]:
                    _text(element, 3_000, either)
            case "actions":
                need(0 < len(block["elements"]) <= 25, "0 or over 25 controls")
                for element in block["elements"]:
                    _check_element(element, _CONTROLS)
            case "input" if surface == "modal":
                for key in {"label", "hint"} & block.keys():
                    _text(block[key], 2_000)
                _check_element(block["element"], _INPUTS)
            case "markdown" if surface == "message":
                need(block["text"].strip(), "empty markdown")
            case "rich_text":
                for box in block["elements"]:
                    need(box["type"] in ("rich_text_section", "rich_text_preformatted"), str(box))
                    need(box["elements"], "empty rich text")
                    for leaf in box["elements"]:
                        need(leaf.get(_LEAVES.get(leaf["type"])), f"the element {leaf}")
            case other:
                need(other == "divider", f"{other} in a {surface}")


def _check_element(element, allowed):
    kind = element["type"]
    need(kind in allowed, f"{kind} does not belong here")
    if "placeholder" in element:
        _text(element["placeholder"], 150)
    if kind == "button":
        _text(element["text"], 75)
        _unique([element.get("value")], "value", 2_000)
        _unique([element.get("url")], "url", 3_000)
        need(element.get("style") in (None, "primary", "danger"), "an unknown style")
    elif kind == "plain_text_input":
        need(len(element.get("initial_value", "")) <= 3_000, "initial_value is too long")
    else:
        groups = element.get("option_groups", [element])
        need(len(groups) <= 100, "over 100 option groups")
        need(all(0 < len(g["options"]) <= _MOST_OPTIONS[kind] for g in groups), f"{kind}'s size")
        options = options_of(element)
        _unique([option["value"] for option in options], "option value", 150)
        for option in options:
            for key in {"text", "description"} & option.keys():
                _text(option[key], 75)
        initial = [element.get("initial_option"), *element.get("initial_options", [])]
        need(all(option in options for option in initial if option), "an unknown initial option")
