//! Rounds that are drawn from a seed, so that any of them can be played again.
//!
//! `LONGHOUSE_ROUNDS` sets how many a test plays, and `LONGHOUSE_SEED` the seed of the first.

use std::ops::Range;

use fastrand::Rng;

pub(crate) const ROUNDS: &str = "LONGHOUSE_ROUNDS";
pub(crate) const SEED: &str = "LONGHOUSE_SEED";

/// The seed of each round.
pub(crate) fn seeds(usual_rounds: u64) -> Range<u64> {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let first = setting(SEED, 0);
    first..first + setting(ROUNDS, usual_rounds)
}

pub(crate) trait Pick<T> {
    fn pick(&self, rng: &mut Rng) -> &T;
}

impl<T> Pick<T> for [T] {
    fn pick(&self, rng: &mut Rng) -> &T {
        &self[rng.usize(..self.len())]
    }
}

/// A number below `2^bits`, as likely to have few digits as many.
pub(crate) fn any_size(rng: &mut Rng, bits: u32) -> usize {
    let ceiling = 1 << rng.u32(..=bits);
    rng.usize(..ceiling)
}
