CREATE TABLE change_requests (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    -- A whole ref name. While the request is open, head_commit moves with it.
    head TEXT NOT NULL,
    head_commit TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- Who last moved its head.
    pushed_by TEXT,
    ended_by TEXT,
    -- The default branch before and after its merge.
    merged_into TEXT,
    merge_commit TEXT,
    PRIMARY KEY (project_id, number)
);
CREATE INDEX open_change_requests ON change_requests (project_id, head) WHERE state = 'open';

CREATE TABLE comments (
    id BIGINT PRIMARY KEY,
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    author TEXT NOT NULL,
    time BIGINT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX comments_of_request ON comments (project_id, number);

-- Each tip of the default branch that a push replaced. At a merge, it tells which parent was in force.
CREATE TABLE former_tips (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    PRIMARY KEY (project_id, commit_id)
);
