-- What each agent's `caldera run` last reported, as JSON.
CREATE TABLE runtimes (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    installation TEXT NOT NULL,
    token_id BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (project_id, agent)
);

-- Orders on their way to a runtime, and its answers on their way back, both as JSON.
CREATE TABLE orders (
    id BIGINT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    given_at BIGINT NOT NULL,
    content TEXT NOT NULL,
    taken BIGINT NOT NULL,
    answer TEXT
);
