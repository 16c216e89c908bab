-- What sort of failure `last_error` tells of.
ALTER TABLE source ADD COLUMN failure_kind TEXT;
UPDATE source SET failure_kind = 'refused' WHERE last_error LIKE 'HTTP 403%';
