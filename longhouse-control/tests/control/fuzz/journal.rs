//! A damaged line of a journal costs only itself.

use std::fs::{self, File};
use std::io::Write;
use std::process::ExitCode;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_control::{RunStatus, Until};
use longhouse_core::SessionId;
use longhouse_core::control::{Command, End, JournalEvent};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::damage::{Damage, any_damage};
use super::{cap, fuzz};
use crate::world::{self, World, state};

pub(crate) const ROLE: &str = "journal-reader";

crate::trials![
    any_damage_spares_the_other_lines,
    a_byte_order_mark_costs_nothing,
    a_line_larger_than_memory_is_passed_over,
    a_write_that_was_cut_short_spares_the_next,
    a_damaged_run_id_makes_forget_remove_nothing_else,
];

/// Prints the entries of the session that its argument names, and repairs that session.
pub(crate) fn reader() -> ExitCode {
    cap(None);
    let control = world::control(std::env::var("HOME").unwrap().as_str().into());
    let id = SessionId::new(std::env::args().nth(2).unwrap());
    let entries = control.journal(&control.contract(&id).unwrap().unwrap().session);
    println!("{}", serde_json::to_string(&entries).unwrap());
    let repair = || control.expire_due(Timestamp::now(), false, Some(&id)).unwrap();
    repair();
    assert_eq!(repair().interactions, [], "a second repair changes nothing");
    ExitCode::SUCCESS
}

#[derive(Clone, Debug)]
enum Line {
    /// An entry of the real journal, and what ends its line.
    Intact(Index, &'static str),
    Damaged(Index, Damage),
    Noise(Vec<u8>),
}

fn any_line() -> impl Strategy<Value = Line> {
    prop_oneof![
        8 => (any::<Index>(), select(&["\n", "\r\n", "\n\n", " \n"][..])).prop_map(|(at, end)| Line::Intact(at, end)),
        4 => (any::<Index>(), any_damage()).prop_map(|(at, damage)| Line::Damaged(at, damage)),
        1 => vec(any::<u8>(), 0..40).prop_map(Line::Noise),
    ]
}

/// An ended session, with a journal that a supervisor wrote.
struct Recorded<'a> {
    world: &'a World,
    session: RunStatus,
    path: Utf8PathBuf,
    entries: Vec<Value>,
}

impl<'a> Recorded<'a> {
    async fn new(world: &'a World) -> Self {
        let session = world.started(&[]).await;
        world.send(&session, "ask").await.unwrap();
        world.wait(&session, Until::Blocked).await;
        world.act(&session, Command::Terminate).await.unwrap();
        world::gone(&session.supervisor).await;
        let path = world.journal_path(&session);
        let entries = fs::read_to_string(&path).unwrap().lines().map(|line| line.parse().unwrap()).collect();
        Self { world, session, path, entries }
    }

    /// What a capped reader finds in the journal as it is now.
    fn read(&self) -> Vec<Value> {
        let mut reader = std::process::Command::new(std::env::current_exe().unwrap());
        reader.args([ROLE, self.session.session.id.as_str()]).env_clear().env("HOME", &self.world.home);
        let read = reader.output().unwrap();
        assert!(read.status.success(), "{}: {}", read.status, String::from_utf8_lossy(&read.stderr));
        serde_json::from_slice(&read.stdout).unwrap()
    }
}

async fn any_damage_spares_the_other_lines(world: &World) {
    let recorded = Recorded::new(world).await;
    let journals = || (select(&["", "\u{feff}"][..]), vec(any_line(), 0..16), any::<bool>());
    fuzz(96, journals, |(mark, lines, torn)| {
        let mut bytes = mark.as_bytes().to_vec();
        let mut intact = Vec::new();
        for line in &lines {
            match line {
                Line::Intact(at, end) => {
                    intact.push(at.get(&recorded.entries));
                    bytes.extend(format!("{}{end}", at.get(&recorded.entries)).bytes());
                }
                Line::Damaged(at, damage) => {
                    bytes.extend([damage.applied_to(at.get(&recorded.entries)), vec![b'\n']].concat())
                }
                Line::Noise(noise) => bytes.extend([noise, &b"\n"[..]].concat()),
            }
        }
        bytes.extend(if torn { &br#"{"at":"20"#[..] } else { b"" });
        fs::write(&recorded.path, bytes).unwrap();

        let read = recorded.read();
        assert!(read.len() <= lines.len(), "entries were made up: {read:?}");
        let mut read = read.iter();
        for entry in intact {
            assert!(read.any(|found| found == entry), "{entry} is lost or out of order");
        }
    });
}

async fn a_byte_order_mark_costs_nothing(world: &World) {
    let recorded = Recorded::new(world).await;
    fs::write(&recorded.path, format!("\u{feff}{}", fs::read_to_string(&recorded.path).unwrap())).unwrap();
    assert_eq!(recorded.read(), recorded.entries);
}

async fn a_line_larger_than_memory_is_passed_over(world: &World) {
    let recorded = Recorded::new(world).await;
    let whole = fs::read_to_string(&recorded.path).unwrap();
    File::create(&recorded.path).unwrap().set_len(super::MAX_MEMORY_BYTES + 1).unwrap();
    write!(File::options().append(true).open(&recorded.path).unwrap(), "\n{whole}").unwrap();
    assert_eq!(recorded.read(), recorded.entries);
}

async fn a_write_that_was_cut_short_spares_the_next(world: &World) {
    let session = world.started(&[]).await;
    // What a full disk leaves.
    File::options().append(true).open(world.journal_path(&session)).unwrap().write_all(br#"{"at":"20"#).unwrap();
    world.act(&session, Command::Terminate).await.unwrap();
    let last = world.control.journal(&session.session).pop().unwrap();
    assert_eq!(last.event, JournalEvent::Ended { end: End::Terminated });
}

async fn a_damaged_run_id_makes_forget_remove_nothing_else(world: &World) {
    let recorded = Recorded::new(world).await;
    let other = Recorded::new(world).await;
    let ended_in = |run| {
        let mut entry = recorded.entries.iter().find(|entry| entry["type"] == "ended").unwrap().clone();
        entry["run"] = json!(run);
        format!("{entry}\n")
    };
    fs::write(&recorded.path, ["", "../journals"].map(ended_in).concat()).unwrap();
    world.forget(&[&recorded.session]).unwrap();
    let others_run = state(&world.home).join(format!("runs/{}", other.session.run_id));
    assert_eq!([&recorded.path, &other.path, &others_run].map(|path| path.exists()), [false, true, true]);
}
