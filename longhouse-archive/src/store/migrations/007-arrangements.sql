-- Projected, though only for large sessions: their events in the order shown, so that a part can be read alone.
CREATE TABLE arrangements (
    session INTEGER PRIMARY KEY,
    version TEXT NOT NULL, -- the code that arranged it
    basis   BLOB NOT NULL, -- the evidence that it stands for
    outline BLOB NOT NULL
);

CREATE TABLE event_pages (
    session     INTEGER NOT NULL,
    first_event INTEGER NOT NULL,
    end_event   INTEGER NOT NULL,
    events      BLOB NOT NULL,
    UNIQUE (session, first_event)
);
