-- Tasks that could not start as they were typed, and wait for their author.
CREATE TABLE held_tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL,
    place TEXT NOT NULL,
    message TEXT NOT NULL,
    task TEXT NOT NULL,
    problem TEXT NOT NULL
);
CREATE INDEX held_tasks_by_place ON held_tasks (place, person);

CREATE TABLE drafts (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    prompt TEXT NOT NULL
);
