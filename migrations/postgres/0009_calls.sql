-- JSON. Null for a role that limits no connector and no secret.
ALTER TABLE roles ADD COLUMN bounds TEXT;

ALTER TABLE connectors ADD COLUMN protocol TEXT NOT NULL DEFAULT 'http';
ALTER TABLE connectors ADD COLUMN timeout_seconds BIGINT;
-- These three are JSON.
ALTER TABLE connectors ADD COLUMN call_limit TEXT;
ALTER TABLE connectors ADD COLUMN tools TEXT;
ALTER TABLE connectors ADD COLUMN oauth TEXT;
-- New whenever the OAuth credential is, so that no token of a former one is stored or used.
ALTER TABLE connectors ADD COLUMN grant_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE connectors ADD COLUMN failure TEXT;
-- Sealed, in base64. No snapshot holds these two.
ALTER TABLE connectors ADD COLUMN tokens TEXT NOT NULL DEFAULT '';
ALTER TABLE connectors ADD COLUMN refreshing_until BIGINT NOT NULL DEFAULT 0;

-- JSON.
ALTER TABLE events ADD COLUMN call TEXT;
-- What the call counts as in the summary of usage.
ALTER TABLE events ADD COLUMN call_entry TEXT;

-- By the id in an event's `call`, which grows with its time.
CREATE TABLE call_outcomes (
    id BIGINT PRIMARY KEY,
    status BIGINT NOT NULL,
    ms BIGINT NOT NULL
);

CREATE TABLE call_counts (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    slug TEXT NOT NULL,
    since BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    PRIMARY KEY (project_id, agent, slug)
);

-- The MCP tasks that sessions have started, by a digest of the session, the connector and the task.
CREATE TABLE mcp_tasks (
    digest TEXT PRIMARY KEY,
    time BIGINT NOT NULL
);
CREATE INDEX mcp_tasks_by_time ON mcp_tasks (time);
