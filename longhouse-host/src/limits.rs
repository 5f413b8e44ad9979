//! Every limit of the API, and the counters that hold clients to them. `docs/limits.md` lists them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

pub(crate) const CONNECTIONS: usize = 512;
/// Connections of machines' links, which are not counted among the others.
pub(crate) const LINK_CONNECTIONS: usize = 4096;
pub(crate) const HEADER_BYTES: usize = 64 << 10;
/// Also how long an idle connection is kept.
pub(crate) const HEADER_TIME: Duration = Duration::from_secs(30);
pub(crate) const TARGET_BYTES: usize = 32 << 10;
pub(crate) const BODY_BYTES: usize = 2 << 20;
pub(crate) const BODY_TIME: Duration = Duration::from_secs(30);
pub(crate) const REQUESTS_AT_ONCE: usize = 64;
pub(crate) const BULKY_AT_ONCE: usize = 4;
pub(crate) const STREAMS_AT_ONCE: usize = 32;
/// Requests that change something, for each token.
pub(crate) const CHANGES: Rate = Rate { burst: 120, each: Duration::from_millis(100) };
/// Wrong tokens and sign-in codes, for each address.
pub(crate) const FAILURES: Rate = Rate { burst: 300, each: Duration::from_secs(1) };

/// More callers than this are not told apart until some have gone quiet.
const MAX_KEYS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    burst: u32,
    each: Duration,
}

/// Holds each key to a rate. For each it keeps the time by which its allowance is full again.
#[derive(Debug)]
pub(crate) struct RateLimiter<K> {
    rate: Rate,
    refilled_at: Mutex<HashMap<K, Instant>>,
}

impl<K: Eq + Hash> RateLimiter<K> {
    pub(crate) fn new(rate: Rate) -> Self {
        Self { rate, refilled_at: Mutex::default() }
    }

    pub(crate) fn admits(&self, key: K, now: Instant) -> bool {
        let mut refilled_at = lock(&self.refilled_at);
        if refilled_at.len() >= MAX_KEYS && !refilled_at.contains_key(&key) {
            refilled_at.retain(|_, at| *at > now);
            if refilled_at.len() >= MAX_KEYS {
                return false;
            }
        }
        let at = refilled_at.entry(key).or_insert(now);
        let next = now.max(*at) + self.rate.each;
        let is_within = next - now <= self.rate.each * self.rate.burst;
        if is_within {
            *at = next;
        }
        is_within
    }
}

/// Counts what each token has under way.
#[derive(Debug)]
pub(crate) struct PermitsPerToken {
    each: usize,
    /// A permit is a clone of its token's `Arc`.
    taken: Mutex<HashMap<String, Permit>>,
}

pub(crate) type Permit = Arc<()>;

impl PermitsPerToken {
    pub(crate) fn new(each: usize) -> Self {
        Self { each, taken: Mutex::default() }
    }

    /// A permit, which is free again once it is dropped.
    pub(crate) fn acquire(&self, token: &str) -> Option<Permit> {
        let mut taken = lock(&self.taken);
        taken.retain(|_, permit| Arc::strong_count(permit) > 1);
        let permit = taken.entry(token.to_owned()).or_default();
        (Arc::strong_count(permit) <= self.each).then(|| permit.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limiter_allows_a_burst_and_then_its_rate_to_each_key() {
        let (limiter, start) = (RateLimiter::new(Rate { burst: 3, each: Duration::from_secs(1) }), Instant::now());
        let admitted =
            |key, seconds| (0..9).filter(|_| limiter.admits(key, start + Duration::from_secs(seconds))).count();
        assert_eq!([admitted(1, 0), admitted(2, 0), admitted(1, 1), admitted(1, 60)], [3, 3, 1, 3]);
    }

    #[test]
    fn a_limiter_remembers_a_bounded_number_of_keys() {
        let (limiter, start) = (RateLimiter::new(FAILURES), Instant::now());
        assert_eq!((0..2 * MAX_KEYS).filter(|&key| limiter.admits(key, start)).count(), MAX_KEYS);
        assert!(limiter.admits(usize::MAX, start + FAILURES.each));
    }

    #[test]
    fn a_dropped_permit_is_free_again() {
        let permits = PermitsPerToken::new(2);
        let held = [permits.acquire("a").unwrap(), permits.acquire("a").unwrap()];
        assert!(permits.acquire("a").is_none() && permits.acquire("b").is_some());
        drop(held);
        assert!(permits.acquire("a").is_some());
    }
}
