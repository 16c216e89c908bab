-- The versions of a state, and of its lock, that have been dealt with. None of them is downloaded again.
CREATE TABLE version (
    state TEXT NOT NULL,
    id    TEXT NOT NULL,
    at    BIGINT NOT NULL, -- when it was dealt with
    fate  TEXT NOT NULL,
    PRIMARY KEY (state, id)
);

-- Null where a read of the state showed it.
ALTER TABLE claim_span ADD COLUMN witness TEXT;
ALTER TABLE apply ADD COLUMN witness TEXT;
-- By the backend's clock. For a write that a read showed, `at` stays the time of that read.
ALTER TABLE apply ADD COLUMN written_at BIGINT;
-- Who was behind it, as the backend tells and as a pipeline has said.
ALTER TABLE apply ADD COLUMN author TEXT;
ALTER TABLE apply ADD COLUMN said TEXT;

-- The time of the oldest version that has been read.
ALTER TABLE state ADD COLUMN known_since BIGINT;
-- How the last look at its versions ended.
ALTER TABLE state ADD COLUMN history TEXT;
-- Who holds its lock, and what a pipeline has said, until a read shows the write.
ALTER TABLE state ADD COLUMN holder TEXT;
ALTER TABLE state ADD COLUMN said TEXT;
