use std::ops::RangeInclusive;

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse::{Blame, BlamedLine, Session, ShortIds, Show};
use longhouse_agent::markup::{DiffLine, diff_lines};
use longhouse_archive::{Contributor, Evidence, Prompt};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::style::{self, paint};
use crate::output::text::{cut_line, fit};
use crate::output::{self, sessions, units};

/// How many lines of an edit are shown on each side of the line in question.
const EXCERPT_LINES: usize = 4;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A file in a git repository, as PATH, PATH:LINE or PATH:FIRST-LAST
    #[arg(required_unless_present = "commit")]
    path: Option<String>,
    /// The file as it is in this commit, and not as it is on disk
    #[arg(long, value_name = "REV", allow_hyphen_values = true)]
    rev: Option<String>,
    /// List the sessions behind this commit
    #[arg(long, value_name = "REV", allow_hyphen_values = true, conflicts_with_all = ["path", "rev"])]
    commit: Option<String>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    match &args.commit {
        Some(revision) => of_commit(context, revision),
        None => of_file(context, args.path.as_deref().unwrap_or_default(), args.rev.clone()),
    }
}

fn of_commit(context: &Context, revision: &str) -> Outcome {
    let folder =
        camino::absolute_utf8(".").map_err(|error| Failure::failed(format!("cannot read this folder: {error}")))?;
    let found = context.longhouse.blame_commit(&folder, revision)?;
    if context.json {
        return Ok(output::json(&found)?);
    }
    if found.is_empty() {
        return Ok(output::print("unknown: no archived session is known to have made or written this commit\n")?);
    }
    let ids = context.short_ids(found.iter().map(|found| &found.origin.session));
    let entry = |Contributor { origin, committed, edited_lines, .. }: &Contributor| {
        let wrote = units::several(*edited_lines, "line");
        let part = match (committed, edited_lines) {
            (true, 0) => "committed it, and is not known to have written a line".to_owned(),
            (true, _) => format!("committed it, and wrote {wrote}"),
            (false, _) => format!("wrote {wrote}"),
        };
        let mut text = heading(&ids, &origin.session, origin.at);
        text += &format!("  {}: {}\n", paint(style::STRONG, part), in_words(origin.evidence));
        text + &quoted(origin.prompt.as_ref(), "  ") + &opening(&ids, &origin.session, origin.locator, "  ")
    };
    Ok(output::page(&found.iter().map(entry).collect::<Vec<_>>().join("\n"))?)
}

fn of_file(context: &Context, target: &str, revision: Option<String>) -> Outcome {
    let (path, lines) = split_lines(target);
    let blamed = context.longhouse.blame(&Blame { path: path.into(), lines, revision })?;
    if context.json {
        return Ok(output::json(&blamed)?);
    }
    // One line for each turn that wrote any, in the order of the file.
    let mut turns: Vec<&BlamedLine> = Vec::new();
    for line in blamed.iter().filter(|line| line.session.is_some()) {
        if !turns.iter().any(|turn| is_same_turn(turn, line)) {
            turns.push(line);
        }
    }
    let ids = context.short_ids(turns.iter().filter_map(|line| line.session.as_ref()));
    let mut text = listing(&ids, &blamed, &turns);
    let mut previous = None;
    let mut numbered: Vec<_> = turns.iter().enumerate().collect();
    let id_of = |line: &BlamedLine| line.session.as_ref().map(|session| session.id.clone());
    numbered.sort_by_key(|(_, line)| turns.iter().position(|first| id_of(first) == id_of(line)));
    for (index, line) in numbered {
        let (Some(session), Some(locator)) = (&line.session, line.locator) else { continue };
        if previous.replace(&session.id) != Some(&session.id) {
            text += &format!("\n{}", heading(&ids, session, line.at));
        }
        let label = format!("{:<5}", format!("[{}]", index + 1));
        let how = line.evidence.map(in_words).unwrap_or_default();
        text += &format!("  {}{how}{}\n", paint(style::ACCENT, label), committer(line));
        text += &(quoted(line.prompt.as_ref(), "       ") + &opening(&ids, session, locator, "       "));
    }
    match &blamed[..] {
        [only] if only.session.is_some() => text += &excerpt(context, only)?,
        [only] => {
            text += &format!("\nunknown: no archived session is known to have written this line{}\n", committer(only))
        }
        _ => {}
    }
    Ok(output::page(&text)?)
}

/// A file whose own name ends like `:12` is taken whole.
fn split_lines(target: &str) -> (&str, Option<RangeInclusive<usize>>) {
    let split = || {
        let (path, lines) = target.rsplit_once(':').filter(|_| !Utf8Path::new(target).exists())?;
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some((path, Some(first.parse().ok()?..=last.parse().ok()?)))
    };
    split().unwrap_or((target, None))
}

