CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    title_fixed INTEGER NOT NULL DEFAULT 0,
    owner TEXT NOT NULL,
    owner_name TEXT NOT NULL,
    place TEXT NOT NULL,
    console TEXT NOT NULL,
    repo TEXT NOT NULL,
    project TEXT,
    agent TEXT NOT NULL,
    isolation TEXT NOT NULL,
    image TEXT,
    worktree TEXT NOT NULL,
    furnished INTEGER NOT NULL DEFAULT 0,
    folder TEXT NOT NULL,
    port INTEGER NOT NULL,
    git_dir TEXT,
    branch TEXT,
    base TEXT,
    base_commit TEXT,
    warning TEXT NOT NULL DEFAULT '',
    session_id TEXT,
    choices TEXT NOT NULL DEFAULT '{}',
    model TEXT,
    extras TEXT NOT NULL DEFAULT '{}',
    state TEXT NOT NULL DEFAULT 'ready',
    activity TEXT NOT NULL DEFAULT '',
    added INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0,
    context_used INTEGER,
    context_size INTEGER,
    cost REAL,
    session_cost REAL NOT NULL DEFAULT 0,
    currency TEXT NOT NULL DEFAULT 'USD',
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
);
CREATE INDEX conversations_by_update ON conversations (updated_at);
CREATE INDEX conversations_by_owner ON conversations (owner, created_at);
CREATE INDEX conversations_by_branch ON conversations (repo, branch);

-- A turn starts life as a queued message.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position REAL NOT NULL,
    author TEXT NOT NULL,
    author_name TEXT NOT NULL,
    origin TEXT NOT NULL,
    text TEXT NOT NULL,
    message_key TEXT,
    extras TEXT NOT NULL DEFAULT '{}',
    state TEXT NOT NULL DEFAULT 'queued',
    outcome TEXT,
    detail TEXT NOT NULL DEFAULT '',
    output TEXT NOT NULL DEFAULT '',
    before_tree TEXT,
    after_tree TEXT,
    changes TEXT NOT NULL DEFAULT '[]',
    cost REAL,
    created_at REAL NOT NULL,
    started_at REAL,
    ended_at REAL
);
CREATE INDEX turns_by_conversation ON turns (conversation_id, state, position);
CREATE INDEX turns_unfinished ON turns (conversation_id) WHERE state != 'ended';
CREATE INDEX turns_by_message ON turns (message_key);

-- What the agent said between one card and the next.
CREATE TABLE replies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn_id INTEGER,
    open INTEGER NOT NULL DEFAULT 1,
    size INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX replies_by_conversation ON replies (conversation_id, open);
CREATE INDEX replies_by_turn ON replies (turn_id);

CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    reply_id INTEGER NOT NULL REFERENCES replies ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    ref TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT '',
    parent TEXT,
    text TEXT NOT NULL,
    data TEXT
);
CREATE INDEX entries_by_reply ON entries (reply_id);
CREATE INDEX entries_by_ref ON entries (conversation_id, ref) WHERE kind IN ('tool', 'todo');

-- Things to tell the agent with its next prompt.
CREATE TABLE memos (
    id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    text TEXT NOT NULL
);
CREATE INDEX memos_by_conversation ON memos (conversation_id);
