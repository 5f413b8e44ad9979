//! The evidence that an arrangement was made from, and how that has changed since.

use std::collections::{BTreeMap, BTreeSet};

use longhouse_core::{Framing, NativeId, Role};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::{Catalog, ScopeKey, Stream, StreamKey};

/// All that a renderer looked at. Kept bytes never change, so a length says which of a stream's it had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Basis {
    /// The streams of each session whose parts it asked for.
    pub(super) listed: BTreeMap<NativeId, Vec<StreamKey>>,
    /// The length of each stream that it read.
    pub(super) read: BTreeMap<StreamKey, u64>,
}

/// What has been added to the evidence of a basis.
#[derive(Default)]
pub(super) struct Growth {
    /// The current generation of each part that was read, with the length that it had.
    pub(super) read: Vec<(Stream, u64)>,
    /// Those of them that have grown.
    pub(super) grown: Vec<(Stream, u64)>,
    /// The current generation of each part that is new. None is a transcript.
    pub(super) added: Vec<Stream>,
}

impl Growth {
    pub(super) fn is_empty(&self) -> bool {
        self.grown.is_empty() && self.added.is_empty()
    }
}

impl Basis {
    pub(super) fn bytes(&self) -> u64 {
        self.read.values().sum()
    }

    /// Adds what a later arrangement of a window looked at.
    pub(super) fn merge(&mut self, later: Self) {
        self.listed.extend(later.listed);
        self.read.extend(later.read);
    }

    /// Adds the streams of a relative whose stored arrangement was used in place of its evidence.
    pub(super) fn merge_relative(&mut self, relative: &NativeId, mut its_basis: Self) {
        its_basis.listed.retain(|session, _| session == relative);
        let own: BTreeSet<StreamKey> = its_basis.listed.values().flatten().copied().collect();
        its_basis.read.retain(|stream, _| own.contains(stream));
        self.merge(its_basis);
    }

    /// `None` if more has happened than that lines were appended and sidecars added.
    pub(super) fn growth(&self, catalog: &Catalog, scope: ScopeKey) -> Result<Option<Growth>> {
        let mut growth = Growth::default();
        for (session, before) in &self.listed {
            let streams = catalog.streams(scope, session)?;
            let places: BTreeMap<StreamKey, usize> = before.iter().copied().zip(0..).collect();
            let was_listed = |stream: &Stream| places.contains_key(&stream.key);
            if streams.iter().filter(|stream| was_listed(stream)).count() < before.len() {
                return Ok(None);
            }
            for generations in streams.chunk_by(|a, b| a.generation.part.name == b.generation.part.name) {
                let Some(current) = generations.last() else { continue };
                if generations.iter().any(|stream| self.read.contains_key(&stream.key)) {
                    let is_in_order = generations.is_sorted_by_key(|stream| places.get(&stream.key));
                    if !is_in_order || !self.note_growth(catalog, generations, &mut growth)? {
                        return Ok(None);
                    }
                } else if !generations.iter().any(was_listed) {
                    if current.generation.part.role == Role::Transcript {
                        return Ok(None);
                    }
                    growth.added.push(current.clone());
                }
            }
        }
        Ok(Some(growth))
    }

    /// Returns whether the part is as it was read, but for lines at the end of its current generation.
    fn note_growth(&self, catalog: &Catalog, generations: &[Stream], growth: &mut Growth) -> Result<bool> {
        for (stream, later) in generations.iter().zip((0..generations.len()).rev()) {
            let Some(&before) = self.read.get(&stream.key) else { return Ok(false) };
            let now = catalog.stream_length(stream.key)?;
            let may_grow = later == 0 && stream.generation.part.framing == Framing::Lines;
            if now < before || now > before && !may_grow {
                return Ok(false);
            }
            if now > before {
                growth.grown.push((stream.clone(), before));
            }
            if later == 0 {
                growth.read.push((stream.clone(), before));
            }
        }
        Ok(true)
    }
}
