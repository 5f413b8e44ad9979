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
        Route::patch("/api/sessions/{id}", Access::OWNER, change).about("Rename, hide or unhide it", "Session"),
        Route::post("/api/sessions/{id}/forget", Access::OWNER, forget)
            .about("Remove it and its subagents for good, or list what that would remove", "Forgotten"),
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

fn children(call: &Call, _: Nothing) -> Result {
    let session = call.service(async |service| service.session(call.id()).await)?;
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
    /// Do it. Without this, nothing is removed.
    #[serde(default)]
    yes: bool,
}

fn forget(call: &Call, input: Forget) -> Result {
    call.session(|archive, session| {
        if input.yes {
            return json(&archive.forget(&[session])?);
        }
        let doomed: Vec<_> = archive.would_forget(&[session])?.into_iter().map(|session| session.id).collect();
        json(&serde_json::json!({ "dry_run": true, "sessions": doomed }))
    })
}

fn projects(call: &Call, _: Nothing) -> Result {
    call.archive(|archive| json(&archive.projects()?))
}
