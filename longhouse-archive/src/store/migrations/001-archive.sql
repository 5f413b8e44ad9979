-- Times are nanoseconds since 1970. Every row belongs to one owner and, but for blobs, one machine:
-- directly, or through its scope.

CREATE TABLE machines (
    owner    INTEGER NOT NULL,
    id       TEXT NOT NULL,
    name     TEXT NOT NULL,
    is_local BOOLEAN NOT NULL,
    PRIMARY KEY (owner, id)
) WITHOUT ROWID;

-- Counts each owner's changes, where the database does not.
CREATE TABLE versions (
    owner   INTEGER PRIMARY KEY,
    version INTEGER NOT NULL
);

-- One provider on one machine. Native ids and lineage have meaning only within one.
CREATE TABLE scopes (
    id         INTEGER PRIMARY KEY,
    owner      INTEGER NOT NULL,
    machine    TEXT NOT NULL,
    provider   TEXT NOT NULL,
    projection TEXT NOT NULL, -- the versions of the code that projected it
    UNIQUE (owner, machine, provider)
);

CREATE TABLE sessions (
    id               INTEGER PRIMARY KEY AUTOINCREMENT, -- a forgotten session's key is never another's
    scope            INTEGER NOT NULL,
    native_id        TEXT NOT NULL,
    public_id        TEXT NOT NULL,
    mode             TEXT NOT NULL DEFAULT 'shadow',
    revision         INTEGER NOT NULL DEFAULT 0,
    -- Of another machine's session: its revision there, and its choices there, as last shipped.
    shipped_revision INTEGER,
    shipped_choices  TEXT,
    -- The owner's choices.
    custom_title     TEXT,
    hidden           BOOLEAN NOT NULL DEFAULT false,
    -- A remnant is forgotten, and only holds evidence that some heir shows as its inherited history.
    remnant          BOOLEAN NOT NULL DEFAULT false,
    heir             BOOLEAN NOT NULL DEFAULT false,
    -- Projected.
    listed           BOOLEAN NOT NULL DEFAULT false,
    subagent         BOOLEAN NOT NULL DEFAULT false,
    documents        INTEGER NOT NULL DEFAULT 0,
    opened_at        INTEGER,
    started_at       INTEGER,
    last_activity_at INTEGER,
    parent_native_id TEXT,
    tied_parent      TEXT,
    project          TEXT,
    cwd              TEXT,
    title            TEXT,
    quota            TEXT,
    summary          TEXT,
    UNIQUE (native_id, scope)
);
CREATE INDEX sessions_by_public_id ON sessions (public_id);
CREATE INDEX sessions_by_activity ON sessions (last_activity_at);
CREATE INDEX sessions_by_scope ON sessions (scope, documents);
CREATE INDEX sessions_by_parent ON sessions (scope, parent_native_id) WHERE parent_native_id IS NOT NULL;
CREATE INDEX sessions_hidden ON sessions (id) WHERE hidden;
CREATE INDEX sessions_with_quota ON sessions (id) WHERE quota IS NOT NULL;

-- What the owner records about a session: that it is closed, and durable questions. Rows are only added.
CREATE TABLE notes (
    id      INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    note    TEXT NOT NULL
);
CREATE INDEX notes_by_session ON notes (session);

-- Sessions that are not imported: while their folder is excluded, or with no folder, never again.
CREATE TABLE tombstones (
    scope     INTEGER NOT NULL,
    native_id TEXT NOT NULL,
    folder    TEXT,
    PRIMARY KEY (scope, native_id)
) WITHOUT ROWID;

-- On the local machine.
CREATE TABLE excluded_folders (
    owner INTEGER NOT NULL,
    path  TEXT NOT NULL,
    PRIMARY KEY (owner, path)
) WITHOUT ROWID;

-- The project of each folder as first seen, since the folder may be gone by the next rebuild.
CREATE TABLE folders (
    owner   INTEGER NOT NULL,
    machine TEXT NOT NULL,
    path    TEXT NOT NULL,
    project TEXT,
    PRIMARY KEY (owner, machine, path)
) WITHOUT ROWID;

-- Sources: what is on disk now.

CREATE TABLE sources (
    id          INTEGER PRIMARY KEY,
    scope       INTEGER NOT NULL,
    path        TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    changed_ns  INTEGER NOT NULL,
    checkpoint  BLOB,
    UNIQUE (scope, path)
);

