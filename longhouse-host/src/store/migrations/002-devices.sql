-- Whether a token reads one machine alone. Those made before this keep their powers.
ALTER TABLE tokens ADD COLUMN confined INTEGER NOT NULL DEFAULT 0;

-- The token that made a session's token, a copied machine's token or a sign-in link. Revoking it ends them.
ALTER TABLE tokens ADD COLUMN issuer TEXT;
ALTER TABLE sign_in_codes ADD COLUMN issuer TEXT;

-- Tells a machine from a copy of its data folder.
ALTER TABLE links ADD COLUMN fingerprint TEXT;
