-- Conversations of format 1, whose snapshots are still among the repository's objects and whose
-- agent still borrows all of those. A row goes once core/changes/upgrading.py has moved them.
CREATE TABLE git_upgrades (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE
) WITHOUT ROWID;
INSERT INTO git_upgrades SELECT id FROM conversations WHERE git_dir NOT NULL AND state != 'spare';
INSERT INTO settings SELECT 'upgrade', 'mark_branches', 'true'
WHERE EXISTS (SELECT 1 FROM conversations) OR EXISTS (SELECT 1 FROM audit);