-- The sources that hold a transcript of each session.
CREATE TABLE holdings (
    source  INTEGER NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (source, session)
) WITHOUT ROWID;
CREATE INDEX holdings_by_session ON holdings (session);

CREATE TABLE problems (
    scope   INTEGER NOT NULL,
    path    TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (scope, path)
) WITHOUT ROWID;

-- Evidence: exact bytes.

-- One generation of one part. The generation with the highest precedence is the current one.
CREATE TABLE streams (
    id         INTEGER PRIMARY KEY,
    session    INTEGER NOT NULL,
    name       TEXT NOT NULL,
    generation INTEGER NOT NULL,
    precedence INTEGER NOT NULL,
    origin     TEXT NOT NULL, -- the source that last offered it
    part       TEXT NOT NULL,
    UNIQUE (session, name, generation)
);

CREATE TABLE chunks (
    id     INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,
    start  INTEGER NOT NULL,
    length INTEGER NOT NULL,
    hash   BLOB NOT NULL,
    UNIQUE (stream, start)
);

-- A chunk is its frame (place -1), with each payload put back at its place in the frame.
-- These rows are also the references that keep a blob.
CREATE TABLE pieces (
    chunk INTEGER NOT NULL,
    place INTEGER NOT NULL,
    blob  BLOB NOT NULL,
    PRIMARY KEY (chunk, place)
) WITHOUT ROWID;
CREATE INDEX pieces_by_blob ON pieces (blob);

-- zstd frames, named by the BLAKE3 hash of their plain bytes.
CREATE TABLE blobs (
    owner INTEGER NOT NULL,
    hash  BLOB NOT NULL,
    data  BLOB, -- null if it is in the bucket
    -- When nothing referred to it any more. It stays in the bucket a while, for readers of an older state.
    discarded_at INTEGER,
    UNIQUE (owner, hash)
);
CREATE INDEX blobs_discarded ON blobs (owner, discarded_at) WHERE discarded_at IS NOT NULL;

-- Projections: all of what follows can be made again from the evidence.

-- A chunk's searchable events are documents with consecutive ids; `weights` has a byte for each.
CREATE TABLE projections (
    chunk          INTEGER PRIMARY KEY,
    session        INTEGER NOT NULL,
    stream         INTEGER NOT NULL,
    first_document INTEGER NOT NULL,
    weights        BLOB NOT NULL,
    bookmark       TEXT NOT NULL
);
CREATE INDEX projections_by_document ON projections (first_document /* sqlite */, session, stream, weights /* sqlite */)
    WHERE length(weights) > 0;

-- The word index of those documents.
CREATE TABLE segments (
    id             INTEGER PRIMARY KEY,
    owner          INTEGER NOT NULL,
    first_document INTEGER NOT NULL,
    end_document   INTEGER NOT NULL,
    bytes          INTEGER NOT NULL
);

CREATE INDEX segments_by_owner ON segments (owner, first_document);

CREATE TABLE blocks (
    segment     INTEGER NOT NULL,
    first_token BLOB NOT NULL,
    entries     BLOB NOT NULL,
    UNIQUE (segment, first_token)
);

-- The word index of titles, which unlike events change in place.
CREATE TABLE title_tokens (
    token   TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (token, session)
) WITHOUT ROWID;
CREATE INDEX title_tokens_by_session ON title_tokens (session);

CREATE TABLE responses (
    session        INTEGER NOT NULL,
    key            INTEGER NOT NULL, -- a digest of the owner, the provider and the response's id
    shared         BOOLEAN NOT NULL DEFAULT false,
    counted        BOOLEAN NOT NULL DEFAULT true,
    at             INTEGER,
    model          TEXT,
    tier           INTEGER NOT NULL,
    input          INTEGER NOT NULL,
    output         INTEGER NOT NULL,
    cache_read     INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    billed_usd     REAL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;
CREATE INDEX responses_by_key ON responses (key);
CREATE INDEX responses_shared ON responses (session) WHERE shared;

-- The responses that are counted for a session, packed for reports.
CREATE TABLE ledgers (
    session INTEGER PRIMARY KEY,
    models  TEXT NOT NULL,
    spends  BLOB NOT NULL
);

CREATE TABLE ties (
    session INTEGER PRIMARY KEY,
    ties    TEXT NOT NULL
);

CREATE TABLE file_uses (
    session INTEGER NOT NULL,
    path    TEXT NOT NULL,
    changed BOOLEAN NOT NULL,
    PRIMARY KEY (session, path, changed)
) WITHOUT ROWID;
