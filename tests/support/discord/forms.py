"""Filling in modals as a person does, page after page."""

import re

from tests.support.discord.screen import visible


def pages(modal):
    """The form's title, this page's number and the number of pages."""
    found = re.fullmatch(r"(.*) \((\d+)/(\d+)\)", modal["title"], re.S)
    return (found[1], int(found[2]), int(found[3])) if found else (modal["title"], 1, 1)


def inputs(modal):
    """Each input with its whole label, which stands above it if it is long."""
    above = ""
    for part in modal["components"]:
        if part["type"] == 10:
            above = visible(part["content"]).split("\n")[0]
            continue
        label = re.sub(r" \(\d+/\d+\)$", "", part["label"])
        yield (above if label.endswith("…") and above else label), part["component"]
        above = ""


def least_values(modal):
    """What has to be filled in to get to the next page."""
    return {
        label: given["options"][0]["label"] if "options" in given else "?"
        for label, given in inputs(modal)
        if given["required"]
    }


def filled(modal, values):
    """The data of a submission, and the labels of required inputs that were left empty."""
    components, missing = [], []
    for label, given in inputs(modal):
        if given["type"] == 4:
            answer = {"value": str(values.get(label, given.get("value", "")))}
        else:
            options = given["options"]
            picked = values.get(label, [o["label"] for o in options if o.get("default")])
            picked = [picked] if isinstance(picked, str) else picked
            answer = {"values": [o["value"] for o in options if o["label"] in picked]}
            assert len(answer["values"]) <= given["max_values"], f"Too many for {label}"
        if given["required"] and not any(answer.values()):
            missing.append(label)
        echo = {"type": given["type"], "custom_id": given["custom_id"]}
        components.append({"type": 18, "component": echo | answer})
    return {"custom_id": modal["custom_id"], "components": components}, missing
