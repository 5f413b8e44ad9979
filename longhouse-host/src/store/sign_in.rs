//! Sign-in codes, and the tokens that browsers get for them.

use jiff::{SignedDuration, Timestamp};

use super::tokens::hash;
use super::{HostStore, IssuedToken, OwnerId, Token, TokenKind, random_hex};
use crate::{Error, Reach, SignInLink};

pub(crate) const BROWSER_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(15);

impl HostStore {
    /// Makes a link that signs one browser in to the host at `base_url`.
    pub fn sign_in_link(&self, owner: OwnerId, base_url: &str, now: Timestamp) -> Result<SignInLink, Error> {
        self.link(owner, None, base_url, now)
    }

    /// The same, for a link that works only while `issuer` does.
    pub(crate) fn sign_in_link_by(&self, issuer: &Token, base_url: &str, now: Timestamp) -> Result<SignInLink, Error> {
        self.link(issuer.owner, Some(&issuer.id), base_url, now)
    }

    fn link(&self, owner: OwnerId, issuer: Option<&str>, base_url: &str, now: Timestamp) -> Result<SignInLink, Error> {
        let (code, expires_at, database) = (random_hex::<16>()?, now + CODE_LIFETIME, self.database());
        database.run("DELETE FROM sign_in_codes WHERE expires_at <= ?", [now.as_millisecond()])?;
        let row = (hash(&code), owner.0, expires_at.as_millisecond(), issuer);
        database.run("INSERT INTO sign_in_codes VALUES (?, ?, ?, ?)", row)?;
        Ok(SignInLink { url: format!("{base_url}/signin?code={code}"), expires_at, reach: Reach::of(base_url) })
    }

    /// Trades a sign-in code for a browser's token. Of two tries with one code, one gets it.
    pub(crate) fn redeem(&self, code: &str, name: &str, now: Timestamp) -> Result<Option<IssuedToken>, Error> {
        let sql = "DELETE FROM sign_in_codes WHERE hash = ? AND expires_at > ? RETURNING owner, issuer";
        let found = self.database().first(sql, (hash(code), now.as_millisecond()), |row| {
            Ok((OwnerId(row.get(0)?), row.get::<Option<String>>(1)?))
        });
        let Some((owner, issuer)) = found? else { return Ok(None) };
        if let Some(issuer) = issuer
            && self.valid_token_by_id(&issuer, now)?.is_none()
        {
            return Ok(None);
        }
        let token = Token::new(owner, TokenKind::Owner, Some(name), now)?;
        self.issue(Token { expires_at: Some(now + BROWSER_LIFETIME), ..token }).map(Some)
    }

    /// Revokes the token with this id if it is a browser's.
    pub(crate) fn revoke_browser(&self, id: &str, now: Timestamp) -> Result<(), Error> {
        match self.valid_token_by_id(id, now)? {
            Some(token) if token.is_browser() => self.revoke(token.owner, id, now).map(drop),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn a_code_lapses_and_so_does_the_token_that_it_gave() {
        let folder = tempfile::tempdir().unwrap();
        let store = HostStore::open(folder.path().try_into().unwrap()).unwrap();
        let link = store.sign_in_link(OwnerId::LOCAL, "", NOW).unwrap();
        let code = link.url.strip_prefix("/signin?code=").unwrap();
        assert!(store.authenticate(code, NOW).unwrap().is_none());
        assert!(store.redeem(code, "browser", NOW + CODE_LIFETIME).unwrap().is_none());
        let issued = store.redeem(code, "browser", NOW).unwrap().unwrap();
        assert_eq!(store.authenticate(&issued.token, NOW).unwrap(), Some(issued.record));
        assert_eq!(store.authenticate(&issued.token, NOW + BROWSER_LIFETIME).unwrap(), None);
    }
}
