//! Spreads work that needs no database over the cores.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// More would cost more to start than a query gains by them.
const MAX_THREADS: usize = 4;

/// How many threads are worth using for so many jobs.
pub(crate) fn threads_for(jobs: usize) -> usize {
    if jobs < 2 { 1 } else { thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS).min(jobs) }
}

/// The outcome of each job, in order.
pub(crate) fn map<J: Sync, T: Send>(jobs: &[J], work: impl Fn(&J) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_some = || -> Vec<(usize, T)> {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.map_while(|number| Some((number, work(jobs.get(number)?)))).collect()
    };
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..threads_for(jobs.len())).map(|_| scope.spawn(take_some)).collect();
        let mut done = take_some();
        for other in others {
            done.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        done
    });
    done.sort_unstable_by_key(|(number, _)| *number);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
