-- A project is a repository. A folder keeps its place as it was seen, since it may be gone by the next rebuild.
ALTER TABLE folders ADD COLUMN place TEXT;

-- Projected: the session's place, and the parts of it that queries use.
ALTER TABLE sessions ADD COLUMN place TEXT;
ALTER TABLE sessions ADD COLUMN repository TEXT;
ALTER TABLE sessions ADD COLUMN root TEXT;
ALTER TABLE sessions ADD COLUMN checkout TEXT;

-- On the local machine.
CREATE TABLE moved_folders (
    owner    INTEGER NOT NULL,
    old_path TEXT NOT NULL,
    new_path TEXT NOT NULL,
    PRIMARY KEY (owner, old_path)
) WITHOUT ROWID;
