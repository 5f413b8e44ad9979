//! A damaged archive says what is damaged, and gives up the rest.

use std::fs;

use fastrand::Rng;

use super::{Kept, Replay};
use crate::seeded::{any_size, seeds};
use crate::transcript::{Transcript, noise};
use crate::world::{World, list, text};

const PAGE_BYTES: usize = 16_384;

/// Does as the hint says.
fn salvage(world: &World) -> Vec<serde_json::Value> {
    let report = world.json(&["salvage", "rescued"]);
    fs::remove_dir_all(world.data_folder()).unwrap();
    fs::rename(world.path("rescued"), world.data_folder()).unwrap();
    assert_eq!(world.json(&["verify"])["bytes"], report["bytes"]);
    list(report["lost"].clone())
}

#[test]
fn only_the_damaged_stretch_is_lost_and_a_source_brings_that_back() {
    let world = World::new();
    let wide = |id| {
        let turn = |so_far: Transcript, word| so_far.prompt(word).reply(&format!("{id}{}", " ".repeat(400_000)));
        ["first", "second", "third"].into_iter().fold(Transcript::new(id), turn).prompt("last").save(&world)
    };
    let (orphan, backed) = (wide("orphan"), wide("backed"));
    Transcript::new("secret").prompt("hush").save(&world);
    Transcript::new("shy").prompt("unseen").save(&world);
    for args in [&["forget", "secret", "--yes"][..], &["hide", "shy"], &["rename", "orphan", "my heron"]] {
        world.run(args);
    }
    fs::remove_file(world.path(orphan.path())).unwrap();
    let ids = || world.sessions().iter().map(|session| text(&session["id"])).collect::<Vec<_>>();
    let before = ids();
    let hurt = "UPDATE blobs SET data = x'00' WHERE hash IN
                (SELECT blob FROM pieces JOIN chunks ON id = chunk WHERE start BETWEEN 1 AND 600000)";
    assert_eq!(world.database().execute(hurt, []).unwrap(), 2);

    let verified = world.attempt(&["verify"]);
    assert!(verified.code == Some(1) && verified.stderr.contains("longhouse salvage"), "{verified:?}");
    let lost = salvage(&world);
    assert!(lost.len() == 2 && lost.iter().all(|it| before.contains(&text(&it["session"]))), "{lost:?}");

    assert_eq!(ids(), before, "what was hidden or forgotten still is");
    assert_eq!(world.texts("orphan", "prompt"), ["first", "second", "last"]);
    assert_eq!(world.texts("backed", "prompt"), ["first", "second", "third", "last"]);
    assert!(Kept::of(&world).holds(backed.text().as_bytes()));
    assert_eq!(world.found("heron"), ["orphan"]);
}

#[test]
fn a_bad_page_of_evidence_costs_only_its_own_sessions() {
    let world = World::new();
    let saved = |n| Transcript::new(&format!("s{n}")).prompt(&noise(n, 9_000)).save(&world);
    let transcripts: Vec<_> = (0..40).map(saved).collect();
    world.run(&["sync"]);
    fs::remove_dir_all(world.path(".claude")).unwrap();
    let sql = "SELECT pageno, ncell FROM dbstat WHERE name = 'blobs' AND pagetype = 'leaf' LIMIT 1 OFFSET 3";
    let (page, rows): (u32, u32) = world.database().query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    overwrite(&world, |file| file[(page as usize - 1) * PAGE_BYTES..][..PAGE_BYTES].fill(0));

    let named = |damage: &[serde_json::Value]| damage.iter().filter(|it| it["session"].is_string()).count();
    let verified: serde_json::Value = serde_json::from_str(&world.attempt(&["--json", "verify"]).stdout).unwrap();
    assert_eq!(named(&list(verified["damage"].clone())), rows as usize);
    assert_eq!(named(&salvage(&world)), rows as usize);
    let kept = Kept::of(&world);
    assert_eq!(transcripts.iter().filter(|it| !kept.holds(it.text().as_bytes())).count(), rows as usize);
}

