-- What a released worktree held. It outlives its conversation; `ref` is NULL once it has expired,
-- and `folder` is empty once the worktree has been restored.
CREATE TABLE recoveries (
    id INTEGER PRIMARY KEY,
    folder TEXT NOT NULL,
    repo_path TEXT NOT NULL,
    ref TEXT,
    on_branch TEXT,
    head TEXT NOT NULL,
    files TEXT NOT NULL,
    uncommitted INTEGER NOT NULL,
    shelf_files TEXT NOT NULL,
    shelf_git_dir TEXT NOT NULL,
    released_at REAL NOT NULL
);
CREATE INDEX recoveries_by_folder ON recoveries (folder);
CREATE INDEX conversations_by_folder ON conversations (folder);

-- The whole snapshot of which `turns.before_tree` is the tree.
CREATE TABLE checkpoints (
    turn_id INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    files TEXT NOT NULL
);

-- A move of the files from `source` to `target`. A turn's undos take it back and forth in turn.
CREATE TABLE undos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    is_redo INTEGER NOT NULL,
    by_name TEXT NOT NULL,
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    paths TEXT,
    committed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX undos_by_turn ON undos (turn_id);

-- Pairs of conversations that have been told that they change the same files.
CREATE TABLE overlaps (
    one TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    other TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    PRIMARY KEY (one, other)
) WITHOUT ROWID;
CREATE INDEX overlaps_by_other ON overlaps (other);

-- The files in which a conversation differed from its base when its last turn ended.
CREATE TABLE touched (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    path TEXT NOT NULL,
    PRIMARY KEY (conversation_id, path)
) WITHOUT ROWID;
CREATE INDEX touched_by_path ON touched (path);
