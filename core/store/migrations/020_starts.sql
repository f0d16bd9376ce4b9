CREATE TABLE turn_subscribers (name TEXT PRIMARY KEY);

-- The end of a turn that a subscriber has yet to act on.
CREATE TABLE turn_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    subscriber TEXT NOT NULL REFERENCES turn_subscribers ON DELETE CASCADE,
    UNIQUE (turn_id, subscriber)
);

-- Each subscriber had a mark: the end of the turn that it acted on last. Turns that ended together
-- were taken in any order, so those of the five seconds before it may be due too. The marked turn
-- is not, if its time tells it from the others.
INSERT INTO turn_subscribers SELECT name FROM settings WHERE scope = 'turn ends';
WITH due AS (
    SELECT turns.id, name, ended_at, abs(ended_at - value) < 1e-6 AS at_mark
    FROM settings JOIN turns ON ended_at > value - 5
    WHERE scope = 'turn ends' AND turns.id = (
        SELECT id FROM turns AS own
        WHERE own.conversation_id = turns.conversation_id AND own.state != 'queued'
        ORDER BY started_at DESC, id DESC LIMIT 1
    )
)
INSERT INTO turn_events (turn_id, subscriber)
SELECT id, name FROM due
WHERE NOT at_mark OR (SELECT count(*) FROM turns WHERE ended_at = due.ended_at) > 1
ORDER BY ended_at;
DELETE FROM settings WHERE scope = 'turn ends';

-- The conversations that the start with this key made. A race makes several.
CREATE TABLE starts (
    key TEXT NOT NULL,
    number INTEGER NOT NULL,
    conversation_id TEXT NOT NULL UNIQUE REFERENCES conversations ON DELETE CASCADE,
    turn_id INTEGER,
    PRIMARY KEY (key, number)
);
