//! Finds the place of each session's folder, looking at a folder once in an import's batch.

use std::collections::HashMap;

use camino::Utf8Path;
use longhouse_core::MachineId;

use crate::error::Result;
use crate::project::{Moves, Place};
use crate::store::{Catalog, SeenFolder};

pub(super) struct Places<'a> {
    catalog: &'a Catalog,
    local: Option<MachineId>,
    moves: Moves,
    /// By recorded folder and branch.
    observed: HashMap<(String, Option<String>), Place>,
}

impl<'a> Places<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Result<Self> {
        Ok(Self { catalog, local: catalog.local_machine()?, moves: catalog.moves()?, observed: HashMap::new() })
    }

    /// The place of the folder that a session on `machine` recorded.
    pub(super) fn of(&mut self, machine: &MachineId, cwd: &str, branch: Option<&str>) -> Result<Place> {
        if self.local.as_ref() != Some(machine) {
            let seen = self.catalog.seen_folder(machine, cwd)?;
            return Ok(seen.place.unwrap_or_else(|| Place::infer(cwd.into()).known_as(seen.name.as_deref())));
        }
        let key = (cwd.to_owned(), branch.map(str::to_owned));
        if let Some(place) = self.observed.get(&key) {
            return Ok(place.clone());
        }
        let place = self.observe(machine, cwd.into(), branch)?;
        self.observed.insert(key, place.clone());
        Ok(place)
    }

    /// A repository that was seen in a folder stays its repository, even if the folder is deleted or used again.
    fn observe(&self, machine: &MachineId, cwd: &Utf8Path, branch: Option<&str>) -> Result<Place> {
        let folder = self.moves.current(cwd);
        let now = Place::observe(&folder, branch);
        if folder != cwd {
            return Ok(now);
        }
        let seen = self.catalog.seen_folder(machine, cwd.as_str())?;
        match seen.place {
            Some(before) if before == now || !now.is_observed || before.root() != now.root() => Ok(before),
            _ if now.is_observed => {
                let seen = SeenFolder { place: Some(now.clone()), name: None };
                self.catalog.set_seen_folder(machine, cwd.as_str(), &seen)?;
                Ok(now)
            }
            // A name that is merely the folder's own says only that no repository was seen.
            _ => Ok(now.known_as(seen.name.as_deref().filter(|name| Some(*name) != cwd.file_name()))),
        }
    }
}
