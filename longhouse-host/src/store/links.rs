//! Enrolled machines, and the last that was heard from each.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use longhouse::link::protocol::{Enrolment, Report};
use longhouse::link::{Fingerprint, RemoteControl};
use longhouse_agent::service::State;
use longhouse_archive::{Filter, Quota};
use longhouse_core::{MachineId, SessionId};
use longhouse_store::{Json, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HostStore, LOCK, OwnerId, Read, Token, TokenKind, moment};
use crate::Error;

/// A machine asks for orders more than twice as often as this.
const ONLINE_TIMEOUT: SignedDuration = SignedDuration::from_secs(25);
const IS_ONLINE: &str = "online_until > ?2 AND token IN (SELECT id FROM tokens WHERE revoked_at IS NULL)";

/// A machine, as its host knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LinkedMachine {
    /// Its id.
    pub id: MachineId,
    /// Its name.
    pub name: String,
    /// Whether it is the machine that the host runs on.
    pub local: bool,
    /// Whether its token still holds.
    pub connected: bool,
    /// Whether its link is up. If not, its runs are unknown.
    pub online: bool,
    /// When it was last heard from.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub heard_at: Option<Timestamp>,
    /// How many sessions it then had yet to ship.
    pub behind: u32,
    /// How long it has been behind, or silent. `None` if it has never reported.
    pub lag_seconds: Option<u64>,
    /// What its owner lets the host do there.
    pub control: RemoteControl,
}

/// One owner's machine. Two owners may hold the same machine id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Linked {
    pub(crate) owner: OwnerId,
    pub(crate) machine: MachineId,
}

/// What a token can read: all that an owner has, or one machine of theirs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub(crate) owner: OwnerId,
    pub(crate) machine: Option<MachineId>,
}

impl From<OwnerId> for View {
    fn from(owner: OwnerId) -> Self {
        Self { owner, machine: None }
    }
}

impl HostStore {
    /// A confined token that has enrolled no machine gets an id that no machine can have.
    pub(crate) fn view(&self, token: &Token) -> Result<View, Error> {
        if !token.is_confined {
            return Ok(token.owner.into());
        }
        let enrolled = if token.kind == TokenKind::Machine { Some(&token.id) } else { token.issuer.as_ref() };
        let sql = "SELECT machine FROM links WHERE token = ?";
        let machine = self.database().first(sql, [enrolled.map(String::as_str)], |row| row.get::<String>(0))?;
        Ok(View { owner: token.owner, machine: Some(MachineId::new(machine.unwrap_or_default())) })
    }

    /// Where a machine last spoke from, while its token holds.
    pub(crate) fn fingerprint(&self, link: &Linked) -> Result<Option<Fingerprint>, Error> {
        let sql = "SELECT l.fingerprint FROM links l JOIN tokens t ON t.id = l.token
                   WHERE l.owner = ? AND l.machine = ? AND t.revoked_at IS NULL AND l.fingerprint IS NOT NULL";
        Ok(self.database().first(sql, (link.owner.0, link.machine.as_str()), |row| row.json(0))?)
    }

    pub(crate) fn set_fingerprint(&self, link: &Linked, fingerprint: Option<&Fingerprint>) -> Result<(), Error> {
        let sql = "UPDATE links SET fingerprint = ? WHERE owner = ? AND machine = ?";
        Ok(self.database().run(sql, (fingerprint.map(Json), link.owner.0, link.machine.as_str())).map(drop)?)
    }

    /// Ties a token to one machine for good. A machine changes its token only once the old one is revoked.
    pub(crate) fn enrol(&self, token: &Token, enrolment: &Enrolment) -> Result<(), Error> {
        let (database, owner, machine) = (self.database(), token.owner.0, enrolment.machine.as_str());
        database.write(LOCK, || {
            if database.any("SELECT 1 FROM links WHERE token = ? AND machine <> ?", [&token.id, machine])? {
                return Err(Error::Taken("this token belongs to another machine; make one for each".into()));
            }
            let sql = "SELECT t.id FROM links l JOIN tokens t ON t.id = l.token
                       WHERE l.owner = ? AND l.machine = ? AND t.id <> ? AND t.revoked_at IS NULL";
            if let Some(other) = database.first(sql, (owner, machine, &token.id), |row| row.get::<String>(0))? {
                return Err(Error::Taken(format!(
                    "this machine is enrolled with the token {other}; revoke that first"
                )));
            }
            let sql = "INSERT INTO links VALUES (?1, ?2, ?3, ?4, NULL, 0, 0, NULL, '{}', NULL, NULL)
                       ON CONFLICT (owner, machine) DO UPDATE SET token = ?3, enrolment = ?4";
            Ok(database.run(sql, (owner, machine, &token.id, Json(enrolment))).map(drop)?)
        })
    }

    /// The machine that a token is tied to.
    pub(crate) fn linked(&self, token: &Token) -> Result<Option<Linked>, Error> {
        let machine = self.database().first("SELECT machine FROM links WHERE token = ?", [&token.id], |row| row.get(0));
        Ok(machine?.map(|machine: String| Linked { owner: token.owner, machine: MachineId::new(machine) }))
    }

    /// Keeps a machine that is online so for a while longer. Returns false for one that is offline, which only a
    /// report brings back.
    pub(crate) fn keep_online(&self, link: &Linked, now: Timestamp) -> Result<bool, Error> {
        let sql =
            "UPDATE links SET heard_at = ?3, online_until = ?4 WHERE owner = ?1 AND machine = ?2 AND online_until > ?3";
        let row = (link.owner.0, link.machine.as_str(), now.as_millisecond(), (now + ONLINE_TIMEOUT).as_millisecond());
        Ok(self.database().run(sql, row)? > 0)
    }

