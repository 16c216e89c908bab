-- It is read to explain access elsewhere: it is a group, a custom role, or lies above a watched scope.
ALTER TABLE scope ADD COLUMN explains BIGINT NOT NULL DEFAULT 0;
-- 0 for a scope that has never been read for any other reason.
ALTER TABLE scope ADD COLUMN was_watched BIGINT NOT NULL DEFAULT 1;
CREATE INDEX scope_explains ON scope (name) WHERE explains = 1;

-- The other scopes that are needed to tell what a scope's grants come to, now or at some earlier time.
CREATE TABLE mention (
    scope      TEXT NOT NULL,
    other      TEXT NOT NULL,
    what       TEXT NOT NULL, -- group, role or outer
    is_current BIGINT NOT NULL,
    PRIMARY KEY (scope, other, what)
);
CREATE INDEX mention_other ON mention (what, other, scope);

-- What a scope lay in, where its name does not tell.
CREATE TABLE parent (
    scope      TEXT NOT NULL,
    parent     TEXT NOT NULL,   -- empty for nothing
    after_at   BIGINT,          -- the read before `since`; null for the scope's first
    since      BIGINT NOT NULL,
    read_at    BIGINT NOT NULL, -- the last read that showed it
    until      BIGINT,
    learned    TEXT NOT NULL,   -- asked, listed or declared
    PRIMARY KEY (scope, parent, since)
);
CREATE INDEX parent_parent ON parent (parent);
CREATE INDEX parent_left ON parent (scope) WHERE until IS NOT NULL;

CREATE TABLE custom_role (
    role    TEXT PRIMARY KEY,
    is_void BIGINT NOT NULL -- it is deleted or disabled
);
