//! Damaged input for a supervisor's socket and for the journal's reader, each in a process whose
//! memory and processor time the system caps.
//!
//! The cases are seeded. `PROPTEST_CASES` runs more of them, and `PROPTEST_RNG_SEED` others.

mod damage;
pub(crate) mod frames;
pub(crate) mod journal;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner, contextualize_config};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

const MAX_MEMORY_BYTES: u64 = 128 << 20;

/// Processor time does not grow with the machine's load.
const MAX_PROCESSOR_SECONDS: u64 = 10;

/// Has the system kill a process, or this one, that passes either limit.
fn cap(pid: Option<u32>) {
    let pid = pid.and_then(|pid| Pid::from_raw(pid.try_into().unwrap()));
    for (resource, most) in
        [(Resource::Data, MAX_MEMORY_BYTES), (Resource::Cpu, MAX_PROCESSOR_SECONDS), (Resource::Core, 0)]
    {
        prlimit(pid, resource, Rlimit { current: Some(most), maximum: Some(most) }).unwrap();
    }
}

/// Runs `check` on a thread of its own, where it may start a runtime.
fn fuzz<S: Strategy>(cases: u32, strategy: impl FnOnce() -> S + Send, check: impl Fn(S::Value) + Send) {
    let seeded = ProptestConfig { cases, rng_seed: RngSeed::Fixed(5), max_shrink_time: 60_000, ..Default::default() };
    let config = ProptestConfig { failure_persistence: None, ..contextualize_config(seeded) };
    let run = move || {
        let checked = TestRunner::new(config).run(&strategy(), |case| {
            check(case);
            Ok(())
        });
        checked.map_err(|failure| failure.to_string())
    };
    std::thread::scope(|scope| scope.spawn(run).join()).unwrap().unwrap_or_else(|failure| panic!("{failure}"));
}
