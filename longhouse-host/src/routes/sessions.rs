//! Listing sessions, and the owner's choices about them.

use longhouse_archive::Session;
use longhouse_core::Event;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filters::Paged;
use super::timeline::timeline;
use crate::http::{Access, ApiError, Call, Nothing, Result, Route, json};

const DEFAULT_LIMIT: usize = 20;
const MAX_TITLE_CHARS: usize = 500;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/sessions", Access::READERS, list).about("List sessions, newest activity first", "[Session]"),
        Route::get("/api/sessions/{id}", Access::READERS, show).about("A session and all its events, uncut", "Shown"),
        Route::get("/api/sessions/{id}/children", Access::READERS, children)
            .about("Its subagents and forks, oldest first", "[Session]"),
        Route::get("/api/sessions/{id}/summary", Access::READERS, summary).about("A session alone", "Session"),
        Route::get("/api/sessions/{id}/family", Access::READERS, family)
            .about("It and its subagents, at any depth: what `forget` would remove", "[Session]"),
        Route::patch("/api/sessions/{id}", Access::OWNER, change).about("Rename, hide or unhide it", "Session"),
        Route::post("/api/forget", Access::OWNER, forget)
            .about("Remove sessions and their subagents for good", "Forgotten"),
        Route::get("/api/short-ids", Access::READERS, short_ids)
            .about("For each id of which 8 characters are not enough, how many are", "ShortIds"),
        Route::get("/api/projects", Access::READERS, projects).about("List projects and their folders", "[Project]"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    #[serde(flatten)]
    paged: Paged,
    /// List subagents too.
    #[serde(default)]
    all: bool,
    /// List the hidden sessions, in place of the others.
    #[serde(default)]
    hidden: bool,
}

fn list(call: &Call, input: Listing) -> Result {
    json(&input.paged.page(call, DEFAULT_LIMIT, |mut filter| {
        (filter.subagents, filter.hidden) = (input.all, input.hidden);
        call.archive(|archive| Ok(archive.sessions(&filter)?))
    })?)
}

#[derive(Deserialize, JsonSchema)]
struct View {
    /// Include what was rewound, undone or rewritten away.
    #[serde(default)]
    branches: bool,
}

#[derive(Serialize)]
struct Shown {
    session: Session,
    events: Vec<Event>,
}

fn show(call: &Call, view: View) -> Result {
    let (session, mut events) = timeline(call)?;
    events.retain(|event| event.live || view.branches);
    json(&Shown { session, events })
}

fn summary(call: &Call, _: Nothing) -> Result {
    json(&call.any_session()?)
}

fn children(call: &Call, _: Nothing) -> Result {
    let session = call.any_session()?;
    call.archive(|archive| json(&archive.children(&session)?))
}

#[derive(Deserialize, JsonSchema)]
struct Choices {
    /// A blank one brings back the provider's.
    title: Option<String>,
    /// A session stays hidden while its parent is, or its folder is excluded.
    hidden: Option<bool>,
}

fn change(call: &Call, choices: Choices) -> Result {
    if choices.title.as_ref().is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS) {
        return Err(ApiError::invalid(format!("a title may have {MAX_TITLE_CHARS} characters")));
    }
    call.session(|archive, mut session| {
        if let Some(title) = &choices.title {
            session = archive.rename(&session, title)?;
        }
        json(&match choices.hidden {
            Some(true) => archive.hide(&session)?,
            Some(false) => archive.unhide(&session)?,
            None => session,
        })
    })
}

#[derive(Deserialize, JsonSchema)]
struct Forget {
    /// Their ids.
    sessions: Vec<String>,
    /// Do it. Without this, nothing is removed.
    #[serde(default)]
    yes: bool,
}

fn forget(call: &Call, input: Forget) -> Result {
    if !input.yes {
        return Err(ApiError::invalid("this cannot be undone; send `yes`, or see what would go at `family`"));
    }
    let named = call.archive(|archive| input.sessions.iter().map(|id| Ok(archive.session(id)?)).collect())?;
    json(&call.service(async |service| service.forget(named).await)?)
}

fn family(call: &Call, _: Nothing) -> Result {
    call.session(|archive, session| json(&archive.would_forget(&[session])?))
}

fn short_ids(call: &Call, _: Nothing) -> Result {
    call.archive(|archive| json(&archive.longer_ids()?))
}

fn projects(call: &Call, _: Nothing) -> Result {
    call.archive(|archive| json(&archive.projects()?))
}
