"""What Discord refuses in the body of a request."""

import re

PRIVATE, SILENT, LAYOUT = 1 << 6, 1 << 12, 1 << 15
FILE_BYTES = 10 * 2**20


class Refused(Exception):
    def __init__(self, status, code, message, bots_fault=False):
        super().__init__(f"{status} {code} {message}")
        self.status, self.code, self.message = status, code, message
        self.bots_fault = bots_fault
        """A correct bot never causes this, whatever people do."""


def require(holds, what):
    if not holds:
        raise Refused(400, 50035, f"Invalid Form Body: {what}", bots_fault=True)


def check_text(data, key, most, least=1, optional=False):
    value = data.get(key)
    if value is None and optional:
        return
    require(isinstance(value, str), f"{key} is required")
    require(not re.search("[\ud800-\udfff]", value), f"{key} is not valid text")
    require(least <= len(value.strip()) and len(value) <= most, f"{key}: {least} to {most} long")


def walk(components):
    for part in components:
        yield part
        yield from walk(part.get("components", ()))
        yield from walk(part[key] for key in ("accessory", "component") if key in part)


def _kinds(components):
    return {part["type"] for part in components}


def _check_component(part):
    inner = part.get("components", ())
    match part["type"]:
        case 1:
            buttons = _kinds(inner) == {2} and len(inner) <= 5
            require(buttons or [p["type"] for p in inner] == [3], "five buttons or one select")
        case 2:
            check_text(part, "label", 80)
            require(part["style"] in range(1, 6), "style")
            link = part["style"] == 5
            require(("url" in part, "custom_id" in part) == (link, not link), "url or custom_id")
            check_text(part, *(("url", 512) if link else ("custom_id", 100)))
            require(not link or re.match(r"https?://[^\s/]+\.\S+$", part["url"]), "url")
        case 3:
            check_text(part, "custom_id", 100)
            check_text(part, "placeholder", 150, optional=True)
            options = part["options"]
            require(1 <= len(options) <= 25, "1 to 25 options")
            require(len({o["value"] for o in options}) == len(options), "option value repeated")
            least, most = part.get("min_values", 1), part.get("max_values", 1)
            require(0 <= least <= most <= len(options), "min_values and max_values")
            require(sum(o.get("default", False) for o in options) <= most, "too many defaults")
            for option in options:
                check_text(option, "label", 100)
                check_text(option, "value", 100)
                check_text(option, "description", 100, optional=True)
        case 4:
            check_text(part, "custom_id", 100)
            check_text(part, "value", 4000, optional=True)
            check_text(part, "placeholder", 100, optional=True)
        case 9:
            require(_kinds(inner) == {10} and len(inner) <= 3, "a section holds 1 to 3 texts")
            require(part.get("accessory", {}).get("type") in (2, 11), "a section's accessory")
        case 10:
            check_text(part, "content", 4000)
        case 17:
            require(inner and _kinds(inner) <= {1, 9, 10, 12, 13, 14}, "a container's children")
        case 18:
            check_text(part, "label", 45)
            check_text(part, "description", 100, optional=True)
            given = part["component"]
            require(given["type"] in (3, 4), "a label wraps an input")
            require(given.get("min_values") != 0 or given.get("required") is False, "required")
        case other:
            require(False, f"the stand-in does not know component {other}")


def _check_components(components):
    every = list(walk(components))
    for key in ("custom_id", "id"):
        ids = [part[key] for part in every if key in part]
        require(len(set(ids)) == len(ids), f"{key} repeated")
    for part in every:
        require(0 <= part.get("id", 0) < 2**31, "id is a 32-bit integer")
        _check_component(part)
    return every


def _check_embeds(embeds):
    require(len(embeds) <= 10, "10 embeds")
    texts = []
    for embed in embeds:
        fields = embed.get("fields", ())
        require(len(fields) <= 25, "25 fields")
        texts += [(embed.get("title", ""), 256), (embed.get("description", ""), 4096)]
        texts += [(embed.get("footer", {}).get("text", ""), 2048)]
        texts += [(embed.get("author", {}).get("name", ""), 256)]
        texts += [pair for f in fields for pair in ((f["name"], 256), (f["value"], 1024))]
    require(all(len(text) <= most for text, most in texts), "an embed's text is too long")
    require(sum(len(text) for text, _ in texts) <= 6000, "embeds over 6,000")


def check_message(body, files=(), before=None, may_be_private=False):
    """`before` is the message that the body edits."""
    was = before["flags"] if before else 0
    flags = body.get("flags", was)
    require(may_be_private or not flags & PRIVATE, "only an interaction's answer can be private")
    require(flags & LAYOUT or not was & LAYOUT, "the components flag cannot be taken off")
    components = body.get("components", ())
    every = _check_components(components)
    if flags & LAYOUT:
        require(not body.get("content") and not body.get("embeds"), "components v2 stand alone")
        require(_kinds(components) <= {1, 9, 10, 12, 13, 14, 17}, "top-level components")
        require(len(every) <= 40, "40 components")
        require(sum(len(part.get("content", "")) for part in every) <= 4000, "4,000 of text")
    else:
        require(_kinds(components) <= {1} and len(components) <= 5, "five action rows")
        check_text(body, "content", 2000, least=0, optional=True)
        _check_embeds(body.get("embeds", ()))
    if not (before or files or components or body.get("embeds") or body.get("content", "").strip()):
        raise Refused(400, 50006, "Cannot send an empty message", bots_fault=True)
    require(len(str(body.get("nonce", ""))) <= 25, "nonce over 25")
    allowed = body.get("allowed_mentions", {})
    for kind in ("users", "roles"):
        require(len(allowed.get(kind, ())) <= 100, f"100 {kind}")
        require(not (allowed.get(kind) and kind in allowed.get("parse", ())), f"parse and {kind}")
    for file in body.get("attachments", ()):
        check_text(file, "description", 1024, optional=True)
    require(len(files) <= 10, "10 files")
    sizes = [len(data) for data in files]
    if sum(sizes) > 25 * 2**20 or any(size > FILE_BYTES for size in sizes):
        raise Refused(413, 40005, "Request entity too large", bots_fault=True)


def check_modal(modal):
    check_text(modal, "title", 45)
    check_text(modal, "custom_id", 100)
    require(1 <= len(modal["components"]) <= 5, "a modal holds 1 to 5 components")
    require(_kinds(modal["components"]) <= {10, 18}, "a modal holds labels and texts")
    _check_components(modal["components"])


def check_thread(body):
    check_text(body, "name", 100)
    require(body.get("auto_archive_duration", 60) in (60, 1440, 4320, 10080), "archive duration")


def check_choices(choices):
    require(len(choices) <= 25, "25 choices")
    for choice in choices:
        check_text(choice, "name", 100)
        check_text(choice, "value", 100)


def check_command(command):
    require(re.fullmatch(r"[-_a-z0-9]{1,32}", command["name"]), "a command's name")
    check_text(command, "description", 100)
    require(len(command.get("options", ())) <= 25, "25 options")
    for option in command.get("options", ()):
        check_command(option)
