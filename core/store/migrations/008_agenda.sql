-- For each person, and the digest's channel: the last local day that is dealt with, and the last
-- on which there was something to send.
CREATE TABLE digest_days (
    reader TEXT PRIMARY KEY,
    done_day TEXT NOT NULL,
    done_at REAL,
    sent_day TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;

-- An inbox or a digest that was sent. It holds ids, and is drawn from what they now stand for.
CREATE TABLE listings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    reader TEXT NOT NULL,
    daily INTEGER NOT NULL,
    content TEXT NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX listings_by_reader ON listings (reader, daily);

-- The requests that a listing shows as open. A row outlasts its request until the listing is
-- redrawn, so it has no reference to it.
CREATE TABLE listed_requests (
    listing_id INTEGER NOT NULL REFERENCES listings ON DELETE CASCADE,
    request_id INTEGER NOT NULL,
    PRIMARY KEY (listing_id, request_id)
) WITHOUT ROWID;

-- `who` is a person or a group. Without `sent_at` they have snoozed the request until `due_at`.
CREATE TABLE reminders (
    request_id INTEGER NOT NULL REFERENCES requests ON DELETE CASCADE,
    who TEXT NOT NULL,
    due_at REAL,
    sent_at INTEGER,
    PRIMARY KEY (request_id, who)
) WITHOUT ROWID;

CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    creator TEXT NOT NULL,
    creator_name TEXT NOT NULL,
    place TEXT NOT NULL,
    task TEXT NOT NULL,
    cron TEXT,
    zone TEXT,
    next_at REAL,
    paused INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    last_at REAL,
    last_outcome TEXT,
    problem TEXT NOT NULL DEFAULT '',
    conversation_id TEXT REFERENCES conversations ON DELETE SET NULL
);
CREATE INDEX schedules_due ON schedules (next_at) WHERE NOT paused;
