-- `record` is the proof. The other columns only find it, and are compared with it on every read.
CREATE TABLE proofs (
    sequence         INTEGER PRIMARY KEY,
    id               TEXT NOT NULL UNIQUE,
    provider         TEXT NOT NULL,
    scenario         TEXT NOT NULL,
    assertion        TEXT NOT NULL,
    variant          TEXT,
    provider_version TEXT,
    is_stand_in      INTEGER NOT NULL,
    is_semantic_fail INTEGER NOT NULL,
    generated_at     INTEGER NOT NULL, -- microseconds since 1970
    record           TEXT NOT NULL
) STRICT;
CREATE INDEX proofs_by_claim ON proofs (provider, scenario, assertion, variant, generated_at);
CREATE INDEX proofs_by_provider ON proofs (provider, generated_at);

-- How each proof came here: made on this machine, published to it, or both.
CREATE TABLE origins (
    proof_id  TEXT NOT NULL,
    is_local  INTEGER NOT NULL,
    publisher TEXT,
    kept_at   TEXT NOT NULL,
    PRIMARY KEY (proof_id, is_local)
) STRICT, WITHOUT ROWID;

CREATE TABLE citations (
    sha256   TEXT NOT NULL,
    proof_id TEXT NOT NULL,
    PRIMARY KEY (sha256, proof_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE blobs (
    sha256 TEXT PRIMARY KEY,
    bytes  BLOB NOT NULL
) STRICT;

-- Blobs that were found intact in the remote store when they were published.
CREATE TABLE attestations (
    sha256     TEXT PRIMARY KEY,
    length     INTEGER NOT NULL,
    checked_at TEXT NOT NULL
) STRICT, WITHOUT ROWID;

PRAGMA user_version = 1;
