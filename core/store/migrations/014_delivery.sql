-- The stretches through which the clock was seen to run without a break, in the order seen.
CREATE TABLE clock_spans (
    id INTEGER PRIMARY KEY,
    first REAL NOT NULL,
    last REAL NOT NULL
);
INSERT INTO clock_spans (first, last)
SELECT updated_at, updated_at FROM conversations ORDER BY updated_at DESC LIMIT 1;
