//! The routes that a machine's link uses. A token speaks only for the machine that it enrolled.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::Method;
use axum::response::IntoResponse;
use futures_util::stream;
use jiff::Timestamp;
use longhouse::ErrorCode;
use longhouse::link::Fingerprint;
use longhouse::link::protocol::{self, Enrolment, Listening, Manifests, Orders, Report, Sessions, Settlement, Wanted};
use longhouse_archive::Error::{Ambiguous, NotFound};
use longhouse_archive::Forgotten;
use longhouse_archive::shipping::{Ends, Inventory, MAX_SHIPMENT_BYTES, Manifest};
use longhouse_core::SessionId;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use crate::app::App;
use crate::http::{Access, ApiError, Call, Content, Message, Nothing, Raw, Result, Route, content, json};
use crate::store::Linked;
use crate::{Error, IssuedToken, Token, TokenKind};

const MACHINE: Access = Access::Tokens(&[TokenKind::Machine]);
const SHIPMENT: &str = "application/zstd";
const MAX_NAME_BYTES: usize = 255;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json(Method::POST, protocol::ENROLMENT, MACHINE, enrol).about("Link: ties this token to a machine."),
        Route::json(Method::POST, protocol::COPY, MACHINE, copy)
            .about("Link: makes a token for a copy of the machine."),
        Route::json(Method::DELETE, protocol::ENROLMENT, MACHINE, revoke).about("Link: revokes this token."),
        Route::json(Method::POST, protocol::INVENTORY, MACHINE, inventory).about("Link: says what the host holds."),
        Route::json(Method::POST, protocol::ENDS, MACHINE, ends).about("Link: says where sessions' streams end."),
        Route::json(Method::POST, protocol::SHIPMENTS, MACHINE, receive)
            .about("Link: keeps a shipment, and answers once it is durable.")
            .bulky(MAX_SHIPMENT_BYTES, protocol::SHIPMENT_TIME),
        Route::json(Method::POST, protocol::FORGET, MACHINE, forget).about("Link: forgets sessions of the machine."),
        Route::json(Method::POST, protocol::REPORT, MACHINE, report).about("Link: notes what its sessions are doing."),
        Route::custom(Method::POST, protocol::ORDERS, MACHINE, Content::json::<Orders>(), orders)
            .about("Link: waits for orders."),
        Route::json(Method::POST, protocol::OUTCOME, MACHINE, outcome).about("Link: notes how an order ended."),
        Route::json(Method::POST, protocol::DEPENDENCIES, MACHINE, dependencies)
            .about("Link: says what it takes to restore these sessions."),
        Route::custom(Method::POST, protocol::EVIDENCE, MACHINE, Content::MediaType(SHIPMENT), evidence)
            .about("Link: gives a shipment of any sessions that the token can read."),
    ]
}

/// An answer with nothing to say.
#[derive(Serialize, JsonSchema)]
struct Done {}

/// The caller's machine. A copy of its data folder holds the same token, and is refused.
fn linked(call: &Call) -> Result<Linked> {
    let link = enrolled(call)?;
    if let Some(caller) = fingerprint(call)? {
        let known = call.app.store.fingerprint(&link)?;
        if known.as_ref() != Some(&caller) {
            if let Some(known) = &known {
                caller.require_same_as(known)?;
            }
            call.app.store.set_fingerprint(&link, Some(&caller))?;
        }
    }
    Ok(link)
}

/// Where the request comes from. A machine of an earlier release does not say.
fn fingerprint(call: &Call) -> Result<Option<Fingerprint>> {
    call.header(protocol::FINGERPRINT).map(serde_json::from_str).transpose().map_err(ApiError::invalid)
}

fn enrolled(call: &Call) -> Result<Linked> {
    let unknown =
        || ApiError::forbidden(ErrorCode::NotEnrolled, "this token has enrolled no machine; run `longhouse connect`");
    call.app.store.linked(call.token()?)?.ok_or_else(unknown)
}

