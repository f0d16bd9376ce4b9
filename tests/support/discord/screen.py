"""A message as Discord's client would show it."""

import copy
import re

from tests.support.chat import Seen
from tests.support.discord.refusals import walk

_MARKUP = re.compile(
    r"```(?:[\w+#.-]+\n|\n)?(?P<block>.+?)\n?```"
    r"|(?P<ticks>``?)(?P<span>.*?[^`])(?P=ticks)(?!`)"
    r"|\\(?P<escaped>[^0-9A-Za-z\s])"
    r"|\[(?P<label>(?:\\.|[^\[\]\\\n])+)\]\(<?(?P<target>https?://[^\s)>]+)>?\)"
    r"|<(?P<url>https?://[^\s>]+)>|(?P<bare>https?://[^\s<]+[^\s<.,:;\"')\]])"
    r"|<@[!&]?(?P<mention>\d+)>"
    r"|(?P<mark>\*\*|~~|\|\||__|\*(?=\S)|\b_)(?P<inner>(?:\\.|[^\\])+?)(?P=mark)"
    r"|^(?:-# |#{1,3} |> )",
    re.S | re.M,
)


def visible(markup, names=None, links=None):
    """`links` is filled with the addresses of masked links, by label."""

    def shown(found):
        if found["label"]:
            label = visible(found["label"], names)
            ({} if links is None else links)[label] = found["target"]
            return label
        if found["mention"]:
            return "@" + (names or {}).get(found["mention"], "unknown")
        if found["inner"]:
            return visible(found["inner"], names, links)
        return next(filter(None, found.group("block", "span", "escaped", "url", "bare")), "")

    return _MARKUP.sub(shown, markup).replace("\u200b", "")


def seen(server, message):
    message, world = copy.deepcopy(message), server.world
    names = {key: user["username"] for key, user in world.users.items()}
    names |= {key: role["name"] for key, role in world.roles.items()}
    parts, links = list(walk(message["components"])), {}
    texts = [message["content"], *(part["content"] for part in parts if part["type"] == 10)]
    text = "\n".join(visible(markup, names, links) for markup in texts if markup)
    return Seen(
        id=message["id"],
        text=text,
        buttons=[part["label"] for part in parts if part["type"] == 2],
        menu=[option["label"] for part in parts for option in part.get("options", ())],
        links=links | {part["label"]: part["url"] for part in parts if "url" in part},
        pinged=server.pinged[message["id"]],
        files={file["filename"]: server.files[file["id"]] for file in message["attachments"]},
        raw=message,
    )


def control(message, label, row=None):
    """The data of the interaction that using a control sends. A row's follow its title."""
    words, found = "", []
    for part in walk(message["components"]):
        if part["type"] == 10:
            words = visible(part["content"])
        elif "custom_id" in part and (row is None or row in words):
            data = {"custom_id": part["custom_id"], "component_type": part["type"]}
            found += [data] if part.get("label") == label else []
            options = (option for option in part.get("options", ()) if option["label"] == label)
            found += [data | {"values": [option["value"]]} for option in options]
    assert found, f"No control {label!r} (row {row!r}) in {message['components']}"
    return found[0]
