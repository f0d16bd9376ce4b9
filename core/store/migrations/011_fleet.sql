-- An install, an upgrade or a check of an agent, as its card shows it.
CREATE TABLE agent_jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    verb TEXT NOT NULL,
    version TEXT NOT NULL DEFAULT '',
    site TEXT NOT NULL DEFAULT '',
    phase TEXT NOT NULL,
    detail TEXT NOT NULL DEFAULT '',
    output TEXT NOT NULL DEFAULT ''
);

-- What passed between a conversation and its agent, already redacted.
CREATE TABLE protocol_lines (
    id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    at REAL NOT NULL,
    line TEXT NOT NULL
);
CREATE INDEX protocol_lines_by_conversation ON protocol_lines (conversation_id);

-- A message from one agent to another, or a start. `chain` is the person's turn that led to it.
CREATE TABLE errands (
    id INTEGER PRIMARY KEY,
    chain INTEGER NOT NULL,
    sender TEXT REFERENCES conversations ON DELETE SET NULL,
    turn_id INTEGER REFERENCES turns ON DELETE SET NULL,
    answered INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX errands_by_chain ON errands (chain);
CREATE INDEX errands_by_sender ON errands (sender);
CREATE INDEX errands_by_turn ON errands (turn_id);
CREATE INDEX errands_open ON errands (id) WHERE NOT answered;

-- Sessions of an agent's own that `!resume` has offered. A button cannot hold their ids.
CREATE TABLE saved_sessions (
    id INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    repo TEXT NOT NULL,
    project TEXT,
    title TEXT NOT NULL,
    updated TEXT NOT NULL,
    UNIQUE (agent, session_id)
);
