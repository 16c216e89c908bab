-- A span that has ended keeps, in place of its `content`, how its claims differed from the next span's.
ALTER TABLE claim_span ADD COLUMN undo TEXT;
-- A snapshot whose `content` is empty is the next one without that one's `delta`. These show when a content is unused.
CREATE INDEX claim_span_content ON claim_span (content) WHERE content IS NOT NULL;
CREATE INDEX snapshot_content ON snapshot (content);

-- In the order of delivery, so that the next letter is found without a sort.
DROP INDEX outbox_due;
CREATE INDEX outbox_due ON outbox (destination, next_at, id);
