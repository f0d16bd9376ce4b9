-- Whether the thread where it began has the same readers as its channel. NULL until that is known.
ALTER TABLE conversations ADD COLUMN shares_channel INTEGER;
-- The key of the place whose readers may see it: the channel, or else the thread itself.
ALTER TABLE conversations ADD COLUMN audience TEXT AS (iif(
    shares_channel, rtrim(place, replace(place, ':', '')), place
));
ALTER TABLE conversations ADD COLUMN tag TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
CREATE INDEX conversations_by_audience ON conversations (audience);
CREATE INDEX conversations_unplaced ON conversations (place) WHERE shares_channel IS NULL;

CREATE TRIGGER conversation_moved AFTER UPDATE OF place ON conversations BEGIN
    UPDATE conversations SET shares_channel = NULL WHERE id = new.id;
END;

CREATE TABLE board_marks (
    person TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    seen_at REAL NOT NULL,
    unread INTEGER NOT NULL,
    PRIMARY KEY (conversation_id, person)
) WITHOUT ROWID;
