-- Times are milliseconds since 1970. Of a secret, only its hash is kept.
-- In PostgreSQL these tables stand beside the archive's.

CREATE TABLE owners (
    id         INTEGER PRIMARY KEY,
    name       TEXT UNIQUE, -- null once removed: the row stays, so that no one inherits the archive
    created_at INTEGER
);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE,
    owner      INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    name       TEXT,
    session    TEXT,
    run        TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
);

CREATE TABLE sign_in_codes (
    hash       BLOB PRIMARY KEY,
    owner      INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- What the last host to start said of itself.
CREATE TABLE host_notes (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE links (
    owner        INTEGER NOT NULL,
    machine      TEXT NOT NULL,
    token        TEXT NOT NULL UNIQUE,
    enrolment    TEXT NOT NULL,
    heard_at     INTEGER,
    online_until INTEGER NOT NULL,
    behind       INTEGER NOT NULL,
    behind_since INTEGER,
    states       TEXT NOT NULL,
    PRIMARY KEY (owner, machine)
);

-- An order lasts only while someone waits for its outcome.
CREATE TABLE orders (
    id       TEXT PRIMARY KEY,
    owner    INTEGER NOT NULL,
    machine  TEXT NOT NULL,
    body     TEXT NOT NULL,
    deadline INTEGER NOT NULL,
    taken    INTEGER NOT NULL,
    outcome  TEXT
);
