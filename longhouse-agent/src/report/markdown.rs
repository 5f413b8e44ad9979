//! A report as Markdown, to be pasted into a message or a page.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use longhouse_archive::{SHORT_ID_CHARS, Session};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{Ending, Overview, ProjectReport, Report, SessionReport};
use crate::export::escape_active_markup;
use crate::text::{harmless, one_line};

const TITLE_BYTES: usize = 100;
const QUOTE_BYTES: usize = 280;
/// With less room than this, a code block or a table is left out of a quote.
const MIN_BLOCK_BYTES: usize = 24;
const MAX_FILES: usize = 4;
const MAX_COMMITS: usize = 8;

impl Report {
    /// The report, with its times in `zone`. No quoted text can add markup to it.
    pub fn markdown(&self, zone: &TimeZone) -> String {
        let time = |at: Timestamp| at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M").to_string();
        let since = self.since.map_or("the start".into(), time);
        let mut text = format!("# Agent work from {since} to {}\n\n", self.until.map_or("now".into(), time));
        let sessions: Vec<_> = self.projects.iter().flat_map(|project| &project.sessions).collect();
        if sessions.is_empty() {
            return text + "No session was active.\n";
        }
        text += &totals(&sessions, self.cost.tracked_usd, self.cost.partial);

        let open: String = sessions.iter().filter_map(|session| open_item(&session.overview)).collect();
        if !open.is_empty() {
            text += &format!("\n## Failed or left open\n\n{open}");
        }
        text.extend(self.projects.iter().map(|each| project(each, self.projects.len() > 1)));
        escape_active_markup(harmless(&text))
    }
}

fn totals(sessions: &[&SessionReport], usd: Option<f64>, partial: bool) -> String {
    let sum = |count: fn(&Overview) -> usize| sessions.iter().map(|session| count(&session.overview)).sum();
    let counts = [
        (sessions.len(), "session"),
        (sum(|overview| overview.commits.len()), "commit"),
        (sum(|overview| overview.pull_requests.len()), "pull request"),
    ];
    let parts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| several(count, noun));
    let cost = dollars(usd, partial).map(|dollars| format!("{dollars} at list price"));
    parts.chain(cost).collect::<Vec<_>>().join(", ") + ".\n"
}

fn open_item(overview: &Overview) -> Option<String> {
    let state = match overview.ending {
        Ending::Replied => return None,
        Ending::Waiting => "waits for you",
        Ending::Failed => "failed",
        Ending::Unfinished => "stopped mid-turn",
        Ending::Running => "is still running",
    };
    let issue = overview.open_issue.as_deref().map(|issue| format!(": {}", prose(issue, QUOTE_BYTES)));
    let session = &overview.session;
    Some(format!("- **{}** ({}) {state}{}\n", title(session), short_id(session), issue.unwrap_or_default()))
}

fn project(project: &ProjectReport, with_totals: bool) -> String {
    let name = project.name.as_deref().map_or("No project".into(), |name| escaped(&one_line(name, TITLE_BYTES)));
    let sessions: Vec<_> = project.sessions.iter().collect();
    let mut text = format!("\n## {name}\n");
    if with_totals {
        text.extend(["\n", &totals(&sessions, project.cost.tracked_usd, project.cost.partial)]);
    }
    let mut branches: Vec<(Option<&str>, String)> = Vec::new();
    for session in sessions {
        let branch = session.overview.session.summary.branch.as_deref();
        match branches.iter_mut().find(|(known, _)| *known == branch) {
            Some((_, items)) => *items += &item(session),
            None => branches.push((branch, item(session))),
        }
    }
    // Those without a branch come first, or they would seem to be on the branch above.
    branches.sort_by_key(|(branch, _)| branch.is_some());
    for (branch, items) in branches {
        text.extend(branch.map(|branch| format!("\n### {}\n", code(branch))));
        text.extend(["\n", &items]);
    }
    text
}

fn item(report: &SessionReport) -> String {
    let Overview { session, task, last_task, tasks, ending, reply, files, commits, pull_requests, .. } =
        &report.overview;
    let cost = dollars(report.tracked_usd, report.partial).map(|dollars| format!(", {dollars}")).unwrap_or_default();
    let (heading, asked) = heading_and_request(session, task.as_deref());
    let mut lines = Vec::new();
    lines.extend(asked.map(|asked| format!("Asked: {asked}")));
    lines.extend(last_task.as_deref().map(|task| format!("Last of {tasks} requests: {}", typed(task, QUOTE_BYTES))));
    let label = if matches!(ending, Ending::Replied | Ending::Waiting) { "Ended" } else { "Last reply" };
    lines.extend(reply.as_deref().map(|reply| format!("{label}: {}", prose(reply, QUOTE_BYTES))));
    if !files.is_empty() {
        let added: usize = files.iter().map(|file| file.added).sum();
        let removed: usize = files.iter().map(|file| file.removed).sum();
        let names: Vec<_> = files.iter().take(MAX_FILES).map(|file| code(&shortened(&file.path))).collect();
        let more =
            if files.len() > MAX_FILES { format!(" and {} more", files.len() - MAX_FILES) } else { String::new() };
        lines.push(format!(
            "Edited {} (+{added} -{removed}): {}{more}",
            several(files.len(), "file"),
            names.join(", ")
        ));
    }
    for commit in commits.iter().take(MAX_COMMITS) {
        let hash = commit.hash.as_deref().map(|hash| format!(" {}", code(hash))).unwrap_or_default();
        lines.push(format!("Commit{hash}: {}", escaped(&one_line(&commit.subject, QUOTE_BYTES))));
    }
    if commits.len() > MAX_COMMITS {
        lines.push(format!("And {}", several(commits.len() - MAX_COMMITS, "more commit")));
    }
    let urls: Vec<_> = pull_requests.iter().map(|request| request.url.as_str()).collect();
    match urls[..] {
        [] => {}
        [only] => lines.push(format!("Pull request: {only}")),
        _ => lines.push(format!("{}: {}", several(urls.len(), "pull request"), urls.join(", "))),
    }
    let details: String = lines.iter().map(|line| format!("  - {line}\n")).collect();
    format!("- {heading} ({} {}{cost})\n{details}", session.summary.provider, short_id(session))
}

