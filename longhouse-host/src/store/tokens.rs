//! Tokens and sign-in codes. Both are random, so a plain hash protects them.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use longhouse_core::{RunId, SessionId};
use longhouse_store::{Argument, Row};
use schemars::JsonSchema;
use serde::de::value::{self, StringDeserializer};
use serde::{Deserialize, Serialize};

use super::{HostStore, OwnerId, Read, moment, random_hex};
use crate::{Error, SignInLink};

pub(crate) const BROWSER_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(72);
const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(15);
const MAX_NAME_CHARS: usize = 100;

/// What a token is for. Each route names the kinds that it accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TokenKind {
    /// Everything but publishing proofs.
    Owner,
    /// Linking one machine, reading the owner's archive, diagnostics and evidence, and issuing session tokens.
    Machine,
    /// Opening one session's questions, and polling their answers.
    Hook,
    /// Using the MCP tools as one session.
    Coordination,
    /// Publishing proofs.
    Publisher,
}

impl TokenKind {
    /// Whether such a token belongs to one run of one session.
    pub(crate) fn is_session(self) -> bool {
        matches!(self, Self::Hook | Self::Coordination)
    }
}

impl fmt::Display for TokenKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// All that is known of a token but its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// Names it in a listing, and for revoking it.
    pub id: String,
    /// What it is for.
    pub kind: TokenKind,
    /// Whose it is, in the owner's words.
    pub name: Option<String>,
    /// The session of a session token.
    pub session: Option<SessionId>,
    /// The run with which a session token dies.
    pub run: Option<RunId>,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it lapses, if it ever does.
    pub expires_at: Option<Timestamp>,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
    #[serde(skip, default = "OwnerId::nobody")]
    pub(crate) owner: OwnerId,
}

impl Token {
    fn new(owner: OwnerId, kind: TokenKind, name: Option<&str>, now: Timestamp) -> Result<Self, Error> {
        let (id, name) = (random_hex::<6>()?, name.map(str::to_owned));
        Ok(Self {
            id,
            kind,
            name,
            session: None,
            run: None,
            created_at: now,
            expires_at: None,
            revoked_at: None,
            owner,
        })
    }

    /// Whether it is neither revoked nor lapsed.
    pub fn is_valid(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|end| now < end)
    }

    fn from_row(row: &Row) -> Read<Self> {
        let kind = TokenKind::deserialize(StringDeserializer::<value::Error>::new(row.get(3)?));
        Ok(Self {
            id: row.get(0)?,
            kind: kind.map_err(|error| longhouse_store::Error::Damaged(error.into()))?,
            name: row.get(4)?,
            session: row.get::<Option<String>>(5)?.map(SessionId::new),
            run: row.get::<Option<String>>(6)?.map(RunId::new),
            created_at: moment(row, 7)?.unwrap_or_default(),
            expires_at: moment(row, 8)?,
            revoked_at: moment(row, 9)?,
            owner: OwnerId(row.get(2)?),
        })
    }
}

/// A new token. Its secret is never shown again.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IssuedToken {
    /// The secret, for `Authorization: Bearer`.
    pub token: String,
    /// What is kept of it.
    #[serde(flatten)]
    pub record: Token,
}

impl fmt::Debug for IssuedToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IssuedToken").field("record", &self.record).finish_non_exhaustive()
    }
}

