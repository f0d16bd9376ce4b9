"""What the bot says of itself to someone new."""

from core.delivery.cards import Card, Note, Text

INTRO = Text(
    "Mention me with a task, or message me directly. Each thread gets its own worktree and agent."
    " Reply in the thread to go on, and answer its requests with their buttons."
)
WELCOME = Card("Threadhand", (INTRO, Note("`!board` shows all work. `!help` lists the commands.")))
