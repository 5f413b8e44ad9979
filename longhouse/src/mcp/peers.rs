//! The tools with which sessions find and message each other.

use longhouse_agent::Service;
use longhouse_agent::service::{self, DEFAULT_WALL_ROWS, Recipient, Status, StoredMessage};
use longhouse_archive::{Filter, Message};
use longhouse_control::ActionAvailability;
use longhouse_core::control::Action;
use longhouse_core::{RequestId, SessionId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{self, listing};
use super::scope::ResolvedScope;
use super::tools::{given, parse_call};
use crate::{Error, ErrorCode, Result};

pub(super) const NAMES: [&str; 4] = ["peers", "send", "reply", "inbox"];
const MAX_MESSAGES: usize = 50;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Peers { repo: Option<String>, active_only: Option<bool> },
    Send { session_id: String, text: String, client_request_id: Option<String> },
    Reply { input_id: RequestId, text: String, client_request_id: Option<String> },
    Inbox { direction: Option<Direction>, after_cursor: Option<usize>, limit: Option<usize> },
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Direction {
    #[default]
    Inbound,
    Outbound,
    All,
}

pub(super) async fn call(
    service: &Service,
    caller: Option<&SessionId>,
    reach: &ResolvedScope,
    name: &str,
    arguments: Value,
) -> Result<Value> {
    let me = || {
        let reason =
            "only a session that Longhouse launched, as with `longhouse PROVIDER`, can send or be sent messages";
        caller.ok_or_else(|| Error::refused(ErrorCode::NotOwned, reason))
    };
    match parse_call(name, arguments)? {
        Call::Peers { repo, active_only } => {
            peers(service, caller, reach, given(repo), active_only.unwrap_or(true)).await
        }
        Call::Send { session_id, text, client_request_id } => {
            let sender = me()?;
            let found = match service.session(&session_id).await {
                Err(service::Error::Archive(error)) => Err(error),
                found => Ok(found?),
            };
            let receiver = reach.admit(&session_id, found)?;
            post(service, sender, Recipient::Session(receiver.id.to_string()), &text, client_request_id).await
        }
        Call::Reply { input_id, text, client_request_id } => {
            post(service, me()?, Recipient::SenderOf(input_id), &text, client_request_id).await
        }
        Call::Inbox { direction, after_cursor, limit } => {
            let limit = limit.unwrap_or(20).clamp(1, MAX_MESSAGES);
            inbox(service, me()?, direction.unwrap_or_default(), after_cursor, limit).await
        }
    }
}

async fn peers(
    service: &Service,
    caller: Option<&SessionId>,
    reach: &ResolvedScope,
    repo: Option<String>,
    active_only: bool,
) -> Result<Value> {
    let (mut filter, mask) = (Filter::default(), service.machine().mask()?);
    filter.project = match (repo, caller) {
        (None, Some(caller)) if reach.project.is_none() => service.session(caller.as_str()).await?.project,
        (repo, _) => repo,
    };
    filter.scope.clone_from(&reach.project);
    let excluded = service.machine().exclusions()?;
    let is_peer = |Status { session, state, .. }: &&Status| {
        // The wall shows its owner a run in an excluded folder, though the archive does not have it.
        let is_excluded = session.summary.cwd.as_deref().is_some_and(|cwd| excluded.cover(cwd.into()));
        Some(&session.id) != caller && !is_excluded && (state.is_live() || !active_only)
    };
    let entry = |Status { session, state, .. }: &Status| {
        json!({
            "session": reply::session(session, &mask),
            "mode": session.mode,
            "run": state.run,
            "phase": state.phase,
            "takes_input_now": state.actions.get(&Action::Send) == Some(&ActionAvailability::Available),
        })
    };
    let wall = service.wall(&filter).await?;
    Ok(listing("peers", wall.iter().filter(is_peer).take(DEFAULT_WALL_ROWS).map(entry).collect()))
}

async fn post(
    service: &Service,
    sender: &SessionId,
    recipient: Recipient,
    text: &str,
    request: Option<String>,
) -> Result<Value> {
    let StoredMessage { message, undelivered_because } =
        service.post(sender, recipient, text, given(request).map(RequestId::new)).await?;
    let note = undelivered_because.map(|reason| reply::failure(&reason));
    Ok(json!({ "input_id": message.id, "to": message.to, "state": state(service, &message)?, "note": note }))
}

fn state(service: &Service, message: &Message) -> Result<Value> {
    Ok(service.receipt(message)?.map_or_else(|| json!("stored"), |receipt| json!(receipt)))
}

/// A cursor counts all of a session's messages, whichever way they went. With none, this gives the latest.
async fn inbox(
    service: &Service,
    reader: &SessionId,
    direction: Direction,
    after: Option<usize>,
    limit: usize,
) -> Result<Value> {
    let all = service.messages(reader).await?;
    let is_wanted = |(_, message): &(usize, &Message)| match direction {
        _ if message.is_forgotten() => false,
        Direction::Inbound => message.to == *reader,
        Direction::Outbound => message.from == *reader,
        Direction::All => true,
    };
    let mut wanted: Vec<_> = (1..).zip(&all).skip(after.unwrap_or(0)).filter(is_wanted).collect();
    if after.is_none() {
        wanted.reverse();
    }
    let entry = |&(cursor, message): &(usize, &Message)| {
        let Message { id, from, provider, to, reply_to, text, at, .. } = message;
        Ok(json!({
            "cursor": cursor, "input_id": id, "from": from, "provider": provider, "to": to, "reply_to": reply_to,
            "at": at, "state": state(service, message)?, "text": text,
        }))
    };
    let entries = wanted.iter().take(limit).map(entry).collect::<Result<Vec<_>>>()?;
    let mut page = reply::fitting(entries.into_iter());
    if after.is_none() {
        page.reverse();
    }
    Ok(json!({ "omitted": wanted.len() - page.len(), "messages": page }))
}