fn enrol(call: &Call, Message(enrolment): Message<Enrolment>) -> Result<Done> {
    let is_name = |name: &str| (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    if !is_name(enrolment.machine.as_str()) || !is_name(&enrolment.name) {
        return Err(ApiError::invalid(format!(
            "a machine's id and name are each one line of 1 to {MAX_NAME_BYTES} bytes"
        )));
    }
    let (link, caller) = (Linked { owner: call.owner()?, machine: enrolment.machine.clone() }, fingerprint(call)?);
    let hosts_own = call.app.archives.lend(link.owner, |archive| Ok::<_, ApiError>(archive.machine_id().ok()))?;
    let is_the_hosts = hosts_own.as_ref() == Some(&link.machine);
    let known =
        if is_the_hosts { Some(Fingerprint::of(&call.app.machine)) } else { call.app.store.fingerprint(&link)? };
    if let (Some(caller), Some(known)) = (&caller, &known) {
        caller.require_same_as(known)?;
    }
    if is_the_hosts {
        return Err(Error::Taken("this is the host's own machine, which needs no link".into()).into());
    }
    call.app.store.enrol(call.token()?, &enrolment)?;
    call.app.store.set_fingerprint(&link, caller.or(known).as_ref())?;
    Ok(Done {})
}

fn copy(call: &Call, _: Nothing) -> Result<IssuedToken> {
    enrolled(call)?;
    Ok(call.app.store.create_copy_token(call.token()?, Timestamp::now())?)
}

fn revoke(call: &Call, _: Nothing) -> Result<Token> {
    linked(call)?;
    Ok(call.app.store.revoke_alone(call.owner()?, &call.token()?.id, Timestamp::now())?)
}

fn inventory(call: &Call, _: Nothing) -> Result<Inventory> {
    let link = linked(call)?;
    call.app.store.note_contact(&link, Timestamp::now())?;
    Ok(call.app.archives.lend(link.owner, |archive| archive.inventory(&link.machine))?)
}

fn ends(call: &Call, Message(Manifests { manifests }): Message<Manifests>) -> Result<Vec<Ends>> {
    let link = linked(call)?;
    call.app.archives.lend(link.owner, |archive| {
        Ok(manifests.iter().map(|manifest| archive.ends(&link.machine, manifest)).collect::<Result<Vec<_>, _>>()?)
    })
}

fn receive(call: &Call, Raw(packed): Raw) -> Result<Done> {
    let link = linked(call)?;
    call.app.intake.receive(&link, &packed)?;
    Ok(Done {})
}

fn forget(call: &Call, Message(Sessions { sessions }): Message<Sessions>) -> Result<Forgotten> {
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
        return Err(ApiError::forbidden(ErrorCode::OtherMachine, "a machine can forget only its own sessions"));
    }
    Ok(archive.forget(&found)?)
}

fn report(call: &Call, Message(mut report): Message<Report>) -> Result<Done> {
    let link = linked(call)?;
    // An id is a hash, so the only way to tell whose it is lies in the archive.
    let ours = call.app.archives.lend(link.owner, |archive| archive.inventory(&link.machine))?;
    report.states.retain(|id, _| ours.holds(id));
    call.app.store.keep_report(&link, &report, Timestamp::now())?;
    Ok(Done {})
}

fn outcome(call: &Call, Message(Settlement { id, outcome }): Message<Settlement>) -> Result<Done> {
    call.app.store.settle_order(&linked(call)?, &id, &outcome)?;
    Ok(Done {})
}

fn dependencies(call: &Call, Message(Sessions { sessions }): Message<Sessions>) -> Result<Vec<(SessionId, Manifest)>> {
    Ok(call.caller()?.with_archive(|archive| {
        let mut all = Vec::new();
        for session in &sessions {
            for id in archive.needed_to_restore(&archive.session(session.as_str())?)? {
                all.push((id.clone(), archive.manifest(&id)?));
            }
        }
        Ok(all)
    })?)
}

fn evidence(call: &Call, Message(wanted): Message<Wanted>) -> Result {
    let shipment = call.caller()?.with_archive(|archive| Ok(archive.pack(&wanted.machine, &wanted.sessions)?))?;
    Ok(content(SHIPMENT, shipment.encode()))
}

/// The head of the answer goes at once and the body later, so a machine that listens holds no thread.
fn orders(call: &Call, Message(Listening { holding }): Message<Listening>) -> Result {
    let (link, asked_at) = (linked(call)?, Timestamp::now());
    if !call.app.store.keep_online(&link, asked_at)? {
        return json(&Orders { orders: Vec::new(), wants_report: true });
    }
    let listener = Listener { app: call.app.clone(), token: call.token()?.clone(), link, holding, asked_at };
    let offline_on_drop = OfflineOnDrop(Some((listener.app.clone(), listener.link.clone())));
    let body = stream::once(async move {
        let orders = Arc::new(listener).wait().await;
        offline_on_drop.cancel();
        Ok::<_, Infallible>(json!(orders).to_string())
    });
    Ok(([("x-accel-buffering", "no")], content("application/json", Body::from_stream(body))).into_response())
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
                Ok(Ok(Some(_))) if timeout_at(until, self.app.orders.wait_for_order(&self.link)).await.is_ok() => {}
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
struct OfflineOnDrop(Option<(Arc<App>, Linked)>);

impl OfflineOnDrop {
    fn cancel(mut self) {
        self.0 = None;
    }
}

impl Drop for OfflineOnDrop {
    fn drop(&mut self) {
        if let Some((app, link)) = self.0.take() {
            spawn_blocking(move || app.store.mark_offline(&link));
        }
    }
}
