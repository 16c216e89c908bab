-- The service accounts that each state holds. They tell a deleted account from a new one of the same name.
CREATE TABLE account (
    state     TEXT NOT NULL,
    member    TEXT NOT NULL,
    unique_id TEXT NOT NULL,
    PRIMARY KEY (state, member, unique_id)
);
CREATE INDEX account_member ON account (member);
