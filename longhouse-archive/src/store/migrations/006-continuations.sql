-- Projected: the public id of the session of another provider that this one goes on from.
ALTER TABLE sessions ADD COLUMN continued_from TEXT;
CREATE INDEX sessions_by_predecessor ON sessions (continued_from) WHERE continued_from IS NOT NULL;