/// A session's heading, and its first request unless the heading says that. Where the title is only the start of the
/// request, the heading is the request, with its first sentence in bold.
fn heading_and_request(session: &Session, task: Option<&str>) -> (String, Option<String>) {
    let title = format!("**{}**", title(session));
    let Some(task) = task else { return (title, None) };
    let letters = |text: &str| text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "");
    let in_title = letters(session.summary.title.as_deref().unwrap_or_default());
    let (in_task, request) = (letters(task), typed(task, QUOTE_BYTES));
    if !session.summary.titled && !in_title.is_empty() && in_task.starts_with(&in_title) {
        let (start, rest) = request.split_at(first_sentence_end(&request));
        return (format!("**{start}**{rest}"), None);
    }
    (title, (in_task != in_title).then_some(request))
}

fn first_sentence_end(line: &str) -> usize {
    let ends_sentence = |space: &usize| {
        let (before, after) = (&line[..*space], &line[space + 1..]);
        // A small letter follows an abbreviation such as "e.g.".
        before.ends_with(['?', '!']) || before.ends_with('.') && !after.starts_with(char::is_lowercase)
    };
    line.match_indices(' ').map(|(at, _)| at).find(ends_sentence).unwrap_or(line.len())
}

/// A file outside the session's folder is named by its end, which leaves the person's home folder out.
fn shortened(path: &str) -> String {
    match path.rmatch_indices('/').nth(1) {
        Some((start, _)) if path.starts_with('/') && start > 0 => format!("…{}", &path[start..]),
        _ => path.to_owned(),
    }
}

fn title(session: &Session) -> String {
    let title = session.summary.title.as_deref().map(|title| typed(title, TITLE_BYTES));
    title.filter(|title| !title.is_empty()).unwrap_or_else(|| "No prompt".into())
}

fn short_id(session: &Session) -> String {
    code(session.id.as_str().get(..SHORT_ID_CHARS).unwrap_or(session.id.as_str()))
}

fn dollars(usd: Option<f64>, partial: bool) -> Option<String> {
    let least = if partial { "at least " } else { "" };
    usd.filter(|usd| *usd > 0.0).map(|usd| if usd < 0.005 { "under $0.01".into() } else { format!("{least}${usd:.2}") })
}

fn several(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The words of some Markdown, on one line and without its markup. Code blocks and tables share the room that the
/// rest leaves.
fn prose(markdown: &str, bytes: usize) -> String {
    let mut words = String::new();
    // Each block's text, and its place in `words`.
    let mut blocks: Vec<(usize, String)> = Vec::new();
    let mut is_in_block = false;
    let ends_unpunctuated = |last: char| last.is_alphanumeric() || last == ')';
    for event in Parser::new_ext(markdown, pulldown_cmark::Options::ENABLE_TABLES) {
        let into = match blocks.last_mut() {
            Some((_, block)) if is_in_block => block,
            _ => &mut words,
        };
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_)) => {
                is_in_block = true;
                blocks.push((words.len(), String::new()));
            }
            Event::End(TagEnd::CodeBlock | TagEnd::Table) => is_in_block = false,
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => *into += &text,
            Event::End(TagEnd::Heading(_)) if into.ends_with(char::is_alphanumeric) => *into += ": ",
            Event::End(TagEnd::Item | TagEnd::Paragraph) if into.ends_with(ends_unpunctuated) => *into += " · ",
            Event::End(TagEnd::TableCell) => *into += " · ",
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Item | Tag::Paragraph | Tag::Heading { .. }) => {
                into.push(' ');
            }
            _ => {}
        }
    }
    let share = (bytes.saturating_sub(words.len()) / blocks.len().max(1)).saturating_sub(2);
    for (at, block) in blocks.iter().rev() {
        let shown =
            if share < MIN_BLOCK_BYTES { "…".into() } else { one_line(block.trim_end_matches(['·', ' ']), share) };
        words.insert_str(*at, &format!(" {shown} "));
    }
    let has_words = words.contains(char::is_alphanumeric);
    typed(if has_words { words.trim_end_matches(['·', ' ']) } else { markdown }, bytes)
}

/// Text that is not Markdown, such as a prompt, on one line and with all of its characters.
fn typed(text: &str, bytes: usize) -> String {
    let line = one_line(text, bytes);
    // A cut falls between words where it can.
    let start =
        line.strip_suffix('…').and_then(|start| start.rsplit_once(' ')).filter(|(start, _)| start.len() > bytes / 2);
    escaped(&start.map_or(line.clone(), |(start, _)| format!("{start}…")))
}

/// An underscore within a word has no meaning, and so is left as it is.
fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let is_within_word =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        let opens_link = || text[at + 1..].starts_with(['(', '[']);
        let is_markup = match character {
            '\\' | '`' | '*' | '<' => true,
            '_' => !is_within_word(),
            ']' => opens_link(),
            _ => false,
        };
        out.extend(is_markup.then_some('\\').into_iter().chain([character]));
    }
    out
}

fn code(text: &str) -> String {
    format!("`{}`", one_line(text, QUOTE_BYTES).replace('`', "'"))
}
