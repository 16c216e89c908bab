-- The accounts in which a state's providers are seen to work, and whether some of its resources show none.
ALTER TABLE state ADD COLUMN homes TEXT;
-- What the last verdict on a scope could not judge.
ALTER TABLE scope ADD COLUMN notes TEXT;
CREATE INDEX scope_notes ON scope (watched) WHERE notes IS NOT NULL;
