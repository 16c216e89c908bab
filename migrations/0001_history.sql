-- Runs on SQLite and PostgreSQL alike. Times are microseconds since 1970, flags are 0 or 1, and bodies are JSON.

CREATE TABLE setting (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- The health of everything that is read or sent to.
CREATE TABLE source (
    type          TEXT NOT NULL,
    name          TEXT NOT NULL,
    last_success  BIGINT,
    last_error    TEXT,
    failing_since BIGINT,
    PRIMARY KEY (type, name)
);
CREATE INDEX source_failing ON source (type, name) WHERE last_error IS NOT NULL;

-- Policies and lists of claims, each stored once. Never a state itself: states are full of secrets.
CREATE TABLE content (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE state (
    name       TEXT PRIMARY KEY,
    origin     TEXT NOT NULL,   -- the [[state]] that found it
    lineage    TEXT NOT NULL,
    serial     BIGINT NOT NULL,
    stamp      TEXT,            -- makes the next read conditional
    watched    BIGINT NOT NULL,
    absences   BIGINT NOT NULL, -- listings in a row without it
    locked     BIGINT,          -- since when an apply has held its lock; 0 once that lock is taken for stale
    first_read BIGINT NOT NULL,
    code       TEXT,            -- the content that its source shows
    notes      TEXT NOT NULL    -- what in it could not be judged
);

CREATE INDEX state_locked ON state (name) WHERE locked > 0;
CREATE INDEX state_code ON state (code);
CREATE INDEX state_lineage ON state (lineage);

-- A write of a state, which came between the reads at `after_at` and `at`.
CREATE TABLE apply (
    state    TEXT NOT NULL,
    at       BIGINT NOT NULL,
    after_at BIGINT,
    serial   BIGINT NOT NULL,
    PRIMARY KEY (state, at)
);

-- What a state claimed on a scope, and from when to when.
CREATE TABLE claim_span (
    state    TEXT NOT NULL,
    spelled  TEXT NOT NULL, -- differs from `scope` where the state has a project's number
    seq      BIGINT NOT NULL,
    scope    TEXT NOT NULL,
    serial   BIGINT NOT NULL,
    after_at BIGINT,
    since    BIGINT NOT NULL,
    until    BIGINT,
    content  TEXT,          -- null once the state claims nothing there
    PRIMARY KEY (state, spelled, seq)
);
CREATE INDEX claim_span_scope ON claim_span (scope, until);

CREATE TABLE scope (
    name     TEXT PRIMARY KEY,
    reader   TEXT,                      -- the scope whose read covers this one; null if no cloud can be asked
    number   TEXT,                      -- its project's number, while the id is not known
    listed   BIGINT NOT NULL DEFAULT 0, -- by the config, rather than by a claim
    watched  BIGINT NOT NULL DEFAULT 1,
    gone     BIGINT NOT NULL DEFAULT 0,
    content  TEXT,
    baseline BIGINT,
    dirty    BIGINT NOT NULL DEFAULT 1,
    due_at   BIGINT,
    memory   TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX scope_reader ON scope (reader);
CREATE INDEX scope_dirty ON scope (name) WHERE dirty = 1;
CREATE INDEX scope_unread ON scope (name) WHERE content IS NULL;
CREATE INDEX scope_due ON scope (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX scope_number ON scope (number) WHERE number IS NOT NULL;

CREATE TABLE scope_alias (
    number  TEXT PRIMARY KEY,
    project TEXT NOT NULL
);

CREATE TABLE role_name (
    role TEXT PRIMARY KEY,
    name TEXT NOT NULL
);

-- The projects last found under each folder or organization.
CREATE TABLE discovered (
    root    TEXT NOT NULL,
    project TEXT NOT NULL,
    PRIMARY KEY (root, project)
);

-- The queue of reads, lowest rank first. One row a reader, so sweeps cannot pile up.
CREATE TABLE turn (
    reader       TEXT PRIMARY KEY,
    rank         BIGINT NOT NULL,
    holder       TEXT,
    leased_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX turn_holder ON turn (holder) WHERE holder IS NOT NULL;
CREATE INDEX turn_rank ON turn (rank, reader);

-- A read of a scope that differed from the one before. The first is the baseline, and has no delta.
CREATE TABLE snapshot (
    scope    TEXT NOT NULL,
    seq      BIGINT NOT NULL,
    after_at BIGINT,
    at       BIGINT NOT NULL,
    content  TEXT NOT NULL,
    delta    TEXT,
    PRIMARY KEY (scope, seq)
);
CREATE INDEX snapshot_at ON snapshot (scope, at);

CREATE TABLE log_entry (
    id    TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    at    BIGINT NOT NULL,
    body  TEXT NOT NULL
);
CREATE INDEX log_entry_scope ON log_entry (scope, at);

-- Derived from the tables above, for people to read.
CREATE TABLE change (
    id    TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    at    BIGINT NOT NULL,
    body  TEXT NOT NULL
);
CREATE INDEX change_scope ON change (scope, at, id);
CREATE INDEX change_at ON change (at, id);

CREATE TABLE finding (
    id       TEXT PRIMARY KEY,
    subject  TEXT NOT NULL,
    status   TEXT NOT NULL,
    rank     BIGINT NOT NULL, -- worst first
    kind     TEXT NOT NULL,
    severity TEXT NOT NULL,
    updated  BIGINT NOT NULL,
    untold   BIGINT NOT NULL, -- changed since it was compared with `told`
    key      TEXT NOT NULL,
    standing TEXT NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX finding_subject ON finding (subject, status);
CREATE INDEX finding_rank ON finding (status, rank, id);
CREATE INDEX finding_count ON finding (status, kind, severity);
CREATE INDEX finding_untold ON finding (id) WHERE untold = 1;

-- A job that one replica does at a time.
CREATE TABLE lease (
    name   TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    until  BIGINT NOT NULL
);

-- How far ahead the replicas have booked each cloud service's quota.
CREATE TABLE quota (
    name         TEXT PRIMARY KEY,
    booked_until BIGINT NOT NULL
);

CREATE TABLE mute (
    finding TEXT PRIMARY KEY,
    reason  TEXT NOT NULL,
    until   BIGINT NOT NULL
);

-- What each destination last heard about a finding, or (with no gist) that a source is failing.
CREATE TABLE told (
    subject     TEXT NOT NULL,
    destination TEXT NOT NULL,
    gist        TEXT,
    PRIMARY KEY (subject, destination)
);

CREATE TABLE outbox (
    id          TEXT PRIMARY KEY,
    destination TEXT NOT NULL,
    subject     TEXT NOT NULL,
    seq         BIGINT NOT NULL, -- orders the messages about one subject
    attempts    BIGINT NOT NULL,
    next_at     BIGINT NOT NULL,
    body        TEXT NOT NULL
);
CREATE INDEX outbox_due ON outbox (destination, next_at);
CREATE INDEX outbox_subject ON outbox (destination, subject, seq);
