//! The routes that a machine's link uses. A token speaks only for the machine that it enrolled.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures_util::stream;
use jiff::Timestamp;
use longhouse_archive::Error::{Ambiguous, NotFound};
use longhouse_archive::shipping::{MAX_SHIPMENT_BYTES, Shipment};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use crate::app::App;
use crate::http::{Access, ApiError, Call, Message, Nothing, Raw, Result, Route, content, json};
use crate::link::protocol::{self, Enrolment, Listening, Manifests, Orders, Report, Sessions, Settlement, Wanted};
use crate::link::{Fingerprint, LinkedMachine, RemoteControl};
use crate::store::Linked;
use crate::{Error, Token, TokenKind};

const MACHINE: Access = Access::Tokens(&[TokenKind::Machine]);
const JSON: &str = "application/json";
const SHIPMENT: &str = "application/zstd";
const MAX_NAME_BYTES: usize = 255;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/machines", Access::READERS, machines).about("The machines, with their lag", "[Machine]"),
        Route::post(protocol::ENROLMENT, MACHINE, enrol).about("Link: tie this token to a machine", JSON),
        Route::post(protocol::COPY, MACHINE, copy).about("Link: a token for a copy of this token's machine", "Token"),
        Route::delete(protocol::ENROLMENT, MACHINE, resign).about("Link: revoke this token", "Token"),
        Route::post(protocol::INVENTORY, MACHINE, inventory).about("Link: what the host holds of the machine", JSON),
        Route::post(protocol::ENDS, MACHINE, ends).about("Link: where these sessions' streams end", JSON),
        Route::post(protocol::SHIPMENTS, MACHINE, receive)
            .about("Link: keep a shipment; the answer comes once it is durable", JSON)
            .bulky(MAX_SHIPMENT_BYTES, protocol::SHIPMENT_TIME),
        Route::post(protocol::FORGET, MACHINE, forget).about("Link: forget these sessions of the machine", JSON),
        Route::post(protocol::REPORT, MACHINE, report).about("Link: say what its sessions are doing", JSON),
        Route::post(protocol::ORDERS, MACHINE, orders).about("Link: wait for orders", JSON),
        Route::post(protocol::OUTCOME, MACHINE, outcome).about("Link: say how an order ended", JSON),
        Route::post(protocol::KIN, MACHINE, kin).about("Link: what it takes to restore these sessions", JSON),
        Route::post(protocol::EVIDENCE, MACHINE, evidence)
            .about("Link: a shipment of any sessions that the token can read", SHIPMENT),
    ]
}

fn machines(call: &Call, _: Nothing) -> Result {
    json(&all_machines(call)?)
}

/// The host's own machine comes first, if the caller has it.
pub(super) fn all_machines(call: &Call) -> Result<Vec<LinkedMachine>> {
    let now = Timestamp::now();
    let own = call.archive(|archive| Ok(archive.machine_id().ok().zip(archive.machine_name().ok())))?;
    let own = own.map(|(id, name)| LinkedMachine {
        id,
        name,
        local: true,
        connected: true,
        online: true,
        heard_at: Some(now),
        behind: 0,
        lag_seconds: Some(0),
        control: RemoteControl::On,
    });
    let view = call.view()?;
    let all = own.into_iter().chain(call.app.store.machines(view.owner, now)?);
    Ok(all.filter(|machine| view.machine.as_ref().is_none_or(|only| *only == machine.id)).collect())
}

/// The caller's machine. A copy of its data folder holds the same token, and is refused.
fn linked(call: &Call) -> Result<Linked> {
    let link = enrolled(call)?;
    if let Some(speaker) = speaker(call)? {
        let known = call.app.store.fingerprint(&link)?;
        if known.as_ref() != Some(&speaker) {
            known.map_or(Ok(()), |known| speaker.require_same_as(&known))?;
            call.app.store.set_fingerprint(&link, Some(&speaker))?;
        }
    }
    Ok(link)
}

/// Where the request comes from. A machine of an earlier release does not say.
fn speaker(call: &Call) -> Result<Option<Fingerprint>> {
    call.header(protocol::FINGERPRINT).map(serde_json::from_str).transpose().map_err(ApiError::invalid)
}

fn enrolled(call: &Call) -> Result<Linked> {
    let unknown = || {
        ApiError::new(
            StatusCode::FORBIDDEN,
            "not_enrolled",
            "this token has enrolled no machine; run `longhouse connect`",
        )
    };
    call.app.store.linked(call.token()?)?.ok_or_else(unknown)
}

fn done() -> Result {
    json(&json!({}))
}

