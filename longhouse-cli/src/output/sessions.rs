//! Sessions, for people.

use longhouse::ShortIds;
use longhouse_archive::{Cost, Presence, PullRequest, Session, SessionCommit};
use longhouse_core::{LinkBasis, Relation, SessionId, Summary};

use super::cost;
use super::style::{self, paint};
use super::table::{Column, table};
use super::text::{fit, fit_path};
use super::units::{self, UNKNOWN};

pub(crate) const PROJECT_WIDTH: usize = 24;

pub(crate) fn listing(ids: &ShortIds, sessions: &[Session]) -> String {
    let row = |session: &Session| {
        [
            ids.of(session).to_owned(),
            units::age(session.summary.last_activity_at),
            session.summary.provider.to_string(),
            session.project.as_deref().unwrap_or(UNKNOWN).to_owned(),
            tokens(&session.summary),
            cost::tracked(&session.cost),
            title(session),
        ]
    };
    let columns = [
        Column::text("ID", style::ID),
        Column::text("ACTIVE", style::FAINT).optional(5),
        Column::text("PROVIDER", style::PLAIN).optional(2),
        Column::text("PROJECT", style::ACCENT).at_most(PROJECT_WIDTH).shortened_by(fit_path).optional(4),
        Column::number("TOKENS", style::FAINT).optional(1),
        Column::number("TRACKED", style::PLAIN).optional(3),
        Column::text("TITLE", style::PLAIN),
    ];
    table(columns, &sessions.iter().map(row).collect::<Vec<_>>())
}

/// The listing of sessions that share a project and a branch, under those names.
pub(crate) fn of_branch(ids: &ShortIds, sessions: &[Session]) -> String {
    let Some(Session { project, summary, .. }) = sessions.first() else { return String::new() };
    let name =
        format!("{}: {}", project.as_deref().unwrap_or(UNKNOWN), summary.branch.as_deref().unwrap_or("(no branch)"));
    format!("{}\n{}", paint(style::STRONG, fit(&name, super::width())), listing(ids, sessions))
}

/// The title, after what is unusual about the session. It is untrusted.
pub(crate) fn title(session: &Session) -> String {
    let gone = if session.source == Presence::Gone { "[gone] " } else { "" };
    let hidden = if session.hidden { "[hidden] " } else { "" };
    let relation = match session.summary.relation {
        Some(Relation::Subagent) => "↳ ",
        Some(_) => "[fork] ",
        None => "",
    };
    format!("{hidden}{gone}{relation}{}", session.summary.title.as_deref().unwrap_or("(no prompt)"))
}

fn tokens(summary: &Summary) -> String {
    summary.usage.map_or(UNKNOWN.into(), |usage| cost::tokens(usage.total(), summary.usage_tier))
}

/// What stands above a transcript. `session` is `None` for a file that is not in the archive.
pub(crate) fn heading(summary: &Summary, cost: &Cost, session: Option<&Session>) -> String {
    let time = |at| units::local(at, "%Y-%m-%d %H:%M:%S %Z");
    let parent = summary.parent_native_id.as_ref().map(|parent| {
        let relation = if summary.relation == Some(Relation::Subagent) { "subagent" } else { "fork" };
        let inferred = if summary.link_basis == Some(LinkBasis::Inferred) { " (inferred)" } else { "" };
        format!("{relation} of {parent}{inferred}")
    });
    let successors = session.map(|session| &session.continued_by).filter(|ids| !ids.is_empty());
    let successors = successors.map(|ids| ids.iter().map(SessionId::as_str).collect::<Vec<_>>().join(", "));
    let gone = session.filter(|session| session.source == Presence::Gone);
    let facts = [
        ("id", session.map(|session| session.id.to_string())),
        ("native_id", Some(format!("{} ({})", summary.native_id, summary.provider))),
        ("parent", parent),
        ("goes_on_from", summary.continued_from.as_ref().map(SessionId::to_string)),
        ("goes_on_in", successors),
        ("folder", summary.cwd.clone()),
        ("branch", summary.branch.clone()),
        ("model", summary.model.clone()),
        ("started", summary.started_at.map(time)),
        ("last_activity", Some(summary.last_activity_at.map_or("unknown".into(), time))),
        ("tokens", summary.usage.map(|_| tokens(summary) + cost::tier_note(summary.usage_tier))),
        ("cost", summary.usage.map(|_| cost::in_words(cost))),
        ("source", gone.map(|_| "gone from the provider, and kept here".into())),
    ];
    let width = super::width();
    let lines = facts.into_iter().filter_map(|(name, value)| {
        Some(format!("{} {}\n", paint(style::FAINT, format_args!("{name:<13}")), fit(&value?, width.max(120))))
    });
    let title = paint(style::STRONG, fit(summary.title.as_deref().unwrap_or("(no prompt)"), width));
    format!("{title}\n{}", lines.collect::<String>())
}

/// The lines of a heading that list what a session committed and opened.
pub(crate) fn commits(commits: &[SessionCommit], pull_requests: &[PullRequest]) -> String {
    let commits = commits
        .iter()
        .map(|commit| ("commit", format!("{} {}", commit.hash.as_deref().unwrap_or_default(), commit.subject)));
    let lines = commits.chain(pull_requests.iter().map(|request| ("pull_request", request.url.clone())));
    let width = super::width().max(120);
    lines
        .map(|(name, value)| format!("{} {}\n", paint(style::FAINT, format_args!("{name:<13}")), fit(&value, width)))
        .collect()
}
