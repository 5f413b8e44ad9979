//! Tokens. They are random, so a plain hash protects them.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use longhouse_core::{RunId, SessionId};
use longhouse_store::{Argument, Row};
use schemars::JsonSchema;
use serde::de::value::{self, StringDeserializer};
use serde::{Deserialize, Serialize};

use super::{HostStore, OwnerId, Read, moment, random_hex};
use crate::Error;

const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(72);
const MAX_NAME_CHARS: usize = 100;
/// A use is written down only if the last one that was is older than this.
const USE_PRECISION: SignedDuration = SignedDuration::from_mins(1);

/// What a token is for. Each route names the kinds that it accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TokenKind {
    /// Everything but publishing proofs.
    Owner,
    /// Linking one machine, reading its sessions, and issuing their tokens. See [`Token::read_all`].
    Machine,
    /// Opening one session's questions, and polling their answers.
    Hook,
    /// Using the MCP tools as one session.
    Coordination,
    /// Publishing proofs.
    Publisher,
    /// Reading all that the owner has, and changing nothing.
    Reader,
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub created_at: Timestamp,
    /// When it lapses, if it ever does.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub expires_at: Option<Timestamp>,
    /// When it was revoked.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub revoked_at: Option<Timestamp>,
    /// Of a machine's token, whether it also reads the owner's other machines, diagnostics and evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_all: Option<bool>,
    #[serde(skip, default = "OwnerId::nobody")]
    pub(crate) owner: OwnerId,
    /// Whether it reads one machine alone. A session's token does if its issuer does.
    #[serde(skip)]
    pub(crate) is_confined: bool,
    /// The token that it was made with, and is revoked with.
    #[serde(skip)]
    pub(crate) issuer: Option<String>,
    /// When a request last came with it, to the minute.
    #[serde(skip)]
    pub(crate) used_at: Option<Timestamp>,
}

impl Token {
    pub(super) fn new(owner: OwnerId, kind: TokenKind, name: Option<&str>, now: Timestamp) -> Result<Self, Error> {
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
            read_all: (kind == TokenKind::Machine).then_some(false),
            owner,
            is_confined: kind == TokenKind::Machine,
            issuer: None,
            used_at: None,
        })
    }

    /// A token that reads no more than `issuer` does.
    fn issued_by(issuer: &Self, kind: TokenKind, name: Option<&str>, now: Timestamp) -> Result<Self, Error> {
        Ok(Self {
            read_all: issuer.read_all.filter(|_| kind == TokenKind::Machine),
            is_confined: issuer.is_confined,
            issuer: Some(issuer.id.clone()),
            ..Self::new(issuer.owner, kind, name, now)?
        })
    }

    /// Whether it is neither revoked nor lapsed.
    pub fn is_valid(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|end| now < end)
    }

    /// Whether a browser holds it. No other owner's token lapses.
    pub(crate) fn is_browser(&self) -> bool {
        self.kind == TokenKind::Owner && self.expires_at.is_some()
    }

    fn from_row(row: &Row) -> Read<Self> {
        let kind = TokenKind::deserialize(StringDeserializer::<value::Error>::new(row.get(3)?));
        let kind = kind.map_err(|error| longhouse_store::Error::Damaged(error.into()))?;
        let is_confined = row.get::<i64>(10)? != 0;
        Ok(Self {
            id: row.get(0)?,
            kind,
            name: row.get(4)?,
            session: row.get::<Option<String>>(5)?.map(SessionId::new),
            run: row.get::<Option<String>>(6)?.map(RunId::new),
            created_at: moment(row, 7)?.unwrap_or_default(),
            expires_at: moment(row, 8)?,
            revoked_at: moment(row, 9)?,
            read_all: (kind == TokenKind::Machine).then_some(!is_confined),
            owner: OwnerId(row.get(2)?),
            is_confined,
            issuer: row.get(11)?,
            used_at: moment(row, 12)?,
        })
    }
}

