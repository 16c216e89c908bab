-- What people call the members that are ids, and what the directory last said of each.
CREATE TABLE member_name (
    member        TEXT PRIMARY KEY,
    name          TEXT,
    type          TEXT,
    is_from_state BIGINT NOT NULL DEFAULT 0,
    was_found     BIGINT NOT NULL DEFAULT 0,
    absent_since  BIGINT,
    is_deleted    BIGINT NOT NULL DEFAULT 0
);

-- BigQuery datasets have a live reader.
UPDATE scope SET reader = name, dirty = 1
WHERE reader IS NULL AND name LIKE '//bigquery.googleapis.com/projects/%/datasets/%';
