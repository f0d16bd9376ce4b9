-- The key of the message for which this card opened a thread.
ALTER TABLE notices ADD COLUMN cause TEXT;
CREATE INDEX notices_by_cause ON notices (cause) WHERE cause IS NOT NULL;
