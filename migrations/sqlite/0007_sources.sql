-- The personal token with which a token or an invitation was made, and who sent an invitation.
ALTER TABLE credentials ADD COLUMN made_with BIGINT;
ALTER TABLE credentials ADD COLUMN sender_id BIGINT;
-- The token with which a session, or the first session above it, was started or last switched.
ALTER TABLE sessions ADD COLUMN source_id BIGINT;
-- Whether an agent wrote what is stored now. Granting it to another agent then steers that one.
ALTER TABLE secrets ADD COLUMN by_agent BIGINT NOT NULL DEFAULT 0;
ALTER TABLE connectors ADD COLUMN by_agent BIGINT NOT NULL DEFAULT 0;

-- Each commit that renamed an agent, so that its history goes on under the former name.
CREATE TABLE renames (
    project_id BIGINT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    former TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (project_id, commit_id)
);

-- For the rows that are there already, the log says what they rest on. 0 stands for something that is gone.
CREATE TEMPORARY TABLE origins AS
SELECT events.id, events.project_id, action, actor, resource, session, token, credentials.id AS token_id
FROM events LEFT JOIN credentials ON token = printf('%016x', credentials.id)
WHERE action IN ('token.create', 'user.invite', 'session.start', 'secret.set', 'connector.set') AND code IS NULL;

-- A token whose maker was revoked earlier keeps working, since a program may depend on it.
UPDATE credentials SET made_with = origins.token_id
FROM origins WHERE action = 'token.create' AND resource = 'token:' || printf('%016x', credentials.id);

UPDATE sessions SET source_id = token_id;
UPDATE sessions SET source_id = COALESCE(origins.token_id, 0)
FROM origins WHERE action = 'session.start' AND session = public_id AND token IS NOT NULL AND ended IS NULL;

UPDATE credentials SET sender_id = 0 WHERE kind = 'invitation';
UPDATE credentials SET sender_id = sender.id, made_with = CASE WHEN token IS NOT NULL THEN COALESCE(token_id, 0) END
FROM origins, people AS sender, people AS invitee
WHERE kind = 'invitation' AND invitee.id = person_id AND resource = 'user:' || invitee.email
    AND actor = 'user:' || sender.email
    AND origins.id IN (SELECT MAX(id) FROM origins WHERE action = 'user.invite' GROUP BY resource);

UPDATE secrets SET by_agent = 1 WHERE (project_id, 'secret:' || name) IN
    (SELECT project_id, resource FROM origins WHERE action = 'secret.set' AND actor LIKE 'agent:%');
UPDATE connectors SET by_agent = 1 WHERE (project_id, 'connector:' || slug) IN
    (SELECT project_id, resource FROM origins WHERE action = 'connector.set' AND actor LIKE 'agent:%');

DROP TABLE origins;
