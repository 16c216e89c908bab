-- The parts of grants that a state has marked sensitive. They are masked wherever they would leave the program.
CREATE TABLE sensitive (
    digest TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- A scope's service agents that serve another project than its own. Unless `is_sure`, they only may.
CREATE TABLE other_agent (
    scope TEXT NOT NULL,
    home TEXT NOT NULL,
    is_sure BIGINT NOT NULL,
    PRIMARY KEY (scope, home)
);

CREATE INDEX scope_alias_by_project ON scope_alias (project);
