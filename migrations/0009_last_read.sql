-- When it was last read, kept from the time at which its reader stops being read.
ALTER TABLE scope ADD COLUMN last_read BIGINT;

-- The words now have a mark of each whole address. A scope without a row is always searched, until it is judged again.
DELETE FROM scope_words;
UPDATE scope SET dirty = 1 WHERE watched = 1;
