use std::collections::BTreeMap;
use std::io::Read;
use std::ops::ControlFlow;

use crate::{
    Bookmark, ByteRun, Content, Event, Facts, Kept, KeptError, NativeId, Part, Provider, RecordSink, Relation,
    Response, Role, Row, RowLog, SourceError, Summary, Tie, resolve_ties,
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
        let decoded_sessions: Vec<DecodedSession> =
            self.sessions.keys().filter_map(|session| self.decode(provider, session)).collect();
        let spent = assign_responses(&decoded_sessions);
        let ties =
            decoded_sessions.iter().flat_map(|decoded| decoded.ties().map(|tie| (&decoded.summary.native_id, tie)));
        let parents = resolve_ties(ties);

        let transcript = |(decoded, spent): (&DecodedSession, Vec<&Response>)| {
            let mut summary = decoded.summary.clone();
            summary.usage = (!spent.is_empty()).then(|| spent.iter().map(|response| response.usage).sum());
            summary.usage_tier = spent.iter().map(|response| response.tier).min();
            if let Some(parent) = parents.get(&summary.native_id) {
                summary.adopt(parent);
            }
            if summary.cwd.is_none() && summary.relation == Some(Relation::Subagent) {
                let mut others = decoded_sessions.iter().map(|other| &other.summary);
                let parent = others.find(|other| Some(&other.native_id) == summary.parent_native_id.as_ref());
                summary.cwd = parent.and_then(|parent| parent.cwd.clone());
            }
            let billed_usd = spent.iter().filter_map(|response| response.billed_usd).reduce(|sum, usd| sum + usd);
            let events = provider.timeline(&summary.native_id, self).expect("memory can always be read");
            Transcript { summary, billed_usd, responses: spent.into_iter().cloned().collect(), events }
        };
        decoded_sessions.iter().zip(spent).map(transcript).collect()
    }

    fn decode(&self, provider: &Provider, session: &NativeId) -> Option<DecodedSession> {
        let mut facts = Vec::new();
        let mut responses = Vec::new();
        for (part, bytes) in self.sessions.get(session)?.values() {
            let mut bookmark = Bookmark::default();
            responses
                .extend(provider.decode(ByteRun::new(part, 0, 0, bytes), &mut bookmark, |_| ControlFlow::Continue(())));
            facts.push((part.role, bookmark.facts().clone()));
        }
        let summary = Summary::merge(provider.id().clone(), session.clone(), &facts);
        facts.iter().any(|(_, facts)| facts.is_session).then_some(DecodedSession { summary, facts, responses })
    }

    #[cfg(feature = "testing")]
    pub(crate) fn held(&self) -> impl Iterator<Item = &(Part, Vec<u8>)> {
        self.sessions.values().flat_map(BTreeMap::values)
    }

    fn bytes_of(&mut self, part: &Part) -> &mut Vec<u8> {
        let parts = self.sessions.entry(part.session.clone()).or_default();
        let (stored, bytes) = parts.entry(part.name.clone()).or_insert_with(|| (part.clone(), Vec::new()));
        stored.clone_from(part);
        bytes
    }
}

/// What one session's own parts say.
struct DecodedSession {
    summary: Summary,
    facts: Vec<(Role, Facts)>,
    responses: Vec<Response>,
}

impl DecodedSession {
    fn ties(&self) -> impl Iterator<Item = &Tie> {
        self.facts.iter().flat_map(|(_, facts)| &facts.ties)
    }

    /// Sorts first the session that was opened first.
    fn opening_order(&self) -> impl Ord {
        let opened_at = self.facts.iter().filter_map(|(_, facts)| facts.opened_at).min();
        (opened_at.or(self.summary.started_at), self.summary.last_activity_at, &self.summary.native_id)
    }
}

/// The responses that each session made. One that several hold goes to the first opened of those that hold it first-hand.
fn assign_responses(decoded_sessions: &[DecodedSession]) -> Vec<Vec<&Response>> {
    let mut order: Vec<usize> = (0..decoded_sessions.len()).collect();
    order.sort_by_cached_key(|&index| decoded_sessions[index].opening_order());
    let mut makers = BTreeMap::<&str, (usize, &Response)>::new();
    for index in order {
        for response in &decoded_sessions[index].responses {
            let (maker, held) = makers.entry(&response.id).or_insert((index, response));
            if (held.relayed && !response.relayed) || (*maker == index && response.outranks(held)) {
                *maker = index;
                *held = response;
            }
        }
    }
    let mut spent = vec![Vec::new(); decoded_sessions.len()];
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

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        if let Some((part, bytes)) = self.sessions.get(&part.session).and_then(|parts| parts.get(&part.name)) {
            each(ByteRun::new(part, 0, 0, bytes));
        }
        Ok(())
    }
}