fn is_same_turn(one: &BlamedLine, other: &BlamedLine) -> bool {
    let turn = |line: &BlamedLine| {
        let session = line.session.as_ref().map(|session| session.id.clone());
        (session, line.prompt.as_ref().map(|prompt| prompt.locator), line.evidence, line.committed_by.clone())
    };
    turn(one) == turn(other)
}

fn listing(ids: &ShortIds, lines: &[BlamedLine], turns: &[&BlamedLine]) -> String {
    let digits = lines.last().map_or(0, |last| last.line.to_string().len());
    let label_width = turns.len().to_string().len() + 2;
    let id_width = turns.iter().filter_map(|line| Some(ids.of(line.session.as_ref()?).len())).fold(8, usize::max);
    let room = output::width().saturating_sub(digits + label_width + id_width + 14).max(20);
    let row = |line: &BlamedLine| {
        let turn = turns.iter().position(|turn| is_same_turn(turn, line));
        let label = turn.map(|index| format!("[{}]", index + 1)).unwrap_or_default();
        let session = match &line.session {
            Some(session) => paint(style::ID, format!("{:<id_width$}", ids.of(session))),
            None => paint(style::FAINT, format!("{:<id_width$}", "unknown")),
        };
        let row = format!(
            "{} {session} {} {}  {}",
            paint(style::FAINT, format!("{:<8.8}", line.commit.as_deref().unwrap_or(units::UNKNOWN))),
            paint(style::ACCENT, format!("{label:<label_width$}")),
            paint(style::FAINT, format!("{:>digits$}", line.line)),
            cut_line(&line.text, room),
        );
        row.trim_end().to_owned() + "\n"
    };
    lines.iter().map(row).collect()
}

fn heading(ids: &ShortIds, session: &Session, at: Option<Timestamp>) -> String {
    let facts = format!("{} · {}", session.summary.provider, units::age(at));
    let title = fit(&sessions::title(session), output::width().saturating_sub(facts.len() + 14).max(20));
    format!("{}  {}  {}\n", paint(style::ID, ids.of(session)), paint(style::STRONG, title), paint(style::FAINT, facts))
}

fn in_words(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Hash => "its `git commit` printed this hash",
        Evidence::Subject => "its `git commit` had this subject at the author date",
        Evidence::Command => "a shell command wrote the same text",
        _ => "an edit added the same text",
    }
}

fn committer(line: &BlamedLine) -> String {
    match &line.committed_by {
        Some(id) if line.session.as_ref().is_some_and(|session| session.id == *id) => "; it committed that".into(),
        Some(id) => format!("; session {:.8} committed it", id.as_str()),
        None => String::new(),
    }
}

fn quoted(prompt: Option<&Prompt>, margin: &str) -> String {
    let texts = prompt.into_iter().flat_map(|prompt| prompt.follows.iter().chain([&prompt.text]));
    let room = output::width().saturating_sub(margin.len() + 2).max(20);
    texts.map(|text| format!("{margin}{} {}\n", paint(style::PERSON, ">"), fit(text, room))).collect()
}

fn opening(ids: &ShortIds, session: &Session, locator: longhouse_core::Locator, margin: &str) -> String {
    format!("{margin}{}\n", paint(style::FAINT, format!("longhouse show {} --at {locator}", ids.of(session))))
}

/// The part of the edit or command that holds the line.
fn excerpt(context: &Context, line: &BlamedLine) -> Outcome<String> {
    let Some(session) = &line.session else { return Ok(String::new()) };
    let events = context.longhouse.show(Show { branches: true, ..Show::new(&session.id) })?.events;
    let Some(event) = events.iter().find(|event| Some(event.locator) == line.locator) else { return Ok(String::new()) };
    let whole = event.edit.as_ref().map(|edit| &edit.diff).or(event.command.as_ref());
    let rows: Vec<(DiffLine, &str)> = whole.map(|text| diff_lines(text).collect()).unwrap_or_default();
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let holds_line = |(_, row): &(DiffLine, &str)| match event.edit {
        Some(_) => row.strip_prefix('+').is_some_and(|added| squeezed(added) == squeezed(&line.text)),
        None => squeezed(row).contains(&squeezed(&line.text)),
    };
    let first = rows.iter().position(holds_line).unwrap_or(0).saturating_sub(EXCERPT_LINES);
    let shown = rows.iter().skip(first).take(2 * EXCERPT_LINES + 1).map(|(kind, row)| {
        format!(
            "       {}\n",
            paint(super::diff::style_of(*kind), cut_line(row, output::width().saturating_sub(7).max(20)))
        )
    });
    Ok(format!("\n{}", shown.collect::<String>()))
}
