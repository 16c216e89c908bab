-- The words now have a mark of each member without its type, whatever the type. A scope without a row is always searched.
DELETE FROM scope_words;
UPDATE scope SET dirty = 1 WHERE watched = 1;
