//! The tool `blame`. The server beside the agent asks git, and whoever has the archive answers for what git said.

use longhouse_archive::{Archive, Attribution, Change, Filter, Origin};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reply::{self, listing};
use super::scope::ResolvedScope;
use crate::{Attribute, Error, Mask, Result};

pub(super) const NAME: &str = "blame";

/// The tool's arguments once git has been asked.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FromGit {
    pub(super) request: Attribute,
    /// The first and the last line that are wanted. `None` asks about a commit.
    pub(super) lines: Option<[usize; 2]>,
    pub(super) note: Option<String>,
}

pub(super) fn call(archive: &Archive, mask: &Mask, reach: &ResolvedScope, arguments: Value) -> Result<Value> {
    let FromGit { request, lines, note } = serde_json::from_value(arguments).map_err(|_| {
        Error::invalid("bad call: `blame` needs the repository, so it is called through `longhouse mcp`")
    })?;
    let mut filter = Filter::default();
    filter.scope.clone_from(&reach.project);
    let attributions = request.answer(archive, &filter)?;
    let mut data = match lines {
        Some([first, last]) => of_lines(request.changes.iter().zip(&attributions), first, last, mask),
        None => {
            let sessions = attributions.iter().flat_map(|attribution| &attribution.sessions).map(|found| {
                let mut entry = entry(&found.origin, mask);
                entry["committed"] = found.committed.into();
                entry["edited_lines"] = found.edited_lines.into();
                entry
            });
            listing("sessions", sessions.collect())
        }
    };
    if let Some(note) = note {
        data["warning"] = reply::field(&note, mask).into();
    }
    Ok(data)
}

fn of_lines<'a>(
    changes: impl Iterator<Item = (&'a Change, &'a Attribution)>,
    first: usize,
    last: usize,
    mask: &Mask,
) -> Value {
    let mut edits = Vec::new();
    let mut known = 0;
    for (change, attribution) in changes {
        for edit in &attribution.edits {
            let lines: Vec<usize> = edit.lines.iter().copied().filter(|line| (first..=last).contains(line)).collect();
            let Some(&start) = lines.first() else { continue };
            let mut entry = entry(&edit.origin, mask);
            entry["lines"] = ranges(&lines).into();
            entry["commit"] = change.commit.as_ref().map(|commit| format!("{:.12}", commit.hash)).into();
            known += lines.len();
            edits.push((start, entry));
        }
    }
    edits.sort_by_key(|(start, _)| *start);
    let mut data = listing("edits", edits.into_iter().map(|(_, entry)| entry).collect());
    data["unknown_lines"] = last.saturating_add(1).saturating_sub(first).saturating_sub(known).into();
    data
}

fn entry(origin: &Origin, mask: &Mask) -> Value {
    let mut session = reply::session(&origin.session, mask);
    let mut entry = json!({
        "session": { "id": session["id"].take(), "provider": session["provider"].take(), "title": session["title"].take() },
        "evidence": origin.evidence,
        "locator": origin.locator,
        "at": origin.at,
        "prompt": origin.prompt.as_ref().map(|prompt| reply::field(&prompt.text, mask)),
    });
    if let Some(earlier) = origin.prompt.as_ref().and_then(|prompt| prompt.follows.as_deref()) {
        entry["earlier_prompt"] = reply::field(earlier, mask).into();
    }
    entry
}

/// Ascending numbers as in `3-7,12`.
fn ranges(lines: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    lines.chunk_by(|a, b| a.saturating_add(1) == *b).map(range).collect::<Vec<_>>().join(",")
}
