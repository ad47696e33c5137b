-- The agent whose access an event tried, as the actor or as the subject of a decision.
ALTER TABLE events ADD COLUMN agent TEXT;
UPDATE events SET agent = substr(actor, 7) WHERE actor LIKE 'agent:%' AND (
    code <> 'not_found'
    OR code IS NULL AND action LIKE 'project.%' AND action <> 'project.update'
    OR code IS NULL AND action IN ('app.open', 'connector.use', 'secret.use', 'session.environment')
);

-- Derived from events, with the index. A day takes the slot of the day 32 before it, so what an agent
-- does keeps a bounded number of rows, and its first and last time for good.
CREATE TABLE uses (
    project_id BIGINT NOT NULL,
    agent TEXT NOT NULL,
    action TEXT NOT NULL,
    resource TEXT NOT NULL,
    slot BIGINT NOT NULL,
    -- Days since 1970, in UTC.
    day BIGINT NOT NULL,
    times BIGINT NOT NULL,
    first_time BIGINT NOT NULL,
    last_time BIGINT NOT NULL,
    PRIMARY KEY (project_id, agent, action, resource, slot)
) WITHOUT ROWID;

-- One row: the first id that `uses` doesn't cover.
CREATE TABLE uses_end (id BIGINT NOT NULL);
INSERT INTO uses_end VALUES (0);

-- The server derives all of these anew.
DROP TABLE last_uses;
DELETE FROM event_keys;
DELETE FROM event_blocks;

-- What a commit added to an agent's grants, separated by spaces. A young grant is never called unused.
CREATE TABLE widenings (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    time BIGINT NOT NULL,
    items TEXT NOT NULL
);
CREATE INDEX widenings_by_agent ON widenings (project_id, agent, time);

ALTER TABLE ceilings ADD COLUMN bound_by TEXT;
ALTER TABLE ceilings ADD COLUMN bound_at BIGINT;
ALTER TABLE projects ADD COLUMN default_ceiling_by TEXT;
ALTER TABLE projects ADD COLUMN default_ceiling_at BIGINT;

-- An App's latest review. The audit log has the earlier ones.
CREATE TABLE app_reviews (
    app_id BIGINT PRIMARY KEY REFERENCES apps (id) ON DELETE CASCADE,
    reviewer TEXT NOT NULL,
    time BIGINT NOT NULL,
    -- JSON: its mode, the agents that got in, and the people who could run them.
    seen TEXT NOT NULL
);