/// A new token. Its secret is never shown again.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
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
    /// Makes an owner, reader, machine or publisher token that lasts until it is revoked. A machine's reads only
    /// its own machine.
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
        self.issue(Token::new(owner, kind, name, now)?)
    }

    /// Makes a machine token that also reads the owner's other machines, diagnostics and evidence.
    pub fn create_read_all_token(
        &self,
        owner: OwnerId,
        name: Option<&str>,
        now: Timestamp,
    ) -> Result<IssuedToken, Error> {
        self.issue(Token {
            read_all: Some(true),
            is_confined: false,
            ..Token::new(owner, TokenKind::Machine, name, now)?
        })
    }

    /// Makes a token for a machine whose data folder is a copy of the one that holds `original`.
    pub(crate) fn create_copy_token(&self, original: &Token, now: Timestamp) -> Result<IssuedToken, Error> {
        self.issue(Token::issued_by(original, TokenKind::Machine, Some(&format!("copy of {}", original.id)), now)?)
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
        self.issue(Token { session, run, expires_at, ..Token::issued_by(issuer, kind, None, now)? })
    }

    pub(super) fn issue(&self, record: Token) -> Result<IssuedToken, Error> {
        record.name.as_deref().map_or(Ok(()), check_name)?;
        let token = format!("lh_{}", random_hex::<32>()?);
        self.database().run(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, NULL)",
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
                i64::from(record.is_confined),
                &record.issuer,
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

    /// Revokes the token with this id, with the sign-in links that it made and that are unused, its sessions'
    /// tokens, and those of machines that were copied from its own. Revoking it again changes nothing.
    pub fn revoke(&self, owner: OwnerId, id: &str, now: Timestamp) -> Result<Token, Error> {
        let token = self.revoke_alone(owner, id, now)?;
        let sql = "UPDATE tokens SET revoked_at = ? WHERE revoked_at IS NULL AND id IN (
                       WITH RECURSIVE issued (id) AS (
                           SELECT id FROM tokens WHERE issuer = ?
                           UNION SELECT t.id FROM tokens t JOIN issued ON t.issuer = issued.id)
                       SELECT id FROM issued)";
        self.database().run(sql, (now.as_millisecond(), id))?;
        self.database().run("DELETE FROM push_subscriptions WHERE token = ?", [id])?;
        Ok(token)
    }

    pub(crate) fn rename_token(&self, owner: OwnerId, id: &str, name: &str) -> Result<Token, Error> {
        check_name(name)?;
        let sql = "UPDATE tokens SET name = ? WHERE id = ? AND owner = ? RETURNING *";
        let renamed = self.database().first(sql, (name, id, owner.0), Token::from_row);
        renamed?.ok_or_else(|| Error::NoSuchToken(id.to_owned()))
    }

    /// A machine's contacts are kept with its link.
    pub(crate) fn note_use(&self, token: &Token, now: Timestamp) -> Result<(), Error> {
        let is_listed = !token.kind.is_session() && token.kind != TokenKind::Machine;
        if is_listed && token.used_at.is_none_or(|at| at + USE_PRECISION <= now) {
            self.database().run("UPDATE tokens SET used_at = ? WHERE id = ?", (now.as_millisecond(), &token.id))?;
        }
        Ok(())
    }

    /// For a machine that leaves of its own accord. Its copies stay.
    pub(crate) fn revoke_alone(&self, owner: OwnerId, id: &str, now: Timestamp) -> Result<Token, Error> {
        let sql = "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE id = ? AND owner = ? RETURNING *";
        let revoked = self.database().first(sql, (now.as_millisecond(), id, owner.0), Token::from_row);
        revoked?.ok_or_else(|| Error::NoSuchToken(id.to_owned()))
    }

    /// The valid token that has this secret.
    pub(crate) fn authenticate(&self, secret: &str, now: Timestamp) -> Result<Option<Token>, Error> {
        self.valid_token("SELECT * FROM tokens WHERE hash = ?", hash(secret), now)
    }

    pub(crate) fn is_still_valid(&self, token: &Token, now: Timestamp) -> Result<bool, Error> {
        Ok(self.valid_token_by_id(&token.id, now)?.is_some())
    }

    pub(super) fn valid_token_by_id(&self, id: &str, now: Timestamp) -> Result<Option<Token>, Error> {
        self.valid_token("SELECT * FROM tokens WHERE id = ?", id, now)
    }

    fn valid_token(&self, sql: &str, key: impl Argument, now: Timestamp) -> Result<Option<Token>, Error> {
        let found = self.database().first(sql, [key], Token::from_row)?;
        Ok(found.filter(|token| token.is_valid(now)))
    }
}

fn check_name(name: &str) -> Result<(), Error> {
    if name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(Error::Invalid(format!("a token's name is one line of at most {MAX_NAME_CHARS} characters")));
    }
    Ok(())
}

pub(super) fn hash(secret: &str) -> [u8; 32] {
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
    fn a_session_token_lasts_three_days() {
        let (store, _folder) = store();
        let issuer = store.create_token(OwnerId::LOCAL, TokenKind::Machine, None, NOW).unwrap().record;
        let issue = |kind| store.create_session_token(&issuer, kind, (SessionId::new("s"), RunId::new("r")), NOW);
        let secret = issue(TokenKind::Hook).unwrap().token;
        let is_valid = |hours| store.authenticate(&secret, NOW + SignedDuration::from_hours(hours)).unwrap().is_some();
        assert!(is_valid(71) && !is_valid(72));
        assert!(issue(TokenKind::Owner).is_err());
    }

    #[test]
    fn a_session_token_reads_no_more_than_its_issuer_and_is_revoked_with_it() {
        let (store, _folder) = store();
        let plain = store.create_token(OwnerId::LOCAL, TokenKind::Machine, None, NOW).unwrap().record;
        let wide = store.create_read_all_token(OwnerId::LOCAL, None, NOW).unwrap().record;
        for (issuer, is_confined) in [(plain, true), (wide, false)] {
            let run = (SessionId::new("s"), RunId::new("r"));
            let secret = store.create_session_token(&issuer, TokenKind::Coordination, run, NOW).unwrap().token;
            let token = store.authenticate(&secret, NOW).unwrap().unwrap();
            assert_eq!(store.view(&token).unwrap().machine.is_some(), is_confined);
            store.revoke(OwnerId::LOCAL, &issuer.id, NOW).unwrap();
            assert_eq!(store.authenticate(&secret, NOW).unwrap(), None);
        }
    }
}
