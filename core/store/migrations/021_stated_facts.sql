-- Facts that were known only by the wording of a sentence. Older rows are read that way once, here.

ALTER TABLE turns ADD COLUMN failure TEXT;
ALTER TABLE turns ADD COLUMN sign_in_url TEXT NOT NULL DEFAULT '';
UPDATE turns SET failure = 'signed_out'
WHERE outcome = 'failed' AND instr(detail, 'is not signed in');
UPDATE turns SET sign_in_url = substr(detail, instr(detail, '(https://') + 1)
WHERE failure = 'signed_out' AND detail GLOB '*(https://*), then retry.';
UPDATE turns SET sign_in_url = replace(sign_in_url, '), then retry.', '') WHERE sign_in_url != '';

-- Set if the memo holds a recap: 'fork' or 'takeover'.
ALTER TABLE memos ADD COLUMN recap TEXT;
UPDATE memos SET recap = 'fork' WHERE instr(text, '[This conversation is a fork of another') = 1;
UPDATE memos SET recap = 'takeover' WHERE instr(text, '[You are taking over a conversation') = 1;

-- True from when a worktree is marked as released until its folder has gone.
ALTER TABLE conversations ADD COLUMN releasing INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET releasing = 1 WHERE activity = 'Removing the worktree';