impl HostStore {
    /// Makes an owner, machine or publisher token that lasts until it is revoked.
    pub fn create_token(
        &self,
        owner: OwnerId,
        kind: TokenKind,
        name: Option<&str>,
        now: Timestamp,
    ) -> Result<IssuedToken, Error> {
        if kind.is_session() {
            return Err(Error::Invalid(format!("a {kind} token is issued for a running session")));
        }
        if kind == TokenKind::Publisher && owner != OwnerId::LOCAL {
            return Err(Error::Invalid("only the owner of the host can have a publisher token".into()));
        }
        if name.is_some_and(|name| name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control)) {
            return Err(Error::Invalid(format!("a token's name is one line of at most {MAX_NAME_CHARS} characters")));
        }
        self.issue(Token::new(owner, kind, name, now)?)
    }

    pub(crate) fn create_session_token(
        &self,
        issuer: &Token,
        kind: TokenKind,
        (session, run): (SessionId, RunId),
        now: Timestamp,
    ) -> Result<IssuedToken, Error> {
        if !kind.is_session() {
            return Err(Error::Invalid("a session's token is of the kind hook or coordination".into()));
        }
        let (session, run, expires_at) = (Some(session), Some(run), Some(now + SESSION_LIFETIME));
        self.issue(Token { session, run, expires_at, ..Token::new(issuer.owner, kind, None, now)? })
    }

    fn issue(&self, record: Token) -> Result<IssuedToken, Error> {
        let token = format!("lh_{}", random_hex::<32>()?);
        self.database().run(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                &record.id,
                hash(&token),
                record.owner.0,
                record.kind.to_string(),
                &record.name,
                record.session.as_ref().map(SessionId::as_str),
                record.run.as_ref().map(RunId::as_str),
                record.created_at.as_millisecond(),
                record.expires_at.map(Timestamp::as_millisecond),
            ),
        )?;
        Ok(IssuedToken { token, record })
    }

    /// Every token of an owner, oldest first, revoked and lapsed ones too.
    pub fn tokens(&self, owner: OwnerId) -> Result<Vec<Token>, Error> {
        Ok(self.database().all(
            "SELECT * FROM tokens WHERE owner = ? ORDER BY created_at, id",
            [owner.0],
            Token::from_row,
        )?)
    }

    /// Revokes the token with this id. Revoking it again changes nothing.
    pub fn revoke(&self, owner: OwnerId, id: &str, now: Timestamp) -> Result<Token, Error> {
        let sql = "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE id = ? AND owner = ? RETURNING *";
        let revoked = self.database().first(sql, (now.as_millisecond(), id, owner.0), Token::from_row);
        revoked?.ok_or_else(|| Error::NoSuchToken(id.to_owned()))
    }

    /// The valid token that has this secret.
    pub(crate) fn authenticate(&self, secret: &str, now: Timestamp) -> Result<Option<Token>, Error> {
        self.valid_token("SELECT * FROM tokens WHERE hash = ?", hash(secret), now)
    }

    pub(crate) fn is_still_valid(&self, token: &Token, now: Timestamp) -> Result<bool, Error> {
        Ok(self.valid_token("SELECT * FROM tokens WHERE id = ?", &token.id, now)?.is_some())
    }

    fn valid_token(&self, sql: &str, key: impl Argument, now: Timestamp) -> Result<Option<Token>, Error> {
        let found = self.database().first(sql, [key], Token::from_row)?;
        Ok(found.filter(|token| token.is_valid(now)))
    }

    /// Makes a link that signs one browser in to the host at `base_url`.
    pub fn sign_in_link(&self, owner: OwnerId, base_url: &str, now: Timestamp) -> Result<SignInLink, Error> {
        let (code, expires_at, database) = (random_hex::<16>()?, now + CODE_LIFETIME, self.database());
        database.run("DELETE FROM sign_in_codes WHERE expires_at <= ?", [now.as_millisecond()])?;
        let row = (hash(&code), owner.0, expires_at.as_millisecond());
        database.run("INSERT INTO sign_in_codes VALUES (?, ?, ?)", row)?;
        Ok(SignInLink { url: format!("{base_url}/signin?code={code}"), expires_at })
    }

    /// Trades a sign-in code for a browser's token. Of two tries with one code, one gets it.
    pub(crate) fn redeem(&self, code: &str, now: Timestamp) -> Result<Option<IssuedToken>, Error> {
        let sql = "DELETE FROM sign_in_codes WHERE hash = ? AND expires_at > ? RETURNING owner";
        let owner = self.database().first(sql, (hash(code), now.as_millisecond()), |row| row.get(0));
        let Some(owner) = owner? else { return Ok(None) };
        let token = Token::new(OwnerId(owner), TokenKind::Owner, Some("browser"), now)?;
        self.issue(Token { expires_at: Some(now + BROWSER_LIFETIME), ..token }).map(Some)
    }
}

fn hash(secret: &str) -> [u8; 32] {
    blake3::derive_key("longhouse token 1", secret.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn store() -> (HostStore, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (HostStore::open(folder.path().try_into().unwrap()).unwrap(), folder)
    }

    #[test]
    fn a_code_lapses_and_so_does_the_token_that_it_gave() {
        let (store, _folder) = store();
        let link = store.sign_in_link(OwnerId::LOCAL, "", NOW).unwrap();
        let code = link.url.strip_prefix("/signin?code=").unwrap();
        assert!(store.authenticate(code, NOW).unwrap().is_none());
        assert!(store.redeem(code, NOW + CODE_LIFETIME).unwrap().is_none());
        let issued = store.redeem(code, NOW).unwrap().unwrap();
        assert_eq!(store.authenticate(&issued.token, NOW).unwrap(), Some(issued.record));
        assert_eq!(store.authenticate(&issued.token, NOW + BROWSER_LIFETIME).unwrap(), None);
    }

    #[test]
    fn a_session_token_lasts_three_days() {
        let (store, _folder) = store();
        let issuer = store.create_token(OwnerId::LOCAL, TokenKind::Machine, None, NOW).unwrap().record;
        let issue = |kind| store.create_session_token(&issuer, kind, (SessionId::new("s"), RunId::new("r")), NOW);
        let secret = issue(TokenKind::Hook).unwrap().token;
        let is_valid = |hours| store.authenticate(&secret, NOW + SignedDuration::from_hours(hours)).unwrap().is_some();
        assert!(is_valid(71) && !is_valid(72));
        assert!(issue(TokenKind::Owner).is_err());
    }
}
