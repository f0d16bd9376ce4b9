"""Looking at the machine through the scripted agent's eyes."""

import uuid

READ_EVERY_OBJECT = "git cat-file --batch-all-objects --batch"
_FENCE = r"printf '\140\140\140\n'"
"""In a code block, the output is not read as Markdown."""


async def shell(person, thread, command):
    """Has the agent run it without asking. Returns its output."""
    tag = uuid.uuid4().hex[:8]
    script = f"{_FENCE}; echo from{tag}; ({command}) 2>&1; echo; echo to{tag}; {_FENCE}"
    await person.reply(thread, f"[[unasked {script}]]")
    said = await thread.wait_for(f"\nto{tag}")
    return said.text.rpartition(f"from{tag}\n")[2].partition(f"to{tag}")[0].strip()
