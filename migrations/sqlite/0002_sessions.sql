-- One row, sealed with the encryption key, so that a missing or wrong key is noticed at the start.
CREATE TABLE key_check (sealed BLOB NOT NULL);

CREATE TABLE sessions (
    id BIGINT PRIMARY KEY,
    -- The id as events have it.
    public_id TEXT NOT NULL,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    digest TEXT NOT NULL,
    private BIGINT NOT NULL,
    initiator TEXT NOT NULL,
    started_by TEXT NOT NULL,
    channel TEXT,
    trigger_slug TEXT,
    -- The person whom it belongs to, for good.
    creator_id BIGINT,
    -- The same person, until someone else prompts or switches it.
    behind_id BIGINT,
    -- The person, or else the project token, whose right to run its agent keeps it alive.
    sponsor_id BIGINT,
    token_id BIGINT,
    parent_id BIGINT,
    holds_personal BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- Why it ended.
    ended TEXT
);
CREATE INDEX sessions_by_project ON sessions (project_id, created_at);
CREATE INDEX sessions_by_agent ON sessions (project_id, agent, created_at);
CREATE INDEX sessions_by_creator ON sessions (creator_id);
CREATE INDEX sessions_running ON sessions (id) WHERE ended IS NULL;

-- A queued run has its prompt here already, under the id that its session will have.
CREATE TABLE prompts (
    id INTEGER PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    session_id BIGINT NOT NULL,
    time BIGINT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    payload TEXT,
    -- It came when the session no longer acted for its creator.
    after_handover BIGINT NOT NULL
);
CREATE INDEX prompts_by_session ON prompts (session_id, id);

-- In these two, the owner is a person's id, or 0 for the project.
CREATE TABLE secrets (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    owner_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    sealed BLOB NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (project_id, owner_id, name)
);

CREATE TABLE connectors (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    owner_id BIGINT NOT NULL,
    slug TEXT NOT NULL,
    kind TEXT,
    url TEXT NOT NULL,
    header TEXT,
    sealed BLOB NOT NULL,
    PRIMARY KEY (project_id, owner_id, slug)
);

CREATE TABLE handed_secrets (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (project_id, agent, label)
);

CREATE TABLE backends (
    id BIGINT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    sealed BLOB NOT NULL,
    UNIQUE (project_id, name)
);

CREATE TABLE schedules (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    slug TEXT NOT NULL,
    -- The expression and time zone that next_at was worked out from.
    schedule TEXT NOT NULL,
    next_at BIGINT,
    PRIMARY KEY (project_id, slug)
);

CREATE TABLE queued_runs (
    id BIGINT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    slug TEXT NOT NULL,
    agent TEXT NOT NULL,
    queued_at BIGINT NOT NULL
);
CREATE INDEX queued_runs_by_project ON queued_runs (project_id);

CREATE TABLE webhook_deliveries (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (project_id, digest)
);
CREATE INDEX webhook_deliveries_by_age ON webhook_deliveries (time);

CREATE TABLE workers (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (project_id, agent)
);

-- Derived from events: when each App last admitted each agent.
CREATE TABLE last_uses (
    project_id BIGINT NOT NULL,
    resource TEXT NOT NULL,
    actor TEXT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (project_id, resource, actor)
);