#[test]
fn a_wild_length_or_place_is_damage_like_any_other() {
    for change in ["length = 1 << 62", "length = -1", "length = length + 1", "start = 10"] {
        let world = World::new();
        let turn = |so_far: Transcript, seed| so_far.prompt(&(noise(seed, 10) + &" ".repeat(400_000)));
        let transcript = (0..3).fold(Transcript::new("hurt"), turn).save(&world);
        world.run(&["sync"]);
        world.database().execute(&format!("UPDATE chunks SET {change} WHERE id = 3"), []).unwrap();
        assert_eq!(world.attempt(&["verify"]).code, Some(1), "{change}");
        assert!(!salvage(&world).is_empty(), "{change}");
        world.run(&["sync"]);
        assert!(Kept::of(&world).holds(transcript.text().as_bytes()), "{change}");
    }
}

#[test]
fn a_file_that_ends_inside_a_long_value_is_salvaged() {
    let world = World::new();
    let transcript = Transcript::new("long").prompt(&noise(1, 100_000)).save(&world);
    world.run(&["sync"]);
    let sql = "SELECT max(pageno) FROM dbstat WHERE name = 'blobs' AND pagetype = 'overflow' AND unused = 0";
    let page: u32 = world.database().query_row(sql, [], |row| row.get(0)).unwrap();
    overwrite(&world, |file| file.truncate(page as usize * PAGE_BYTES - 100));
    assert!(!salvage(&world).is_empty());
    world.run(&["sync"]);
    assert!(Kept::of(&world).holds(transcript.text().as_bytes()));
}

#[test]
fn a_file_that_cannot_be_opened_has_a_way_out_too() {
    let world = World::new().with_fixture("claude/plain");
    world.run(&["sync"]);
    overwrite(&world, |file| file[..100].fill(7));
    for command in ["sessions", "verify"] {
        let ran = world.attempt(&[command]);
        assert!(ran.code == Some(1) && ran.stderr.contains("longhouse salvage"), "{ran:?}");
    }
    let ran = world.attempt(&["salvage", "rescued"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("backup") && ran.stderr.contains("archive.db"), "{ran:?}");
    assert_eq!(world.path("rescued").read_dir().unwrap().count(), 0);
}

#[test]
fn after_any_damage_a_salvage_and_a_sync_give_back_what_the_sources_hold() {
    let world = World::new().with_fixture("claude/subagent").with_fixture("codex/fork").with_fixture("opencode/tools");
    Transcript::new("long").prompt(&noise(1, 100_000)).save(&world);
    world.run(&["sync"]);
    let (sound, all) = (fs::read(world.data_folder().join("archive.db")).unwrap(), Kept::of(&world));
    for seed in seeds(10) {
        let (_replay, mut rng) = (Replay(seed, 1), Rng::with_seed(seed));
        overwrite(&world, |file| {
            file.clone_from(&sound);
            // The first page says where everything is. SQLite fills a page from its end.
            let end = rng.usize(2..=file.len() / PAGE_BYTES) * PAGE_BYTES;
            let start = end - 1 - any_size(&mut rng, 14);
            match rng.u8(..8) {
                0 => file.truncate(start),
                1 | 2 => file[end - PAGE_BYTES..end].fill(0),
                3 | 4 => rng.fill(&mut file[start..end]),
                _ => file[start] ^= 1 << rng.u8(..8),
            }
        });
        for args in [&["verify"][..], &["--no-sync", "search", "the"], &["--no-sync", "usage"]] {
            let ran = world.attempt(args);
            assert!(ran.code == Some(0) || ran.code == Some(1) && ran.stderr.contains("salvage"), "{args:?}: {ran:?}");
        }
        salvage(&world);
        world.run(&["sync"]);
        let now = Kept::of(&world);
        assert!(all.0.values().flatten().all(|file| now.holds(file)));
    }
}

fn overwrite(world: &World, change: impl FnOnce(&mut Vec<u8>)) {
    let path = world.data_folder().join("archive.db");
    let mut file = fs::read(&path).unwrap();
    change(&mut file);
    fs::write(path, file).unwrap();
}
