-- Whom an OpenID provider's subject is here.
CREATE TABLE identities (
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    person_id BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject),
    UNIQUE (person_id, issuer)
);

-- The provider has named this membership, and so it ends when the provider no longer does.
ALTER TABLE group_members ADD COLUMN provided BIGINT NOT NULL DEFAULT 0;