fn enrol(call: &Call, Message(enrolment): Message<Enrolment>) -> Result {
    let is_name = |name: &str| (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    if !is_name(enrolment.machine.as_str()) || !is_name(&enrolment.name) {
        return Err(ApiError::invalid(format!(
            "a machine's id and name are each one line of 1 to {MAX_NAME_BYTES} bytes"
        )));
    }
    let (link, speaker) = (Linked { owner: call.owner()?, machine: enrolment.machine.clone() }, speaker(call)?);
    let hosts_own = call.app.archives.lend(link.owner, |archive| Ok::<_, ApiError>(archive.machine_id().ok()))?;
    let is_the_hosts = hosts_own.as_ref() == Some(&link.machine);
    let known =
        if is_the_hosts { Some(Fingerprint::of(&call.app.machine)) } else { call.app.store.fingerprint(&link)? };
    if let (Some(speaker), Some(known)) = (&speaker, &known) {
        speaker.require_same_as(known)?;
    }
    if is_the_hosts {
        return Err(Error::Taken("this is the host's own machine, which needs no link".into()).into());
    }
    call.app.store.enrol(call.token()?, &enrolment)?;
    call.app.store.set_fingerprint(&link, speaker.or(known).as_ref())?;
    done()
}

fn copy(call: &Call, _: Nothing) -> Result {
    enrolled(call)?;
    json(&call.app.store.create_copy_token(call.token()?, Timestamp::now())?)
}

fn resign(call: &Call, _: Nothing) -> Result {
    linked(call)?;
    json(&call.app.store.revoke_alone(call.owner()?, &call.token()?.id, Timestamp::now())?)
}

fn inventory(call: &Call, _: Nothing) -> Result {
    let link = linked(call)?;
    call.app.store.hear_in_passing(&link, Timestamp::now())?;
    json(&call.app.archives.lend(link.owner, |archive| archive.inventory(&link.machine))?)
}

fn ends(call: &Call, Message(Manifests { manifests }): Message<Manifests>) -> Result {
    let link = linked(call)?;
    call.app.archives.lend(link.owner, |archive| {
        json(&manifests.iter().map(|manifest| archive.ends(&link.machine, manifest)).collect::<Result<Vec<_>, _>>()?)
    })
}

fn receive(call: &Call, Raw(packed): Raw) -> Result {
    let link = linked(call)?;
    call.app.intake.lend(link.owner, |archive| archive.receive(&link.machine, &Shipment::decode(&packed)?))?;
    done()
}

fn forget(call: &Call, Message(Sessions { sessions }): Message<Sessions>) -> Result {
    let link = linked(call)?;
    let (mut archive, mut found) = (call.app.archives.open(link.owner)?, Vec::new());
    for id in &sessions {
        // Only a whole id counts. The answer to the start of one would tell of other machines' sessions.
        match archive.session(id.as_str()) {
            Ok(session) if session.id == *id => found.push(session),
            Ok(_) | Err(NotFound(_) | Ambiguous { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    if found.iter().any(|session| session.machine_id != link.machine) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "other_machine",
            "a machine can forget only its own sessions",
        ));
    }
    json(&archive.forget(&found)?)
}

fn report(call: &Call, Message(mut report): Message<Report>) -> Result {
    let link = linked(call)?;
    // An id is a hash, so the only way to tell whose it is lies in the archive.
    let ours = call.app.archives.lend(link.owner, |archive| archive.inventory(&link.machine))?;
    report.states.retain(|id, _| ours.holds(id));
    call.app.store.keep_report(&link, &report, Timestamp::now())?;
    done()
}

fn outcome(call: &Call, Message(Settlement { id, outcome }): Message<Settlement>) -> Result {
    call.app.store.settle_order(&linked(call)?, &id, &outcome)?;
    done()
}

fn kin(call: &Call, Message(Sessions { sessions }): Message<Sessions>) -> Result {
    call.archive(|archive| {
        let mut all = Vec::new();
        for session in &sessions {
            for id in archive.kin(&archive.session(session.as_str())?)? {
                all.push((id.clone(), archive.manifest(&id)?));
            }
        }
        json(&all)
    })
}

fn evidence(call: &Call, Message(wanted): Message<Wanted>) -> Result {
    call.archive(|archive| Ok(content(SHIPMENT, archive.pack(&wanted.machine, &wanted.sessions)?.encode())))
}

/// The head of the answer goes at once and the body later, so a machine that listens holds no thread.
fn orders(call: &Call, Message(Listening { holding }): Message<Listening>) -> Result {
    let (link, asked_at) = (linked(call)?, Timestamp::now());
    if !call.app.store.hear(&link, asked_at)? {
        return json(&Orders { orders: Vec::new(), wants_report: true });
    }
    let listener = Listener { app: call.app.clone(), token: call.token()?.clone(), link, holding, asked_at };
    let hang_up = HangUp(Some((listener.app.clone(), listener.link.clone())));
    let body = stream::once(async move {
        let orders = Arc::new(listener).wait().await;
        hang_up.defuse();
        Ok::<_, Infallible>(json!(orders).to_string())
    });
    Ok(([("x-accel-buffering", "no")], content(JSON, Body::from_stream(body))).into_response())
}

struct Listener {
    app: Arc<App>,
    token: Token,
    link: Linked,
    holding: Vec<String>,
    asked_at: Timestamp,
}

impl Listener {
    /// After any failure the answer is empty, and the machine's next request gets the error.
    async fn wait(self: Arc<Self>) -> Orders {
        let until = Instant::now() + protocol::HOLD;
        loop {
            let listener = self.clone();
            match spawn_blocking(move || listener.take()).await {
                Ok(Ok(Some(orders))) if !orders.orders.is_empty() => return orders,
                Ok(Ok(Some(_))) if timeout_at(until, self.app.switchboard.ring(&self.link)).await.is_ok() => {}
                _ => return Orders::default(),
            }
        }
    }

    /// `None` if the token has been revoked.
    fn take(&self) -> Result<Option<Orders>, Error> {
        let (store, now) = (&self.app.store, Timestamp::now());
        if !store.is_still_valid(&self.token, now)? {
            return Ok(None);
        }
        let mut orders = store.take_orders(&self.link, self.asked_at, now)?;
        orders.retain(|order| !self.holding.contains(&order.id));
        Ok(Some(Orders { orders, wants_report: false }))
    }
}

/// A machine that hangs up is offline at once. One that only falls silent is so a little later.
struct HangUp(Option<(Arc<App>, Linked)>);

impl HangUp {
    fn defuse(mut self) {
        self.0 = None;
    }
}

impl Drop for HangUp {
    fn drop(&mut self) {
        if let Some((app, link)) = self.0.take() {
            spawn_blocking(move || app.store.lose(&link));
        }
    }
}
