-- Whether the session only passes on a subagent's response. One that holds it first-hand then counts it.
ALTER TABLE responses ADD COLUMN relayed BOOLEAN NOT NULL DEFAULT false;
