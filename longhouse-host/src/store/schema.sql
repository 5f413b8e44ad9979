-- Times are milliseconds since 1970. Of a secret, only its hash is kept.

CREATE TABLE owners (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- it names a folder, which outlasts the row
    name       TEXT NOT NULL UNIQUE,
    created_at INTEGER
);
INSERT INTO owners (id, name) VALUES (1, 'local');

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE,
    owner      INTEGER NOT NULL REFERENCES owners ON DELETE CASCADE,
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
    owner      INTEGER NOT NULL REFERENCES owners ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- What the last host to start said of itself.
CREATE TABLE notes (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;
