//! A seeded mix of changes to the sources and faults of the machine. After each round the archive
//! verifies and holds all that it held before.

mod damage;
mod findings;
mod history;
mod mishaps;

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use longhouse_archive::{Archive, Filter};
use longhouse_core::{Environment, SessionId};

use self::history::History;
use self::mishaps::{MISHAPS, Mishap};
use crate::seeded::{Pick, ROUNDS, SEED, seeds};
use crate::world::{World, files_under};

/// A round builds on those before it in its home, so playing one again starts from the home's first.
const ROUNDS_IN_A_HOME: usize = 20;

#[test]
#[ignore = "needs faketime and setpriv"]
#[cfg(target_os = "linux")]
fn no_mix_of_faults_loses_anything() {
    let (seeds, mut tally) = (Vec::from_iter(seeds(20)), BTreeMap::<_, (u32, u32)>::new());
    for seeds in seeds.chunks(ROUNDS_IN_A_HOME) {
        let world = World::new();
        let (mut history, mut kept) = (History::new(&world), Kept::default());
        for seed in seeds {
            let _replay = Replay(seeds[0], seed - seeds[0] + 1);
            let rng = &mut Rng::with_seed(*seed);
            (0..rng.u8(1..5)).for_each(|_| history.change(rng));
            let Mishap { name, play } = MISHAPS.pick(rng);
            let (played, struck) = tally.entry(name).or_default();
            (*played, *struck) = (*played + 1, *struck + u32::from(play(rng, &mut history)));

            world.run(&["verify"]);
            kept = kept.grown_in(&world);
            if rng.bool() || Some(seed) == seeds.last() {
                history.catch_up();
                kept = kept.grown_in(&world);
                history.is_all_in(&kept);
            }
        }
        let answers = world.answers(&["the", "word1*"]);
        world.run(&["rebuild"]);
        assert!(world.answers(&["the", "word1*"]) == answers, "a rebuild changes the answers after {seeds:?}");
    }
    println!("played, and struck: {tally:?}");
    assert!(tally.values().all(|&(played, struck)| struck > 0 || played < 10), "a fault never struck: {tally:?}");
}

/// Says how to play a round again, if it fails.
struct Replay(u64, u64);

impl Drop for Replay {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to play it again, set {SEED}={} {ROUNDS}={}", self.0, self.1);
        }
    }
}

/// Every version of every file that an archive gives back, by session.
#[derive(Default)]
struct Kept(BTreeMap<SessionId, Vec<Vec<u8>>>);

impl Kept {
    fn of(world: &World) -> Self {
        let registry = longhouse_providers::registry(&Environment::new(world.home()));
        let (archive, out) = (Archive::open(&world.data_folder(), registry).unwrap(), world.path("exported"));
        let mut filter = Filter::default();
        filter.subagents = true;
        let export = |session: longhouse_archive::Session| {
            fs::create_dir(&out).unwrap();
            archive.export_raw(&session, &out).unwrap();
            let files = files_under(&out).into_values().collect();
            fs::remove_dir_all(&out).unwrap();
            (session.id, files)
        };
        Self(archive.sessions(&filter).unwrap().into_iter().map(export).collect())
    }

    /// What the archive holds now, which must take in all of this.
    fn grown_in(self, world: &World) -> Self {
        let now = Self::of(world);
        for (session, files) in &self.0 {
            assert!(now.0.contains_key(session), "the session {session} is lost");
            assert!(files.iter().all(|file| now.holds(file)), "a file of the session {session} is lost");
        }
        now
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        self.0.values().flatten().any(|file| file.starts_with(bytes))
    }
}
