//! Adding context to a session, with no reply.

use jiff::{SignedDuration, Timestamp};
use longhouse_control::{Error, Result};
use longhouse_core::control::Receipt;
use longhouse_core::{Environment, ErrorCode, NativeId};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::presence;
use super::server::{Choice, Client, HttpError, Prompt, SharedServer};

/// A killed process leaves its step unfinished for ever, so one this old is not taken for a turn.
const LONGEST_STEP: SignedDuration = SignedDuration::from_mins(30);

pub(super) async fn inject(environment: &Environment, session: &NativeId, text: &str) -> Result<Receipt> {
    if presence::database_of(environment, session).is_none() {
        let reason = format!("OpenCode has no session {session}; restore it first");
        return Err(Error::refused(ErrorCode::ProviderStateMissing, reason));
    }
    super::release::require_v1(environment, "`inject`").await?;
    SharedServer::new(environment).with(async |client| add(client, session, text).await).await
}

async fn add(client: Client, session: &NativeId, text: &str) -> Result<Receipt> {
    let info = client.session(session).await?;
    let client = client.in_folder(&info.directory);
    // Only the process that runs a turn knows that it is busy. It would answer what we add.
    let latest: Vec<Value> = client.get(&Client::session_path(session, "/message?limit=1")).await?;
    if latest.last().is_some_and(|message| is_in_a_turn(&message["info"], Timestamp::now())) {
        let reason = "its last turn is unfinished, and context that joins a turn gets a reply; wait until it ends";
        return Err(Error::refused(ErrorCode::Busy, reason));
    }
    let Prompt { mut body, .. } = Prompt::new(text, &info, &Choice::default())?;
    body["noReply"] = json!(true);
    body["parts"][0]["synthetic"] = json!(true);
    match client.post::<IgnoredAny>(&Client::session_path(session, "/message"), &body).await {
        Ok(_stored) => Ok(Receipt::Delivered),
        Err(HttpError::Unanswered(_)) => Ok(Receipt::Unconfirmed),
        Err(error) => Err(error.into()),
    }
}

fn is_in_a_turn(message: &Value, now: Timestamp) -> bool {
    let began = message["time"]["created"].as_i64().and_then(|at| Timestamp::from_millisecond(at).ok());
    let unfinished = message["role"] == "assistant" && message["time"]["completed"].is_null();
    unfinished && began.is_some_and(|began| now.duration_since(began) < LONGEST_STEP)
}
