-- Every read that is wanted. `store/queue.rs` tells what the columns mean.
CREATE TABLE job (
    kind           TEXT NOT NULL,
    name           TEXT NOT NULL,
    lane           TEXT NOT NULL,
    rank           BIGINT NOT NULL,
    detail         TEXT NOT NULL DEFAULT '',
    is_first       BIGINT NOT NULL DEFAULT 0,
    asked_at       BIGINT NOT NULL,
    asked_again_at BIGINT,
    rests_until    BIGINT,
    holder         TEXT,
    leased_until   BIGINT,
    PRIMARY KEY (kind, name)
);
CREATE INDEX job_waiting ON job (lane, rank, name) WHERE holder IS NULL AND rests_until IS NULL;
CREATE INDEX job_holder ON job (holder) WHERE holder IS NOT NULL;
CREATE INDEX job_asked ON job (kind, asked_at);
CREATE INDEX job_first ON job (kind) WHERE is_first = 1;

INSERT INTO job (kind, name, lane, rank, asked_at) SELECT 'scope', reader, 'scope upgrade', rank, 0 FROM turn;
DROP TABLE turn;

-- The last good listing of each pattern, so that any replica can read its states.
CREATE TABLE listing (
    origin   TEXT PRIMARY KEY,
    location TEXT NOT NULL,
    body     TEXT NOT NULL
);

-- Until then, the scope's verdict waits for the reads of its states.
ALTER TABLE scope ADD COLUMN waits_until BIGINT;

-- An AWS member is found by its name alone too, so these scopes' words are gathered again.
DELETE FROM scope_words WHERE scope LIKE 'arn:%';

-- A mute ends with its finding.
DELETE FROM mute WHERE finding NOT IN (SELECT id FROM finding WHERE status IN ('open', 'ignored'));
