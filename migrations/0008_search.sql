-- No state grants anything on it, and it is watched only because a state holds its object.
ALTER TABLE scope ADD COLUMN is_only_held BIGINT NOT NULL DEFAULT 0;
-- Its audit log has been read from this time on.
ALTER TABLE scope ADD COLUMN log_since BIGINT;

-- The words in the roles, members and actors that a scope has ever had, so that a search can skip most scopes.
-- A scope with no row here is always searched.
CREATE TABLE scope_words (
    scope TEXT PRIMARY KEY,
    words TEXT NOT NULL
);

CREATE INDEX finding_updated ON finding (status, updated, id);
