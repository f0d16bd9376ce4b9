-- Sign-in links, and the sessions that they are exchanged for. A token is stored only as a hash.
CREATE TABLE console_tokens (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('link', 'session')),
    account TEXT NOT NULL,
    expires_at REAL NOT NULL
) WITHOUT ROWID;

-- Files sent from the composer. A message may be handled only after a restart.
CREATE TABLE console_uploads (
    id TEXT PRIMARY KEY,
    expires_at REAL NOT NULL,
    data BLOB NOT NULL
);
