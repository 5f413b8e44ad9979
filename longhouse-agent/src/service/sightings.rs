//! What the providers' own evidence shows to be running.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use longhouse_control::{Driver, LiveSession};
use longhouse_core::{Environment, ProviderId, SessionId};

use super::{Service, blocking};

/// One driver's evidence. A live wall asks twice a second, and some drivers must run their CLI to answer.
pub(super) struct SightingCache {
    driver: Arc<dyn Driver>,
    held: Mutex<Option<(Instant, Vec<LiveSession>)>>,
}

impl SightingCache {
    pub(super) fn new(driver: Arc<dyn Driver>) -> Self {
        Self { driver, held: Mutex::default() }
    }

    fn ask(&self, environment: &Environment) -> Vec<LiveSession> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.take_if(|(at, _)| at.elapsed() >= self.driver.live_sessions_ttl());
        let afresh = || {
            let sightings = self.driver.live_sessions(environment);
            (Instant::now(), sightings)
        };
        held.get_or_insert_with(afresh).1.clone()
    }
}

impl Service {
    /// All are asked at once. A resume is admitted on evidence of its own, which is always fresh.
    pub(super) async fn live_sessions(&self, only: Option<&ProviderId>) -> BTreeMap<SessionId, LiveSession> {
        let providers = self.sighting_caches.iter().map(|cache| cache.driver.provider()).enumerate();
        let ask = |(index, provider): (usize, _)| {
            let service = self.clone();
            (provider, blocking(move || service.sighting_caches[index].ask(service.machine.environment())))
        };
        let asked: Vec<_> =
            providers.filter(|(_, provider)| only.is_none_or(|only| only == provider)).map(ask).collect();
        let mut all = BTreeMap::new();
        for (provider, answer) in asked {
            let mut sightings = answer.await;
            // Firm evidence comes last, and so replaces a guess.
            sightings.sort_by_key(|seen| !seen.inferred);
            let id = |seen: &LiveSession| SessionId::derive(&self.machine_id, &provider, &seen.native_id);
            all.extend(sightings.into_iter().map(|seen| (id(&seen), seen)));
        }
        all
    }
}
