"""What a person sees of a message or view, and whom it notifies."""

import re

from tests.support.slack.block_kit import options_of, walk

_MENTION = re.compile(r"<@(\w+)[|>]|<!subteam\^(\w+)|<!(?:channel|here|everyone|group)")
_BARE = re.compile(r"(?<!\w)@(?:channel|here|everyone)\b")
_LINK = re.compile(r"<(https?://[^|>]+)(?:\|([^>]+))?>")
_FENCE = re.compile(r"^```.*\n?", re.M)


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def pings(message):
    """Ids of people and groups, and "everyone"."""
    found = set()
    for node in walk(message):
        kind, text = node.get("type"), node.get("text")
        if kind in ("user", "usergroup", "broadcast"):
            found.add(node.get(f"{kind}_id", "everyone"))
        elif isinstance(text, str) and (node is message or kind in ("mrkdwn", "markdown")):
            found |= {user or group or "everyone" for user, group in _MENTION.findall(text)}
            if node is not message and not node.get("verbatim") and _BARE.search(text):
                found.add("everyone")
    return found


def words(node, names=None):
    """A block's visible text, without the labels of controls."""
    match node["type"]:
        case "plain_text" | "text":
            return node["text"]
        case "link":
            return node.get("text", node["url"])
        case "user" | "usergroup":
            target = node[f"{node['type']}_id"]
            return "@" + (names or {}).get(target, target)
        case "mrkdwn":
            pieces = _LINK.sub(lambda link: link[2] or link[1], node["text"]).split("`")
            pieces[::2] = [re.sub(r"\*([^*\n]+)\*", r"\1", piece) for piece in pieces[::2]]
            return unescape("".join(pieces))
        case "markdown":
            pieces = _FENCE.split(node["text"].replace("\u200b", ""))
            pieces[::2] = [re.sub(r"`([^`\n]+)`", r"\1", piece) for piece in pieces[::2]]
            return "".join(pieces)
        case "section" | "header":
            return words(node["text"])
        case "rich_text" | "context" | "rich_text_section" | "rich_text_preformatted":
            return "".join(words(element, names) for element in node["elements"])
    return ""


def visible_text(message, names=None):
    if not message.get("blocks"):
        return unescape(message.get("text", ""))
    return "\n".join(filter(None, (words(block, names) for block in message["blocks"])))


def controls(blocks):
    """Each control as (its row's first line, its label, the element, the option if in a menu)."""
    row = ""
    for block in blocks:
        row = words(block).partition("\n")[0] or row
        for element in walk(block):
            if element.get("type") == "button":
                yield row, element["text"]["text"], element, None
            elif element.get("type") in ("overflow", "static_select"):
                for option in options_of(element):
                    yield row, option["text"]["text"], element, option


def links(blocks):
    found = {}
    for node in walk(blocks):
        if node.get("type") == "mrkdwn":
            found |= {unescape(n or url): unescape(url) for url, n in _LINK.findall(node["text"])}
        elif "url" in node:
            found[words(node["text"] if node["type"] == "button" else node)] = node["url"]
    return found
