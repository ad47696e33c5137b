-- Times are microseconds since 1970. Ids are random, so nothing inherits from a deleted namesake.

-- One row. Every writer locks it first, which orders them, and a change raises it.
CREATE TABLE revision (value BIGINT NOT NULL);
INSERT INTO revision VALUES (0);

-- The last revision that touched each part of the snapshot.
CREATE TABLE touched (
    part TEXT NOT NULL,
    id BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (part, id)
);
CREATE INDEX touched_by_revision ON touched (revision);

CREATE TABLE people (
    id BIGINT PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    active BIGINT NOT NULL,
    invited BIGINT NOT NULL,
    password_hash TEXT
);

CREATE TABLE groups (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE group_members (
    person_id BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    group_id BIGINT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    PRIMARY KEY (person_id, group_id)
);
CREATE INDEX group_members_by_group ON group_members (group_id);

-- Custom roles only. Their permissions are names, separated by spaces.
CREATE TABLE roles (
    id BIGINT PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    permissions TEXT NOT NULL
);

CREATE TABLE projects (
    id BIGINT PRIMARY KEY,
    slug TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    apps_enabled BIGINT NOT NULL,
    default_ceiling TEXT
);

-- Where each branch is. The repository's own refs follow this table.
CREATE TABLE refs (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (project_id, name)
);

-- beeuni.yaml at the tip of the default branch, so that no decision reads git.
CREATE TABLE manifests (
    project_id BIGINT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    content BLOB NOT NULL
);

-- A subject is a person or a group.
CREATE TABLE members (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    subject_id BIGINT NOT NULL,
    role TEXT NOT NULL,
    expires_at BIGINT,
    PRIMARY KEY (project_id, subject_id)
);

-- These three go by name, so that they outlast an agent's absence from the manifest.
CREATE TABLE ceilings (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (project_id, agent)
);

CREATE TABLE runners (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    subject_id BIGINT NOT NULL,
    expires_at BIGINT,
    PRIMARY KEY (project_id, agent, subject_id)
);

CREATE TABLE suspensions (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    PRIMARY KEY (project_id, agent)
);

CREATE TABLE apps (
    id BIGINT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    slug TEXT NOT NULL,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    mode TEXT NOT NULL,
    owner_id BIGINT REFERENCES people (id) ON DELETE SET NULL,
    password_hash TEXT,
    UNIQUE (project_id, slug)
);

CREATE TABLE app_people (
    app_id BIGINT NOT NULL REFERENCES apps (id) ON DELETE CASCADE,
    subject_id BIGINT NOT NULL,
    PRIMARY KEY (app_id, subject_id)
);

CREATE TABLE app_blocks (
    app_id BIGINT NOT NULL REFERENCES apps (id) ON DELETE CASCADE,
    agent TEXT NOT NULL,
    PRIMARY KEY (app_id, agent)
);

-- Tokens, sign-ins and links. Only the SHA-256 of each is kept.
CREATE TABLE credentials (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    person_id BIGINT REFERENCES people (id) ON DELETE CASCADE,
    -- The one project that it is good for, if any.
    project_id BIGINT REFERENCES projects (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    -- For a project token: the agents that it may run, separated by spaces, and its last channel.
    agents TEXT NOT NULL,
    channel TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX credentials_by_person ON credentials (person_id);

CREATE TABLE sign_in_attempts (
    key TEXT PRIMARY KEY,
    since BIGINT NOT NULL,
    attempts BIGINT NOT NULL
);
CREATE INDEX sign_in_attempts_by_age ON sign_in_attempts (since);

-- Only ever appended to. It has no foreign key, because events outlive what they are about.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time BIGINT NOT NULL,
    project_id BIGINT,
    project TEXT,
    actor TEXT NOT NULL,
    on_behalf_of TEXT,
    initiator TEXT NOT NULL,
    action TEXT NOT NULL,
    resource TEXT NOT NULL,
    session TEXT,
    token TEXT,
    -- Null if it was allowed.
    code TEXT,
    -- JSON.
    before_change TEXT,
    after_change TEXT
);

-- Derived from events, a block of consecutive ids at a time, so that appending has no index to keep.
CREATE TABLE event_blocks (
    block BIGINT PRIMARY KEY,
    earliest BIGINT NOT NULL,
    latest BIGINT NOT NULL
);

-- Which blocks hold a project, actor, action, resource or session, or a refusal.
CREATE TABLE event_keys (
    key TEXT NOT NULL,
    block BIGINT NOT NULL,
    PRIMARY KEY (key, block)
) WITHOUT ROWID;
