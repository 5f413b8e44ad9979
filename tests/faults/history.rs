//! Sources that change as providers and people change them, and the truth about what they have held.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::Kept;
use crate::seeded::{Pick, any_size};
use crate::transcript::{Transcript, noise};
use crate::world::{World, fixtures};

const SESSIONS: &[&str] = &["alder", "birch", "cedar", "damson"];

pub(super) struct History<'a> {
    pub(super) world: &'a World,
    /// Each transcript, and how much of it has reached its file.
    files: BTreeMap<&'static str, (Transcript, usize)>,
    /// The number of the last prompt. Each has a word of its own.
    prompts: u32,
    /// A word that a sync has seen in each session, and must find for ever.
    seen: BTreeMap<String, &'static str>,
    /// Only a full sync sees a change in the middle of a file that also grew.
    is_rewritten: bool,
}

impl<'a> History<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self { world, files: BTreeMap::new(), prompts: 0, seen: BTreeMap::new(), is_rewritten: false }
    }

    pub(super) fn change(&mut self, rng: &mut Rng) {
        let (world, id) = (self.world, *SESSIONS.pick(rng));
        let (mut transcript, mut written) = self.files.remove(id).unwrap_or_else(|| (Transcript::new(id), 0));
        let path = transcript.path();
        self.prompts += 1;
        let prompt = format!("the word{} is said", self.prompts);
        match rng.u8(..12) {
            // Cases overwrite each other's indexes and databases.
            0 => {
                world.add_fixture(fixtures().pick(rng));
                self.is_rewritten = true;
            }
            1 if written > 0 => return fs::remove_file(world.path(path)).unwrap(),
            2 | 3 if written > 0 => {
                transcript.lines.truncate(rng.usize(1..=transcript.lines.len()));
                if rng.bool() {
                    let at = rng.usize(..transcript.lines.len());
                    transcript.lines[at] = transcript.lines[at].replace("is said", "is sung");
                    transcript = transcript.prompt(&prompt);
                }
                if rng.bool() {
                    world.write(&path, transcript.text());
                } else {
                    world.write("draft", transcript.text());
                    fs::rename(world.path("draft"), world.path(&path)).unwrap();
                }
                (written, self.is_rewritten) = (transcript.text().len(), true);
            }
            4 if written > 0 => {
                let moved = SystemTime::UNIX_EPOCH + Duration::from_secs(rng.u64(..1 << 33));
                File::open(world.path(path)).unwrap().set_modified(moved).unwrap();
            }
            _ => {
                // Blanks fill several chunks, and are quick to index.
                let output = noise(rng.u64(..), any_size(rng, 17)) + &" ".repeat(any_size(rng, 20));
                self.is_rewritten |= written == 0;
                transcript = transcript.prompt(&prompt).tool("run it", &output).reply("done");
                let text = transcript.text();
                let end = text.len() - if rng.bool() { 0 } else { rng.usize(..200) };
                world.append(&path, &text.as_bytes()[written..end]);
                written = end;
            }
        }
        self.files.insert(id, (transcript, written));
    }

    /// A sync that nothing disturbs.
    pub(super) fn catch_up(&mut self) {
        self.world.run(if std::mem::take(&mut self.is_rewritten) { &["sync", "--full"] } else { &["sync"] });
        for (id, (transcript, written)) in &self.files {
            let text = &transcript.text()[..*written];
            let last = text.split(' ').rfind(|word| word.starts_with("word"));
            self.seen.extend(last.map(|word| (word.to_owned(), *id)));
        }
    }

    /// Just after [`catch_up`](Self::catch_up), the archive has the sources, and its answers are of them.
    pub(super) fn is_all_in(&self, kept: &Kept) {
        for (id, (transcript, written)) in self.files.iter().filter(|(_, (_, written))| *written > 0) {
            assert!(kept.holds(&transcript.text().as_bytes()[..*written]), "{id} is not kept as it is");
        }
        let earliest_and_latest = self.seen.first_key_value().into_iter().chain(self.seen.last_key_value());
        for (word, id) in earliest_and_latest {
            assert_eq!(self.world.found(word), [*id], "{word}");
        }
        // Each response spends five tokens, and is counted once however many versions hold it.
        for session in self.world.sessions().iter().filter(|it| SESSIONS.iter().any(|id| it["native_id"] == *id)) {
            let files = &kept.0[&serde_json::from_value(session["id"].clone()).unwrap()];
            let lines = files.iter().flat_map(|file| file.split(|byte| *byte == b'\n'));
            let records = lines.filter_map(|line| serde_json::from_slice::<serde_json::Value>(line).ok());
            let responses: BTreeSet<_> =
                records.filter_map(|it| Some(it["message"]["id"].as_str()?.to_owned())).collect();
            assert_eq!(session["usage"]["output"].as_u64().unwrap_or(0), 5 * responses.len() as u64, "{session}");
        }
    }
}
