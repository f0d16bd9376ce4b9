CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn_id INTEGER,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    answer TEXT,
    created_at REAL NOT NULL,
    settled_at REAL
);
CREATE INDEX requests_by_conversation ON requests (conversation_id, state);
CREATE INDEX requests_by_state ON requests (state, created_at);

CREATE TABLE grants (
    id INTEGER PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    request_id INTEGER NOT NULL, -- Whose answer it repeats.
    fingerprint TEXT NOT NULL,
    once INTEGER NOT NULL
);
CREATE INDEX grants_by_conversation ON grants (conversation_id, fingerprint);

-- An open request outranks whatever else a conversation is doing.
CREATE VIEW conversation_rows AS
SELECT conversations.*, coalesce(
    (SELECT iif(kind IN ('question', 'link'), 'question', 'approval') FROM requests
     WHERE conversation_id = conversations.id AND state = 'open' ORDER BY id LIMIT 1),
    state
) AS status
FROM conversations;

-- What every list reads: a spare is not yet anyone's conversation.
CREATE VIEW listed_conversations AS SELECT * FROM conversation_rows WHERE state != 'spare';
