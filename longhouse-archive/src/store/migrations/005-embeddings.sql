-- Projected, though only when asked: a vector for each piece of what was said in a session.
CREATE TABLE embeddings (
    session  INTEGER PRIMARY KEY,
    version  TEXT NOT NULL,    -- the model, and the code that cut the pieces
    revision INTEGER NOT NULL, -- the session's, when it was read
    vectors  BLOB NOT NULL
);
CREATE INDEX embeddings_by_version ON embeddings (version, session, revision);
