ALTER TABLE mute ADD COLUMN muted_by TEXT;

-- The order of the page's list: as `rank`, with the findings that lock someone out before all others.
ALTER TABLE finding ADD COLUMN urgency BIGINT NOT NULL DEFAULT 0;
UPDATE finding SET urgency = rank + CASE
    WHEN status = 'open' AND kind IN ('oscillation', 'conflict', 'revoked', 'missing') AND body LIKE '%"present":false%'
    THEN 0 ELSE 10 END;
CREATE INDEX finding_urgency ON finding (status, urgency, id);
CREATE INDEX finding_ended ON finding (updated, id) WHERE status NOT IN ('open', 'ignored');

-- The severity with which a destination first heard of a finding.
ALTER TABLE told ADD COLUMN first_severity TEXT;
UPDATE told SET first_severity = (SELECT severity FROM finding WHERE id = told.subject);

-- The times in which a scope could not be read. With an empty reader, those in which flapwatch did not run.
CREATE TABLE outage (
    reader TEXT NOT NULL,
    since  BIGINT NOT NULL,
    until  BIGINT NOT NULL,
    PRIMARY KEY (reader, since)
);
