//! Finds the events that are nearest to a question in meaning.

use foldhash::HashMap;
use longhouse_core::Event;

use crate::embeddings::{self, Digest, Vector, embedded_events, may_be_embedded, pieces};
use crate::error::Result;
use crate::search::{Correction, Searcher};
use crate::store::SessionKey;
use crate::{Embedder, Filter, Timeline};

const PIECES_PER_SESSION: usize = 4;

/// A question, compared with the stored vectors of the sessions that pass a filter.
pub(super) struct Comparison<'a> {
    searcher: Searcher<'a>,
    embedder: &'a dyn Embedder,
    /// As it was typed and, if that differs, with its spelling corrected. A correction can be wrong, so either may match.
    wordings: Vec<Vector>,
    /// Newest first.
    pub(super) embedded: Vec<Compared>,
    /// The sessions that have not been embedded.
    pub(super) unembedded: Vec<SessionKey>,
}

/// How near one session is to the question.
pub(super) struct Compared {
    pub(super) session: SessionKey,
    /// How many pieces it has.
    pub(super) pieces: usize,
    /// Its nearest pieces and their similarities, nearest first.
    pub(super) nearest: Vec<(Digest, f64)>,
    /// The similarity of all its pieces' mean.
    pub(super) overall: f64,
}

/// A screened event, and its piece that is nearest to the question.
pub(super) struct Similar {
    pub(super) event: Event,
    pub(super) start: usize,
    pub(super) similarity: f64,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        searcher: Searcher<'a>,
        embedder: &'a dyn Embedder,
        question: &str,
        corrections: &[Correction],
        filter: &Filter,
    ) -> Result<Self> {
        let corrected =
            corrections.iter().fold(question.to_owned(), |text, word| text.replace(&word.typed, &word.nearest));
        let mut wordings = vec![Vector::of(question, embedder)?];
        if corrected != question {
            wordings.push(Vector::of(&corrected, embedder)?);
        }
        let mut comparison = Self { searcher, embedder, wordings, embedded: Vec::new(), unembedded: Vec::new() };

        let (catalog, version) = (&searcher.archive.catalog, embeddings::version(embedder.name()));
        let sessions: Vec<_> =
            catalog.candidates(filter, &catalog.listed_sessions()?)?.iter().map(|session| session.key).collect();
        let compared = catalog
            .read_vectors(&sessions, &version, |session, bytes| (session, comparison.compare(session, bytes)))?;
        let mut compared: HashMap<_, _> = compared.into_iter().collect();
        for session in sessions {
            match compared.remove(&session) {
                Some(compared) => comparison.embedded.push(compared),
                None => comparison.unembedded.push(session),
            }
        }
        Ok(comparison)
    }

    fn compare(&self, session: SessionKey, stored: &[u8]) -> Compared {
        let vectors: Vec<_> = embeddings::decode(stored).collect();
        let mut all: Vec<_> = vectors.iter().map(|(digest, vector)| (*digest, self.similarity(vector))).collect();
        all.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        Compared {
            session,
            pieces: all.len(),
            nearest: all.iter().copied().take(PIECES_PER_SESSION).collect(),
            overall: self.similarity(&Vector::mean(vectors.iter().map(|(_, vector)| vector))),
        }
    }

    fn similarity(&self, vector: &Vector) -> f64 {
        self.wordings.iter().map(|wording| wording.similarity(vector)).fold(0.0, f64::max)
    }

    /// The events of a timeline that hold one of its `nearest` pieces, nearest first.
    pub(super) fn events(&self, timeline: &Timeline<'_>, nearest: &[(Digest, f64)]) -> Result<Vec<Similar>> {
        let mut found = Vec::new();
        let mut wanted: HashMap<Digest, f64> = nearest.iter().copied().collect();
        let spoken = timeline.events(timeline.positions(|stub| may_be_embedded(stub.kind)))?;
        // Of events that say the same, a live one is taken.
        let (live, abandoned): (Vec<_>, Vec<_>) = embedded_events(&spoken).partition(|event| event.live);
        for event in live.into_iter().chain(abandoned) {
            let mut held: Vec<_> =
                pieces(&event.text).filter_map(|piece| Some((piece.start, wanted.remove(&piece.digest())?))).collect();
            if held.is_empty() {
                continue;
            }
            let Some(screened) = self.searcher.screened(event.clone()) else { continue };
            // A screen may remove more than the embedder had masked, and it moves the pieces.
            if screened.text != event.text {
                held = self.embed_again(&screened.text)?;
            }
            let best = held.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b));
            found.extend(best.map(|(start, similarity)| Similar { event: screened, start, similarity }));
        }
        found.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
        Ok(found)
    }

    /// The start and the similarity of each piece of a text.
    fn embed_again(&self, text: &str) -> Result<Vec<(usize, f64)>> {
        pieces(text).map(|piece| Ok((piece.start, self.similarity(&Vector::of(piece.text, self.embedder)?)))).collect()
    }
}
