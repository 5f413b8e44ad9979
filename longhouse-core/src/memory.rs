use std::collections::BTreeMap;
use std::io::Read;
use std::ops::ControlFlow;

use crate::{
    Bookmark, Content, Event, Facts, Kept, KeptError, NativeId, Part, Provider, RecordSink, Relation, Response, Role,
    Row, RowLog, Run, SourceError, Summary, Tie, resolve_ties,
};

/// One session, rendered whole.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transcript {
    /// What the evidence says of the session.
    pub summary: Summary,
    /// What the provider says that it cost, in dollars.
    pub billed_usd: Option<f64>,
    /// The responses that it made itself, each once.
    pub responses: Vec<Response>,
    /// Its events, abandoned ones included.
    pub events: Vec<Event>,
}

/// Holds what sources offer, to render it with no archive. A file offered again replaces the first.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    sessions: BTreeMap<NativeId, BTreeMap<String, (Part, Vec<u8>)>>,
}

impl MemoryStore {
    /// Renders every session, in the order of their native ids.
    pub fn render(&self, provider: &Provider) -> Vec<Transcript> {
        let readings: Vec<Reading> =
            self.sessions.keys().filter_map(|session| self.reading(provider, session)).collect();
        let spent = share_out(&readings);
        let ties = readings.iter().flat_map(|reading| reading.ties().map(|tie| (&reading.summary.native_id, tie)));
        let parents = resolve_ties(ties);

        let transcript = |(reading, spent): (&Reading, Vec<&Response>)| {
            let mut summary = reading.summary.clone();
            summary.usage = (!spent.is_empty()).then(|| spent.iter().map(|response| response.usage).sum());
            summary.usage_tier = spent.iter().map(|response| response.tier).min();
            if let Some(parent) = parents.get(&summary.native_id) {
                summary.adopt(parent);
            }
            if summary.cwd.is_none() && summary.relation == Some(Relation::Subagent) {
                let mut others = readings.iter().map(|other| &other.summary);
                let parent = others.find(|other| Some(&other.native_id) == summary.parent_native_id.as_ref());
                summary.cwd = parent.and_then(|parent| parent.cwd.clone());
            }
            let billed_usd = spent.iter().filter_map(|response| response.billed_usd).reduce(|sum, usd| sum + usd);
            let events = provider.timeline(&summary.native_id, self).expect("memory can always be read");
            Transcript { summary, billed_usd, responses: spent.into_iter().cloned().collect(), events }
        };
        readings.iter().zip(spent).map(transcript).collect()
    }

    fn reading(&self, provider: &Provider, session: &NativeId) -> Option<Reading> {
        let (mut facts, mut responses) = (Vec::new(), Vec::new());
        for (part, bytes) in self.sessions.get(session)?.values() {
            let mut bookmark = Bookmark::default();
            responses.extend(provider.decode(
                Run::new(part, 0, 0, bytes),
                &mut bookmark,
                |_| ControlFlow::Continue(()),
            ));
            facts.push((part.role, bookmark.facts().clone()));
        }
        let summary = Summary::merge(provider.id().clone(), session.clone(), &facts);
        facts.iter().any(|(_, facts)| facts.is_session).then_some(Reading { summary, facts, responses })
    }

    #[cfg(feature = "testing")]
    pub(crate) fn held(&self) -> impl Iterator<Item = &(Part, Vec<u8>)> {
        self.sessions.values().flat_map(BTreeMap::values)
    }

    fn bytes_of(&mut self, part: &Part) -> &mut Vec<u8> {
        let parts = self.sessions.entry(part.session.clone()).or_default();
        let held = parts.entry(part.name.clone()).or_insert_with(|| (part.clone(), Vec::new()));
        held.0 = part.clone();
        &mut held.1
    }
}

/// What one session's own parts say.
struct Reading {
    summary: Summary,
    facts: Vec<(Role, Facts)>,
    responses: Vec<Response>,
}

impl Reading {
    fn ties(&self) -> impl Iterator<Item = &Tie> {
        self.facts.iter().flat_map(|(_, facts)| &facts.ties)
    }

    fn seniority(&self) -> impl Ord {
        let opened_at = self.facts.iter().filter_map(|(_, facts)| facts.opened_at).min();
        (opened_at.or(self.summary.started_at), self.summary.last_activity_at, &self.summary.native_id)
    }
}

/// The responses that each session made. One that several hold goes to the first opened of those that hold it first-hand.
fn share_out(readings: &[Reading]) -> Vec<Vec<&Response>> {
    let mut order: Vec<usize> = (0..readings.len()).collect();
    order.sort_by_cached_key(|&index| readings[index].seniority());
    let mut makers = BTreeMap::<&str, (usize, &Response)>::new();
    for index in order {
        for response in &readings[index].responses {
            let (maker, held) = makers.entry(&response.id).or_insert((index, response));
            if (held.relayed && !response.relayed) || (*maker == index && response.outranks(held)) {
                (*maker, *held) = (index, response);
            }
        }
    }
    let mut spent = vec![Vec::new(); readings.len()];
    makers.into_values().for_each(|(maker, response)| spent[maker].push(response));
    spent
}

impl RecordSink for MemoryStore {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        let mut bytes = Vec::new();
        content.read_from(0)?.read_to_end(&mut bytes)?;
        *self.bytes_of(part) = bytes;
        Ok(())
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        let bytes = self.bytes_of(part);
        let mut log = RowLog::default();
        log.replay(bytes);
        bytes.extend(log.changes(rows));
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
