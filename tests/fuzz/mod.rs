//! Seeded fuzzing of our own parsers. Each target runs in a process of its own, under caps.

mod mutate;
mod queries;
mod shipments;
mod sources;

use std::process::Command;

use fastrand::Rng;
use jiff::tz::TimeZone;
use longhouse_agent::Export;
use longhouse_archive::{Archive, Filter, Grouping, Query};
use longhouse_core::{Environment, Registry};
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::seeded::{ROUNDS, SEED, seeds};
use crate::world::{Ran, World};

const MEMORY_BYTES: u64 = 512 << 20;
/// Of the processor's time, so that a busy machine fails no round.
const SECONDS_A_ROUND: u64 = 10;
const CAPPED: &str = "LONGHOUSE_FUZZ_CAPPED";
const MARK: &str = "playing round ";

/// Plays the rounds of the test called `test`. `prepare` returns what plays one.
fn fuzz<R: FnMut(&mut Rng)>(test: &str, usual_rounds: u64, prepare: impl FnOnce() -> R) {
    finding_of(test, usual_rounds, prepare).inspect(|finding| panic!("{finding}"));
}

fn finding_of<R: FnMut(&mut Rng)>(test: &str, usual_rounds: u64, prepare: impl FnOnce() -> R) -> Option<String> {
    let seeds = seeds(usual_rounds);
    if std::env::var_os(CAPPED).is_some() {
        let cap = |resource, limit| setrlimit(resource, Rlimit { current: Some(limit), maximum: None }).unwrap();
        let mut play = prepare();
        cap(Resource::Core, 0);
        cap(Resource::Data, MEMORY_BYTES);
        for seed in seeds {
            cap(Resource::Cpu, seconds_used() + SECONDS_A_ROUND);
            println!("\n{MARK}{seed}");
            play(&mut Rng::with_seed(seed));
        }
        return None;
    }
    let mut capped = Command::new(std::env::current_exe().unwrap());
    let output = capped.args([&format!("fuzz::{test}"), "--exact", "--nocapture"]).env(CAPPED, "1").output().unwrap();
    let (status, Ran { stdout, stderr, .. }) = (output.status, output.into());
    let last = stdout.lines().rev().find_map(|line| line.strip_prefix(MARK)?.parse().ok());
    // A panic that the product caught is a finding too.
    let is_clean = status.success() && !stderr.contains("panicked") && last == seeds.last();
    (!is_clean).then(|| format!("{status}; to play it again, set {SEED}={} {ROUNDS}=1\n{stderr}", last.unwrap_or(0)))
}

#[test]
fn a_round_that_wants_too_much_memory_is_a_finding() {
    let greedy = |_: &mut Rng| drop(std::hint::black_box(vec![0_u8; MEMORY_BYTES as usize]));
    let finding = finding_of("a_round_that_wants_too_much_memory_is_a_finding", 1, || greedy).unwrap();
    assert!(finding.contains("memory allocation"), "{finding}");
}

fn seconds_used() -> u64 {
    let counters = std::fs::read_to_string("/proc/self/stat").unwrap();
    let user_and_system = counters.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>() / 100
}

fn registry(world: &World) -> Registry {
    longhouse_providers::registry(&Environment::new(world.home()))
}

fn archive_of(world: &World) -> Archive {
    let mut archive = Archive::open(&world.data_folder(), registry(world)).unwrap();
    let report = archive.sync().unwrap();
    assert!(report.problems.iter().all(|problem| !problem.message.contains("panic")), "{report:?}");
    archive
}

/// Whatever an archive has taken in, it is whole and gives every kind of answer.
fn ask_everything(archive: &Archive) {
    let found = archive.verify().unwrap();
    assert!(found.damage.is_empty(), "{found:?}");
    let mut filter = Filter::default();
    filter.subagents = true;
    for session in archive.sessions(&filter).unwrap() {
        let export = Export::new(session.clone(), archive.events(&session).unwrap(), None);
        serde_json::to_string(&export).unwrap();
        export.markdown();
        archive.short_id(&session).unwrap();
    }
    archive.search(&Query::new("the"), &filter).unwrap();
    for by in [Grouping::Day, Grouping::Week, Grouping::Month, Grouping::Model] {
        serde_json::to_string(&archive.usage(by, &filter, &TimeZone::fixed(jiff::tz::offset(-8))).unwrap()).unwrap();
    }
}
