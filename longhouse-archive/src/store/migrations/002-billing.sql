-- What else bears on a response's cost. `store/responses.rs` has the numbers of speeds and of kinds of billing.
ALTER TABLE responses ADD COLUMN speed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE responses ADD COLUMN searches INTEGER NOT NULL DEFAULT 0;
ALTER TABLE responses ADD COLUMN billing INTEGER NOT NULL DEFAULT 0;

-- Of another machine's provider: the billing setting there, as last shipped.
ALTER TABLE scopes ADD COLUMN billing INTEGER NOT NULL DEFAULT 0;
