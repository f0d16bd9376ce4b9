CREATE TABLE settings (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, name)
) WITHOUT ROWID;

-- Accounts that have spoken to the bot with a role, as they were last seen.
CREATE TABLE accounts (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    timezone TEXT
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    conversation_id TEXT,
    decided_by TEXT NOT NULL,
    decision TEXT NOT NULL,
    subject TEXT NOT NULL
);
CREATE INDEX audit_by_conversation ON audit (conversation_id);

-- Threads that the bot listens in. A conversation has one in the console, and may have others.
CREATE TABLE threads (
    place TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    conversation_id TEXT,
    since REAL NOT NULL,
    active_at REAL NOT NULL
);
CREATE INDEX threads_by_conversation ON threads (conversation_id);
CREATE INDEX threads_by_activity ON threads (platform, active_at);

-- The message is dropped once handled; the key stays, so that a repeat is recognised.
CREATE TABLE intake (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    message TEXT
);
CREATE INDEX intake_unhandled ON intake (id) WHERE message IS NOT NULL;

-- A card in a place. It needs drawing while `drawn` is behind `version`.
CREATE TABLE showings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    place TEXT NOT NULL,
    platform TEXT NOT NULL,
    conversation_id TEXT,
    priority INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 1,
    drawn INTEGER NOT NULL DEFAULT 0,
    UNIQUE (key, place)
);
CREATE INDEX showings_by_place ON showings (place, id);
CREATE INDEX showings_by_conversation ON showings (conversation_id);
CREATE INDEX showings_due ON showings (platform, id) WHERE drawn < version;

-- The messages that a showing became. With no message_id, the post may or may not have arrived.
CREATE TABLE posts (
    showing_id INTEGER NOT NULL REFERENCES showings ON DELETE CASCADE,
    slot TEXT NOT NULL,
    post_id TEXT NOT NULL,
    digest TEXT NOT NULL,
    sent_at REAL NOT NULL,
    message_id TEXT,
    PRIMARY KEY (showing_id, slot)
) WITHOUT ROWID;
CREATE INDEX posts_by_message ON posts (message_id);

-- Cards that are stored whole, where others are drawn from state.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT,
    card TEXT NOT NULL
);
CREATE INDEX notices_by_conversation ON notices (conversation_id);
