//! What each turn spent.
//!
//! A turn's total includes the subagents that it started and that ended within it, and those are sessions
//! with totals of their own. So the line that ends such a turn is kept once more, in a row beside the lines
//! that end the subagents' turns, and the difference is what counts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_core::{
    Checkpoint, Content, Framing, MAX_RECORD_BYTES, Part, Record, RecordSink, Row, SourceError, Tier, Unreadable, Usage,
};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::source::UPDATES;
use super::wire::{Counts, Extension, Notification};
use crate::common::files;

pub(super) const SHARED_TURNS: &str = "shared-turns";
const TURN_END: &str = "\"turn_completed\"";
const TICKS_PER_USD: f64 = 1e10;

/// The line that ends a turn, and those that end its subagents' turns.
#[derive(Serialize, Deserialize)]
struct SharedTurn {
    turn: String,
    subagents: Vec<String>,
}

/// A subagent that the current turn has started.
struct Subagent {
    id: String,
    began: Option<Timestamp>,
    has_ended: bool,
}

/// The counts of each model. Those of a turn that names no model are under `None`.
fn by_model(end: Extension) -> BTreeMap<Option<String>, Counts> {
    match end.usage {
        None => BTreeMap::new(),
        Some(usage) if usage.model_usage.is_empty() => [(None, usage.total)].into(),
        Some(usage) => usage.model_usage.into_iter().map(|(model, counts)| (Some(model), counts)).collect(),
    }
}

/// Reports the turn that `end` ends, less what `subagents` spent.
pub(super) fn report(
    part: &Part,
    end: &Notification<'_>,
    subagents: Vec<Extension>,
    tier: Tier,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let update = end.extension()?;
    // A client may choose a prompt's id, and use it again.
    let turn = format!("{}/{}/{}", part.session, update.prompt_id, end.at().map_or(0, |at| at.as_millisecond()));
    let theirs: Vec<_> = subagents.into_iter().flat_map(by_model).collect();
    let own_model = out.facts().model.clone();
    for (model, total) in by_model(update) {
        let own = |count: fn(&Counts) -> Option<u64>| {
            let others = theirs.iter().filter(|(theirs, _)| *theirs == model).filter_map(|(_, counts)| count(counts));
            Some(others.fold(count(&total)?, u64::saturating_sub))
        };
        let cache_read = own(|counts| counts.cached_read_tokens.0).unwrap_or(0);
        let cache_write = own(|counts| counts.cache_creation_tokens.0).unwrap_or(0);
        let input = own(|counts| counts.input_tokens.0).unwrap_or(0).saturating_sub(cache_read);
        let output = own(|counts| counts.output_tokens.0).unwrap_or(0);
        let usage = Usage::new(input.saturating_sub(cache_write), output, cache_read).with_cache_writes(cache_write, 0);
        if usage.total() == 0 && theirs.is_empty() {
            continue;
        }
        let id = format!("{turn}/{}", model.as_deref().unwrap_or_default());
        let response = out.response(id, model.as_deref().or(own_model.as_deref()), usage);
        response.tier = tier;
        response.billed_usd = own(|counts| counts.cost_usd_ticks.0).map(|ticks| ticks as f64 / TICKS_PER_USD);
    }
    // The last model in the list may be a subagent's.
    if own_model.is_some() || !theirs.is_empty() {
        out.facts().model = own_model;
    }
    Ok(())
}

pub(super) fn decode_shared_turn(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let SharedTurn { turn, subagents } = record.json()?;
    let update_of = |line: &String| Ok(Notification::parse(line.as_bytes())?.extension()?);
    let subagents = subagents.iter().map(update_of).collect::<Result<_, Unreadable>>()?;
    let end = Notification::parse(turn.as_bytes())?;
    out.happened_at(end.at());
    report(record.part, &end, subagents, Tier::TurnEnded, out)
}

/// Offers a row for each turn of the transcript at `path` that shares its total with subagents.
///
/// That takes a pass over the file, so it is done only if a turn has ended since the checkpoint, which is the
/// length of the whole lines that were seen.
pub(super) fn offer_shared_turns(
    path: &Utf8Path,
    from: Option<&Checkpoint>,
    transcript: &Part,
    sessions: &Utf8Path,
    sink: &mut dyn RecordSink,
) -> Result<Checkpoint, SourceError> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let seen = from.and_then(|from| from.0[..].try_into().ok()).map(u64::from_le_bytes);
    // A file that has not grown was rewritten.
    let mut seen = seen.filter(|seen| *seen < length).unwrap_or(0);
    let mut has_turn_end = false;
    let mut lines = BufReader::new(file.read_from(seen)?);
    let mut line = Vec::new();
    while lines.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        has_turn_end |= memmem::find(&line, TURN_END.as_bytes()).is_some();
        if line.ends_with(b"\n") {
            seen += line.len() as u64;
        }
        line.clear();
    }
    if has_turn_end {
        offer_rows(path, transcript, sessions, sink)?;
    }
    Ok(Checkpoint(seen.to_le_bytes().into()))
}

