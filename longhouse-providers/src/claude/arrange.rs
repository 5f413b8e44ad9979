//! Puts a session together from its transcript, its persisted outputs and the prompt index.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Event, EventKind, Evidence, KeptError, NativeId, Part};

use super::layout::{self, Kind, TOOL_RESULTS};
use super::link::Entry;
use super::{Claude, copies, edits, subagents, thread};

pub(super) fn session(evidence: &Evidence<'_, Claude>) -> Result<Vec<Event>, KeptError> {
    let parts = evidence.parts(evidence.session())?;
    let of_kind = |kind| parts.iter().filter(move |part| Kind::of(part) == kind);

    let mut entries = thread(evidence, evidence.session())?;
    subagents::drop_relayed(evidence, &mut entries)?;
    let mut events: Vec<_> = entries.into_iter().flat_map(|entry| entry.events).collect();
    edits::add_missing_diffs(&mut events);
    let task = events.iter().find(|event| event.kind == EventKind::Prompt).map(|prompt| prompt.text.as_str());
    if subagents::is_abandoned(evidence, task)? {
        for event in events.iter_mut() {
            event.live = false;
        }
    }
    if events.iter().all(|event| event.kind == EventKind::Gap) {
        for part in of_kind(Kind::History) {
            events.extend(events_of(evidence, part)?);
        }
    }

    let mut outputs = PersistedOutputs { evidence, folders: HashMap::new() };
    for event in &mut events {
        outputs.replace_preview(event)?;
    }
    // An output that no preview points to is a subagent's, or its record was lost. Search still finds it,
    // so it goes last, as abandoned.
    let shown: HashSet<_> = events.iter().map(|event| event.locator).collect();
    for part in of_kind(Kind::PersistedOutput).filter(|part| !evidence.is_outside_window(part)) {
        for mut output in events_of(evidence, part)?.into_iter().filter(|event| !shown.contains(&event.locator)) {
            output.live = false;
            events.push(output);
        }
    }
    Ok(events)
}

/// The entries of any session's transcript, each record once, with the abandoned ones marked.
pub(super) fn thread(evidence: &Evidence<'_, Claude>, session: &NativeId) -> Result<Vec<Entry>, KeptError> {
    let parts = evidence.parts(session)?;
    let transcripts = parts.iter().filter(|part| Kind::of(part) == Kind::Transcript);
    let entries = transcripts.map(|part| evidence.entries(part)).collect::<Result<_, _>>()?;
    Ok(thread::mark(copies::merge(entries), layout::root_of(session).is_some()))
}

fn events_of(evidence: &Evidence<'_, Claude>, part: &Part) -> Result<Vec<Event>, KeptError> {
    Ok(evidence.entries(part)?.into_iter().flat_map(|entry| entry.events).collect())
}

/// Looks persisted outputs up among the kept parts. The path in a preview is never opened.
struct PersistedOutputs<'a> {
    evidence: &'a Evidence<'a, Claude>,
    /// The parts of each session that has been looked in, by name.
    folders: HashMap<String, HashMap<String, Part>>,
}

impl PersistedOutputs<'_> {
    /// Replaces a preview with the whole output, if that is kept.
    fn replace_preview(&mut self, event: &mut Event) -> Result<(), KeptError> {
        let Some((folder, name)) = saved_to(event) else {
            return Ok(());
        };
        // A subagent's outputs are saved in its root session's folder. A fork's previews point into its parent's.
        let session = self.evidence.session();
        let root = layout::root_of(session).unwrap_or(session.as_str());
        let mut full = self.output(root, &name)?;
        if full.is_none() {
            full = self.output(folder, &name)?;
        }
        if let Some(full) = full {
            event.text = full.text;
            event.relocate(full.locator);
        }
        Ok(())
    }

    fn output(&mut self, session: &str, name: &str) -> Result<Option<Event>, KeptError> {
        if !self.folders.contains_key(session) {
            let parts = self.evidence.parts(&NativeId::new(session))?;
            self.folders.insert(session.into(), parts.into_iter().map(|part| (part.name.clone(), part)).collect());
        }
        let Some(part) = self.folders[session].get(name) else {
            return Ok(None);
        };
        Ok(events_of(self.evidence, part)?.into_iter().rfind(|event| event.kind == EventKind::ToolResult))
    }
}

/// The session folder and the part name that a preview points to.
fn saved_to(event: &Event) -> Option<(&str, String)> {
    let preview = event.text.strip_prefix("<persisted-output>").filter(|_| event.kind == EventKind::ToolResult)?;
    let path = preview.split_once("Full output saved to: ")?.1.lines().next()?.trim_end();
    let mut upwards = path.rsplit(['/', '\\']);
    let file = upwards.next()?;
    Some((upwards.nth(1).unwrap_or_default(), format!("{TOOL_RESULTS}/{file}")))
}
