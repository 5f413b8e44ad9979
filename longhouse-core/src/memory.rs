use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::ops::ControlFlow;

use crate::{
    Bookmark, Content, Event, Kept, KeptError, NativeId, Part, Provider, RecordSink, Run, SourceError, Summary, Usage,
};

/// One session, rendered whole.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transcript {
    /// What the evidence says of the session.
    pub summary: Summary,
    /// Its events, abandoned ones included.
    pub events: Vec<Event>,
}

/// Holds what sources offer, to render it with no archive. A part offered again replaces the first.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    sessions: BTreeMap<NativeId, BTreeMap<String, (Part, Vec<u8>)>>,
}

impl MemoryStore {
    /// Renders every session, in the order of their native ids.
    pub fn render(&self, provider: &Provider) -> Vec<Transcript> {
        self.sessions.keys().filter_map(|session| self.transcript(provider, session)).collect()
    }

    fn transcript(&self, provider: &Provider, session: &NativeId) -> Option<Transcript> {
        let mut facts = Vec::new();
        let mut spent = HashMap::<String, Usage>::new();
        for (part, bytes) in self.sessions.get(session)?.values() {
            let mut bookmark = Bookmark::default();
            for response in provider.decode(Run::new(part, 0, 0, bytes), &mut bookmark, |_| ControlFlow::Continue(())) {
                let held = spent.entry(response.id).or_default();
                if response.usage.output >= held.output {
                    *held = response.usage;
                }
            }
            facts.push((part.role, bookmark.facts().clone()));
        }
        if !facts.iter().any(|(_, facts)| facts.is_session) {
            return None;
        }
        let mut summary = Summary::merge(provider.id().clone(), session.clone(), &facts);
        summary.usage = (!spent.is_empty()).then(|| spent.into_values().sum());
        let events = provider.timeline(session, self).expect("memory can always be read");
        Some(Transcript { summary, events })
    }
}

impl RecordSink for MemoryStore {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        let mut bytes = Vec::new();
        content.read_from(0)?.read_to_end(&mut bytes)?;
        self.sessions.entry(part.session.clone()).or_default().insert(part.name.clone(), (part.clone(), bytes));
        Ok(())
    }
}

impl Kept for MemoryStore {
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        Ok(self.sessions.get(session).into_iter().flat_map(BTreeMap::values).map(|(part, _)| part.clone()).collect())
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(Run<'_>)) -> Result<(), KeptError> {
        if let Some((part, bytes)) = self.sessions.get(&part.session).and_then(|parts| parts.get(&part.name)) {
            each(Run::new(part, 0, 0, bytes));
        }
        Ok(())
    }
}
