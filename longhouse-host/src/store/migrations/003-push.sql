-- When a token was last used, to the minute.
ALTER TABLE tokens ADD COLUMN used_at INTEGER;

-- What a machine's status lines were told.
ALTER TABLE links ADD COLUMN quota TEXT;

-- The one key that signs this host's pushes. It is of no use as a hash, and is kept whole.
CREATE TABLE push_keys (
    name        TEXT PRIMARY KEY,
    private_key BLOB NOT NULL
) WITHOUT ROWID;

-- A browser's subscription counts only while its token is valid.
CREATE TABLE push_subscriptions (
    token        TEXT PRIMARY KEY,
    owner        INTEGER NOT NULL,
    subscription TEXT, -- null once its push service has said that it is gone
    created_at   INTEGER NOT NULL,
    delivery     TEXT  -- how the last push went
) WITHOUT ROWID;

-- What each owner has been told. Only the process that raises the version sends what is new.
CREATE TABLE push_seen (
    owner   INTEGER NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    seen    TEXT NOT NULL
);
