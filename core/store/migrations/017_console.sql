-- These sessions were cookies, which any other port of the console's host may have been sent.
DELETE FROM console_tokens WHERE kind = 'session';

-- Threads whose conversation was deleted. The header's showing outlasts its conversation.
CREATE TABLE deleted_threads (place TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT OR IGNORE INTO deleted_threads
SELECT place FROM showings
WHERE platform = 'web' AND key = 'header:' || conversation_id
    AND conversation_id NOT IN (SELECT id FROM conversations)
    AND place NOT IN (SELECT place FROM threads WHERE conversation_id IS NOT NULL);

-- A fork's own copy of what was said before it, which outlasts the source.
CREATE TABLE inherited_turns (
    id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    author_name TEXT NOT NULL,
    text TEXT NOT NULL,
    started_at REAL NOT NULL,
    entries TEXT NOT NULL,
    ending TEXT NOT NULL
);
CREATE INDEX inherited_turns_by_conversation ON inherited_turns (conversation_id);
