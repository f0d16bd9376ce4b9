-- `!sh`, `!run` and a round of checks.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    steps TEXT NOT NULL,
    codes TEXT NOT NULL DEFAULT '[]',
    state TEXT NOT NULL DEFAULT 'running',
    detail TEXT NOT NULL DEFAULT '',
    output TEXT NOT NULL DEFAULT '',
    output_is_final INTEGER NOT NULL DEFAULT 0,
    fixed_by TEXT,
    started_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX runs_by_conversation ON runs (conversation_id, kind);
CREATE INDEX runs_going ON runs (conversation_id) WHERE state = 'running';

-- A notice that says that a commit, sync or push is under way.
CREATE TABLE chores (
    notice_id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE
);

-- What a notice's Fix it would send to the agent. The row goes when it is sent.
CREATE TABLE findings (
    notice_id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    subject TEXT NOT NULL,
    prompt TEXT NOT NULL,
    jobs TEXT NOT NULL
);
CREATE INDEX findings_by_conversation ON findings (conversation_id);

CREATE TABLE pull_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    repo TEXT NOT NULL,
    number INTEGER NOT NULL,
    url TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    UNIQUE (conversation_id, repo, number)
);

-- The comments, checks and problems that the thread has been told of.
CREATE TABLE pull_request_news (
    pull_request_id INTEGER NOT NULL REFERENCES pull_requests ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (pull_request_id, key)
) WITHOUT ROWID;

CREATE TABLE rivals (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    race_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    url TEXT NOT NULL,
    files INTEGER,
    added INTEGER,
    removed INTEGER,
    kept_by TEXT
);
CREATE INDEX rivals_by_race ON rivals (race_id, number);
