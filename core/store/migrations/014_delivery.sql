-- The stretches through which the clock was seen to run without a break, in the order seen.
CREATE TABLE clock_spans (
    id INTEGER PRIMARY KEY,
    first REAL NOT NULL,
    last REAL NOT NULL
);
INSERT INTO clock_spans (first, last)
SELECT updated_at, updated_at FROM conversations ORDER BY updated_at DESC LIMIT 1;

-- A key is kept for a time after its message was sent. None was later than its platform's last.
ALTER TABLE intake ADD COLUMN sent_at REAL;
UPDATE intake SET sent_at = newest.at
FROM (SELECT platform, max(active_at) AS at FROM threads GROUP BY platform) AS newest
WHERE key GLOB newest.platform || ':*';

-- For a notice of no conversation: when pruning first saw it.
ALTER TABLE notices ADD COLUMN seen_at REAL;