    /// Notes a sign of life that does not make it online: a machine may ship without listening.
    pub(crate) fn note_contact(&self, link: &Linked, now: Timestamp) -> Result<(), Error> {
        let sql = "UPDATE links SET heard_at = ? WHERE owner = ? AND machine = ?";
        Ok(self.database().run(sql, (now.as_millisecond(), link.owner.0, link.machine.as_str())).map(drop)?)
    }

    pub(crate) fn mark_offline(&self, link: &Linked) -> Result<(), Error> {
        let sql = "UPDATE links SET online_until = 0 WHERE owner = ? AND machine = ?";
        Ok(self.database().run(sql, (link.owner.0, link.machine.as_str())).map(drop)?)
    }

    /// Keeps a report, with which the machine is online.
    pub(crate) fn keep_report(&self, link: &Linked, report: &Report, now: Timestamp) -> Result<(), Error> {
        let sql = "UPDATE links SET heard_at = ?, online_until = ?, behind = ?, behind_since = ?, states = ?, quota = ?
                   WHERE owner = ? AND machine = ?";
        let (at, until) = (now.as_millisecond(), (now + ONLINE_TIMEOUT).as_millisecond());
        let since = (report.behind > 0).then(|| at - i64::from(report.behind_for_seconds) * 1000);
        let (states, quota) = (Json(&report.states), Json(&report.quota));
        let row = (at, until, report.behind, since, states, quota, link.owner.0, link.machine.as_str());
        Ok(self.database().run(sql, row).map(drop)?)
    }

    /// An owner's machines, by name.
    pub fn machines(&self, owner: OwnerId, now: Timestamp) -> Result<Vec<LinkedMachine>, Error> {
        let sql = format!(
            "SELECT enrolment, {IS_ONLINE}, heard_at, behind, behind_since,
                    token IN (SELECT id FROM tokens WHERE revoked_at IS NULL) FROM links WHERE owner = ?1"
        );
        let mut machines: Vec<_> =
            self.database().all(&sql, (owner.0, now.as_millisecond()), |row| machine(row, now))?;
        machines.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        Ok(machines)
    }

    pub(crate) fn is_online(&self, link: &Linked, now: Timestamp) -> Result<bool, Error> {
        let sql = format!("SELECT 1 FROM links WHERE owner = ?1 AND {IS_ONLINE} AND machine = ?3");
        Ok(self.database().any(&sql, (link.owner.0, now.as_millisecond(), link.machine.as_str()))?)
    }

    /// What an owner's machines that are online say of their sessions.
    pub fn states(&self, owner: OwnerId, now: Timestamp) -> Result<BTreeMap<SessionId, State>, Error> {
        let sql = format!("SELECT states FROM links WHERE owner = ?1 AND {IS_ONLINE} AND states <> '{{}}'");
        let reports: Vec<BTreeMap<_, _>> =
            self.database().all(&sql, (owner.0, now.as_millisecond()), |row| row.json(0))?;
        Ok(reports.into_iter().flatten().collect())
    }

    /// The current windows that the machines in a view have reported, for the filter's provider and machine.
    pub(crate) fn quota(&self, view: &View, filter: &Filter, now: Timestamp) -> Result<Vec<Quota>, Error> {
        let sql = "SELECT enrolment, quota FROM links WHERE owner = ? AND quota <> '[]' ORDER BY machine";
        let reports: Vec<(Enrolment, Vec<Quota>)> =
            self.database().all(sql, [view.owner.0], |row| Ok((row.json(0)?, row.json(1)?)))?;
        let mut all = Vec::new();
        for (Enrolment { machine, name, .. }, quota) in reports {
            let is_wanted = filter.machine.as_deref().is_none_or(|wanted| wanted == name || wanted == machine.as_str());
            if is_wanted && view.machine.as_ref().is_none_or(|only| *only == machine) {
                all.extend(quota.into_iter().map(|quota| Quota::new(quota.provider, name.clone(), quota.window)));
            }
        }
        all.retain(|quota| filter.provider.as_ref().is_none_or(|wanted| *wanted == quota.provider));
        all.retain(|quota| Quota::is_current(&quota.window, now));
        Ok(all)
    }

    /// Revokes a machine's token, and takes the machine off the list. Its sessions stay.
    pub(crate) fn remove_machine(&self, link: &Linked, now: Timestamp) -> Result<(), Error> {
        let key = (link.owner.0, link.machine.as_str());
        let sql = "SELECT token FROM links WHERE owner = ? AND machine = ?";
        let token = self.database().first(sql, key, |row| row.get::<String>(0))?;
        if let Some(token) = token {
            self.revoke(link.owner, &token, now)?;
        }
        Ok(self.database().run("DELETE FROM links WHERE owner = ? AND machine = ?", key).map(drop)?)
    }
}

fn machine(row: &Row, now: Timestamp) -> Read<LinkedMachine> {
    let Enrolment { machine: id, name, control, .. } = row.json(0)?;
    let (online, heard_at, connected) = (row.get(1)?, moment(row, 2)?, row.get(5)?);
    // What has happened on a silent machine is not known, so it lags by its silence at least.
    let since = moment(row, 4)?.or(if online { Some(now) } else { heard_at });
    let lag_seconds = since.map(|since| now.duration_since(since).as_secs().max(0).cast_unsigned());
    Ok(LinkedMachine {
        id,
        name,
        local: false,
        connected,
        online,
        heard_at,
        behind: row.get(3)?,
        lag_seconds,
        control: if connected { control } else { RemoteControl::Off },
    })
}
