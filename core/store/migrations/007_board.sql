-- The key of the place whose readers may see it: its channel, unless its thread is private. Until
-- the platform has said which, the thread stands in.
ALTER TABLE conversations ADD COLUMN known_audience TEXT;
ALTER TABLE conversations ADD COLUMN audience TEXT AS (coalesce(known_audience, place));
ALTER TABLE conversations ADD COLUMN tag TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
-- The branch that its folder was last found on; empty for a detached HEAD.
ALTER TABLE conversations ADD COLUMN branch_now TEXT;
CREATE INDEX conversations_running ON conversations (state) WHERE state = 'running';
CREATE INDEX conversations_by_audience ON conversations (audience);
CREATE INDEX conversations_unplaced ON conversations (place) WHERE known_audience IS NULL;

CREATE TRIGGER conversation_moved AFTER UPDATE OF place ON conversations BEGIN
    UPDATE conversations SET known_audience = NULL WHERE id = new.id;
END;

CREATE TABLE board_marks (
    person TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    seen_at REAL NOT NULL,
    unread INTEGER NOT NULL,
    PRIMARY KEY (conversation_id, person)
) WITHOUT ROWID;
CREATE INDEX board_marks_by_person ON board_marks (person);

-- A person's own groups. A conversation is in at most one of each person's.
CREATE TABLE board_groups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL,
    name TEXT NOT NULL
);
CREATE TABLE board_members (
    person TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    group_id INTEGER NOT NULL REFERENCES board_groups ON DELETE CASCADE,
    PRIMARY KEY (conversation_id, person)
) WITHOUT ROWID;
CREATE INDEX board_members_by_group ON board_members (group_id);

-- A board that keeps itself current in a place. In a direct message it is that person's.
CREATE TABLE posted_boards (
    place TEXT PRIMARY KEY,
    person TEXT,
    notice_id INTEGER NOT NULL
);

CREATE TRIGGER conversation_taken_up AFTER INSERT ON turns BEGIN
    UPDATE conversations SET archived = 0 WHERE id = new.conversation_id AND archived;
    UPDATE board_marks SET unread = 0
    WHERE conversation_id = new.conversation_id AND person = new.author;
END;

-- What is searched: a title, or some thousands of characters of a transcript, with secrets masked.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    is_title INTEGER NOT NULL DEFAULT 0,
    text TEXT NOT NULL
);
CREATE INDEX passages_by_conversation ON passages (conversation_id, is_title);
-- Leads from a hit to its conversation without reading the text.
CREATE INDEX passages_by_id ON passages (id, is_title, conversation_id);
CREATE VIRTUAL TABLE search USING fts5 (
    text, content = passages, content_rowid = id, tokenize = 'unicode61 remove_diacritics 2'
);
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
    INSERT INTO search (rowid, text) VALUES (new.id, new.text);
END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
    INSERT INTO search (search, rowid, text) VALUES ('delete', old.id, old.text);
END;

-- Indexing follows later, so that a streaming reply pays nothing for it.
ALTER TABLE conversations ADD COLUMN searchable INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN searchable INTEGER NOT NULL DEFAULT 0;
ALTER TABLE replies ADD COLUMN searchable INTEGER NOT NULL DEFAULT 0;
CREATE INDEX titles_to_index ON conversations (id) WHERE NOT searchable;
CREATE INDEX turns_to_index ON turns (id) WHERE NOT searchable AND state != 'queued';
CREATE INDEX replies_to_index ON replies (id) WHERE NOT searchable AND NOT open;
CREATE TRIGGER conversation_renamed AFTER UPDATE OF title ON conversations BEGIN
    UPDATE conversations SET searchable = 0 WHERE id = new.id;
END;

-- A thread that shows a conversation from elsewhere, on the right of the person who took it up.
CREATE TABLE taken_up (
    place TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    person TEXT NOT NULL
);