fn offer_rows(
    path: &Utf8Path,
    transcript: &Part,
    sessions: &Utf8Path,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    let mut subagents = Vec::new();
    let mut rows = Vec::new();
    for line in lines_with(path, &["\"subagent_spawned\"", "\"subagent_finished\"", TURN_END])? {
        let Ok(notification) = Notification::parse(line.as_bytes()) else { continue };
        let Ok(update) = notification.extension() else { continue };
        let at = notification.at();
        match &*update.kind {
            _ if notification.is_inherited_by(&transcript.session) => {}
            "subagent_spawned" => subagents.push(Subagent { id: update.child_session_id, began: at, has_ended: false }),
            "subagent_finished" => {
                let ended = subagents.iter_mut().filter(|subagent| subagent.id == update.child_session_id);
                ended.for_each(|subagent| subagent.has_ended = true);
            }
            "turn_completed" if !subagents.is_empty() => {
                let ends_of =
                    |child: &Subagent| turn_ends(&transcript_of(&child.id, path, sessions)?, &(child.began..=at));
                if let Some(subagents) = included(std::mem::take(&mut subagents), &update, ends_of) {
                    let key = format!("{}/{}", update.prompt_id, at.unwrap_or_default());
                    rows.push(Row::new(key, &SharedTurn { turn: line.clone(), subagents }));
                }
            }
            _ => {}
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    let part = Part::sidecar(transcript.session.clone(), SHARED_TURNS).framed(Framing::Rows);
    sink.rows(&part.at(transcript.path.with_file_name(SHARED_TURNS)), &rows)
}

/// A subagent lies beside its parent, unless it was given a folder of its own.
fn transcript_of(child: &str, parent: &Utf8Path, sessions: &Utf8Path) -> Option<Utf8PathBuf> {
    if Utf8Path::new(child).file_name() != Some(child) {
        return None;
    }
    let others = sessions.read_dir_utf8().ok()?.flatten().map(|folder| folder.into_path());
    let folders = parent.ancestors().nth(2).map(Utf8Path::to_owned).into_iter().chain(others);
    folders.map(|folder| folder.join(child).join(UPDATES)).find(|path| path.is_file())
}

/// The lines of those subagents whose tokens the turn's total includes.
///
/// One that ends at the last moment may be included before its end is logged, so the count of requests decides.
/// `None` if one that has ended has no line, since a row without it would replace a better one.
fn included(
    mut subagents: Vec<Subagent>,
    turn: &Extension,
    ends_of: impl Fn(&Subagent) -> Option<Vec<(String, u64)>>,
) -> Option<Vec<String>> {
    let usage = turn.usage.as_ref()?;
    let mut others_requests =
        usage.total.model_calls.0.zip(usage.num_turns.0).map(|(all, own)| all.saturating_sub(own));
    subagents.sort_by_key(|subagent| !subagent.has_ended);
    let mut lines = Vec::new();
    for subagent in subagents {
        let ends = ends_of(&subagent).unwrap_or_default();
        if ends.is_empty() && subagent.has_ended {
            return None;
        }
        let requests = ends.iter().map(|(_, requests)| *requests).fold(0, u64::saturating_add);
        if others_requests.map_or(subagent.has_ended, |left| requests <= left) {
            others_requests = others_requests.map(|left| left - requests);
            lines.extend(ends.into_iter().map(|(line, _)| line));
        }
    }
    Some(lines)
}

/// The lines of a transcript that end a turn within `span`, each with that turn's count of requests.
fn turn_ends(path: &Utf8Path, span: &RangeInclusive<Option<Timestamp>>) -> Option<Vec<(String, u64)>> {
    let with_requests = |line: String| {
        let end = Notification::parse(line.as_bytes()).ok().filter(|end| span.contains(&end.at()))?;
        let update = end.extension().ok().filter(|update| update.kind == "turn_completed")?;
        Some((line, update.usage.map_or(0, |usage| usage.total.model_calls.or_zero())))
    };
    Some(lines_with(path, &[TURN_END]).ok()?.into_iter().filter_map(with_requests).collect())
}

fn lines_with(path: &Utf8Path, needles: &[&str]) -> io::Result<Vec<String>> {
    let mut found = Vec::new();
    for line in files::lines(File::open(path)?) {
        let line = line?;
        if needles.iter().any(|needle| memmem::find(&line, needle.as_bytes()).is_some()) {
            found.push(String::from_utf8_lossy(&line).into_owned());
        }
    }
    Ok(found)
}
