//! What the providers' own evidence shows to be running.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use longhouse_control::{Driver, Sighting};
use longhouse_core::{Environment, ProviderId, SessionId};

use super::{Service, blocking};

/// One driver's evidence. A live wall asks twice a second, and some drivers must run their CLI to answer.
pub(super) struct Witness {
    driver: &'static dyn Driver,
    held: Mutex<Option<(Instant, Vec<Sighting>)>>,
}

impl Witness {
    pub(super) fn new(driver: &'static dyn Driver) -> Self {
        Self { driver, held: Mutex::default() }
    }

    fn ask(&self, environment: &Environment) -> Vec<Sighting> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.take_if(|(at, _)| at.elapsed() >= self.driver.sightings_last());
        let afresh = || {
            let sightings = self.driver.sightings(environment);
            (Instant::now(), sightings)
        };
        held.get_or_insert_with(afresh).1.clone()
    }
}

impl Service {
    /// All are asked at once. A resume is admitted on evidence of its own, which is always fresh.
    pub(super) async fn sightings(&self, only: Option<&ProviderId>) -> BTreeMap<SessionId, Sighting> {
        let providers = self.witnesses.iter().map(|witness| witness.driver.provider()).enumerate();
        let ask = |(index, provider): (usize, _)| {
            let service = self.clone();
            (provider, blocking(move || service.witnesses[index].ask(service.machine.environment())))
        };
        let asked: Vec<_> =
            providers.filter(|(_, provider)| only.is_none_or(|only| only == provider)).map(ask).collect();
        let mut all = BTreeMap::new();
        for (provider, answer) in asked {
            let mut sightings = answer.await;
            // Firm evidence comes last, and so replaces a guess.
            sightings.sort_by_key(|seen| !seen.inferred);
            let id = |seen: &Sighting| SessionId::derive(&self.machine_id, &provider, &seen.native_id);
            all.extend(sightings.into_iter().map(|seen| (id(&seen), seen)));
        }
        all
    }
}
