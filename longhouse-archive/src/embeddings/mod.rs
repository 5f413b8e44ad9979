//! Vectors that stand for the meaning of what people and models said. The model is the caller's.
//!
//! A vector is filed under the digest of its text, and not under a place. So a session that has grown or was rendered
//! again costs only its new texts, and a vector whose text has gone can never be shown.

mod pieces;
mod vectors;

use std::borrow::Cow;
use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::pieces::{Digest, embedded_events, may_be_embedded, pieces};
pub(crate) use self::vectors::{Vector, decode};
use crate::error::{Error, Result};
use crate::store::Outdated;
use crate::{Archive, Progress};

/// It changes with the way that pieces are cut or vectors are stored.
const FORMAT: u32 = 2;

/// A sentence-embedding model.
pub trait Embedder {
    /// Names the model. Vectors that were made under another name are made again.
    fn name(&self) -> &str;

    /// The vector of a text of up to 150 words. Texts of like meaning get vectors that point the same way.
    fn embed(&self, text: &str) -> Result<Vec<f32>, Box<dyn std::error::Error + Send + Sync>>;

    /// An event's text as the model is to get it. Every reader is ranked by the same vectors, so this should mask what
    /// any [`Screen`](crate::Screen) does. The [`name`](Self::name) must change when this does.
    fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        Cow::Borrowed(text)
    }
}

/// What [`Archive::embed`] did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EmbedReport {
    /// The model's name.
    pub model: String,
    /// How many sessions were new or had changed.
    pub sessions: usize,
    /// How many pieces of their text went through the model.
    pub pieces: usize,
    /// The size of all the archive's vectors.
    pub bytes: u64,
}

impl Archive {
    /// Whether [`embed`](Self::embed) has anything to do for the model of this name.
    pub fn needs_embedding(&self, model: &str) -> Result<bool> {
        for outdated in self.catalog.outdated_embeddings(&version(model))? {
            if self.registry.get(&self.catalog.session_ref(outdated.session)?.provider).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Embeds what is new, newest sessions first, for a searcher [with the embedder](crate::Searcher::with_embedder).
    ///
    /// No lock is held while the model runs. Each session is stored when it is done, and `progress` can stop the rest.
    pub fn embed(
        &self,
        embedder: &dyn Embedder,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<EmbedReport> {
        let mut report = EmbedReport { model: embedder.name().to_owned(), ..EmbedReport::default() };
        let outdated = self.catalog.outdated_embeddings(&version(embedder.name()))?;
        let mut done = Progress { done: 0, total: outdated.iter().map(|session| session.bytes).sum() };
        for session in &outdated {
            if progress(done).is_break() {
                break;
            }
            if let Some(pieces) = self.embed_session(session, embedder)? {
                report.sessions += 1;
                report.pieces += pieces;
            }
            done.done += session.bytes;
        }
        Ok(EmbedReport { bytes: self.catalog.vector_bytes()?, ..report })
    }

    /// How many pieces were new, or `None` if the session cannot be rendered.
    fn embed_session(&self, outdated: &Outdated, embedder: &dyn Embedder) -> Result<Option<usize>> {
        let (catalog, version) = (&self.catalog, version(embedder.name()));
        let Some(texts) = catalog.snapshot(|| self.texts_to_embed(outdated, embedder))? else { return Ok(None) };
        let stored =
            catalog.read_vectors(&[outdated.session], &version, |_, bytes| decode(bytes).collect::<Vec<_>>())?;
        let mut known: HashMap<Digest, Vector> = stored.into_iter().flatten().collect();

        let (mut encoded, mut new) = (Vec::new(), 0);
        for (digest, text) in texts {
            let vector = match known.remove(&digest) {
                Some(vector) => vector,
                None => {
                    new += 1;
                    Vector::of(&text, embedder)?
                }
            };
            vector.encode(digest, &mut encoded);
        }
        let _lock = catalog.lock()?;
        catalog.write(|| catalog.put_vectors(outdated, &version, &encoded))?;
        Ok(Some(new))
    }

    /// The text of each distinct piece. The timeline, which can be large, is not kept while the model runs.
    fn texts_to_embed(&self, outdated: &Outdated, embedder: &dyn Embedder) -> Result<Option<Vec<(Digest, String)>>> {
        if !self.catalog.is_listed(outdated.session)? {
            return Ok(None);
        }
        let timeline = match self.arranger(self.catalog.session_ref(outdated.session)?).and_then(|it| it.events()) {
            Err(Error::NoRenderer(_)) => return Ok(None),
            // `verify` tells of damage. It must not keep the other sessions from being embedded.
            Err(Error::Damaged(_)) => Vec::new(),
            timeline => timeline?,
        };
        let (mut seen, mut texts) = (HashSet::default(), Vec::new());
        for event in embedded_events(&timeline) {
            // A masked piece is filed under the digest of the written one, so that recall need not mask to find it.
            let masked = embedder.masked(&event.text);
            for (written, masked) in pieces(&event.text).zip(pieces(&masked)) {
                if seen.insert(written.digest()) {
                    texts.push((written.digest(), masked.text.to_owned()));
                }
            }
        }
        Ok(Some(texts))
    }
}

pub(crate) fn version(model: &str) -> String {
    format!("{FORMAT} {model}")
}
