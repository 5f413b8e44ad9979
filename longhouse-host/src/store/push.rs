//! The host's signing key, the browsers' subscriptions, and what each owner has been told.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_agent::notification::Seen;
use longhouse_store::{Json, Row};

use super::{HostStore, LOCK, OwnerId, Read, Token, moment, random_bytes};
use crate::Error;
use crate::push::{Delivery, PushState, Subscription};

const SUBSCRIBERS: &str = "SELECT s.token, s.owner, s.subscription, s.created_at
    FROM push_subscriptions s JOIN tokens t ON t.id = s.token
    WHERE s.subscription IS NOT NULL AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > ?1)";

/// A device that takes pushes: its token is valid, and its subscription is not known to be gone.
#[derive(Debug)]
pub(crate) struct Subscriber {
    /// The id of its token.
    pub(crate) device: String,
    pub(crate) owner: OwnerId,
    pub(crate) subscription: Subscription,
    pub(crate) since: Timestamp,
}

impl Subscriber {
    fn from_row(row: &Row) -> Read<Self> {
        let since = moment(row, 3)?.unwrap_or_default();
        Ok(Self { device: row.get(0)?, owner: OwnerId(row.get(1)?), subscription: row.json(2)?, since })
    }
}

impl HostStore {
    /// The key that signs pushes. It is made at first use, and all processes get the same one.
    pub(crate) fn push_key(&self) -> Result<[u8; 32], Error> {
        let (database, sql) = (self.database(), "SELECT private_key FROM push_keys WHERE name = 'vapid'");
        if !database.any(sql, ())? {
            database
                .run("INSERT INTO push_keys VALUES ('vapid', ?) ON CONFLICT DO NOTHING", [random_bytes::<32>()?])?;
        }
        Ok(database.one(sql, (), |row| row.get(0))?)
    }

    /// Replaces the token's subscription. One that another token of the owner's has is taken from that.
    pub(crate) fn subscribe(&self, token: &Token, subscription: &Subscription, now: Timestamp) -> Result<(), Error> {
        let database = self.database();
        database.write(LOCK, || {
            let (owner, at) = (token.owner.0, now.as_millisecond());
            let sql = "SELECT 1 FROM push_subscriptions WHERE token = ? AND subscription = ?";
            if database.any(sql, (&token.id, Json(subscription)))? {
                return Ok(());
            }
            // What was seen before a time with no subscriber is out of date.
            if !database.any(&format!("{SUBSCRIBERS} AND s.owner = ?2"), (at, owner))? {
                database.run("DELETE FROM push_seen WHERE owner = ?", [owner])?;
            }
            let sql = "DELETE FROM push_subscriptions WHERE owner = ? AND (token = ? OR subscription = ?)";
            database.run(sql, (owner, &token.id, Json(subscription)))?;
            let row = (&token.id, owner, Json(subscription), at);
            Ok(database.run("INSERT INTO push_subscriptions VALUES (?, ?, ?, ?, NULL)", row).map(drop)?)
        })
    }

    pub(crate) fn unsubscribe(&self, token: &Token) -> Result<(), Error> {
        Ok(self.database().run("DELETE FROM push_subscriptions WHERE token = ?", [&token.id]).map(drop)?)
    }

    /// Those of every owner.
    pub(crate) fn subscribers(&self, now: Timestamp) -> Result<Vec<Subscriber>, Error> {
        Ok(self.database().all(SUBSCRIBERS, [now.as_millisecond()], Subscriber::from_row)?)
    }

    pub(crate) fn subscribers_of(&self, owner: OwnerId, now: Timestamp) -> Result<Vec<Subscriber>, Error> {
        let sql = format!("{SUBSCRIBERS} AND s.owner = ?2");
        Ok(self.database().all(&sql, (now.as_millisecond(), owner.0), Subscriber::from_row)?)
    }

    pub(crate) fn subscriber(&self, device: &str, now: Timestamp) -> Result<Option<Subscriber>, Error> {
        let sql = format!("{SUBSCRIBERS} AND s.token = ?2");
        Ok(self.database().first(&sql, (now.as_millisecond(), device), Subscriber::from_row)?)
    }

    /// Keeps how a push went, unless the device has subscribed anew since.
    pub(crate) fn note_delivery(&self, to: &Subscriber, delivery: &Delivery, is_gone: bool) -> Result<(), Error> {
        let sql = "UPDATE push_subscriptions SET delivery = ?, subscription = ? WHERE token = ? AND subscription = ?";
        let (subscription, kept) = (Json(&to.subscription), (!is_gone).then_some(Json(&to.subscription)));
        Ok(self.database().run(sql, (Json(delivery), kept, &to.device, subscription)).map(drop)?)
    }

    /// By the id of each token that has subscribed.
    pub(crate) fn push_states(&self, owner: OwnerId) -> Result<BTreeMap<String, PushState>, Error> {
        let sql = "SELECT token, subscription IS NOT NULL, delivery FROM push_subscriptions WHERE owner = ?";
        Ok(self.database().all(sql, [owner.0], |row| {
            let last = row.get::<Option<Json<Delivery>>>(2)?.map(|Json(delivery)| delivery);
            Ok((row.get(0)?, PushState { on: row.get(1)?, last }))
        })?)
    }

    /// What an owner has been told, with its version.
    pub(crate) fn seen(&self, owner: OwnerId) -> Result<(Seen, i64), Error> {
        let sql = "SELECT seen, version FROM push_seen WHERE owner = ?";
        Ok(self.database().first(sql, [owner.0], |row| Ok((row.json(0)?, row.get(1)?)))?.unwrap_or_default())
    }

    /// Replaces what was read at `version`. Returns false, and changes nothing, if another process has been quicker.
    pub(crate) fn replace_seen(&self, owner: OwnerId, version: i64, seen: &Seen) -> Result<bool, Error> {
        let sql = "INSERT INTO push_seen VALUES (?1, ?2, ?3)
                   ON CONFLICT (owner) DO UPDATE SET version = ?2, seen = ?3 WHERE push_seen.version = ?4";
        Ok(self.database().run(sql, (owner.0, version + 1, Json(seen), version))? > 0)
    }
}
