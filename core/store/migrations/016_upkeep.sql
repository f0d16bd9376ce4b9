-- Conversations that were deleted or released, and whose HOME has not been dealt with yet. Only a
-- row here lets a HOME be removed: one that the store does not know may belong to another store.
CREATE TABLE homes_to_clear (conversation_id TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO homes_to_clear SELECT id FROM conversations WHERE worktree = 'released';

CREATE TRIGGER conversation_removed AFTER DELETE ON conversations BEGIN
    INSERT OR IGNORE INTO homes_to_clear VALUES (old.id);
END;
CREATE TRIGGER worktree_released AFTER UPDATE OF worktree ON conversations
WHEN new.worktree = 'released' BEGIN
    INSERT OR IGNORE INTO homes_to_clear VALUES (new.id);
END;

-- The words of conversations that were deleted earlier are still in the file.
INSERT INTO settings SELECT 'store', 'erasure_due', 'true' FROM audit
WHERE decision = 'deleted' LIMIT 1;

-- When a thread was told that the work under a recovery's ref is about to expire.
CREATE TABLE expiry_warnings (ref TEXT PRIMARY KEY, warned_at REAL NOT NULL) WITHOUT ROWID;
-- How many ignored files and nested repositories went on its shelf.
ALTER TABLE recoveries ADD COLUMN set_aside INTEGER NOT NULL DEFAULT 0;
CREATE INDEX recoveries_by_ref ON recoveries (ref) WHERE ref NOT NULL;

-- When pruning first saw it.
ALTER TABLE held_tasks ADD COLUMN seen_at REAL;
