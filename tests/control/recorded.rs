//! Composes what a supervisor leaves on disk, for states that a live one would not stay in.

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::control::Wait;
use serde_json::{Value, json};

use super::this_process;
use crate::transcript::Transcript;
use crate::world::{World, text};

pub(crate) const NATIVE_ID: &str = "7f3a0000-0000-4000-8000-000000000001";
pub(super) const LONG_AGO: &str = "2026-03-01T11:00:00Z";

/// A Helm session of Claude Code whose supervisor and provider died with no word.
pub(crate) struct Recorded<'a> {
    world: &'a World,
    pub(crate) id: String,
    pub(super) transcript: Transcript,
}

impl<'a> Recorded<'a> {
    pub(crate) fn new(world: &'a World) -> Self {
        world.write("shop/README", "");
        world.write("bin/claude", "");
        let cwd = world.path("shop");
        let transcript = Transcript::new(NATIVE_ID).in_folder(cwd.as_str()).prompt("Fix the pool leak").save(world);
        let id = text(&world.json(&["show", NATIVE_ID])["session"]["id"]);
        let dead = json!({ "boot": "an earlier boot", "pid": 1, "started": 1 });
        let session = json!({ "id": id, "provider": "claude", "native_id": NATIVE_ID });
        let record = json!({
            "contract": { "session": session, "cwd": cwd, "executable": world.path("bin/claude"), "native_state": null },
            "mode": "helm", "run": "r1", "started_at": LONG_AGO, "supervisor": dead, "processes": [dead], "end": null,
        });
        let recorded = Self { world, id, transcript };
        world.write(recorded.record_path(), record.to_string());
        recorded
            .note_at(LONG_AGO, json!({ "type": "started", "provider": "claude", "native_id": NATIVE_ID, "cwd": cwd }));
        recorded.note_at(LONG_AGO, json!({ "type": "ready", "mode": "helm" }));
        recorded
    }

    /// Its provider is alive, and so is its supervisor if `supervised`. Neither ever answers.
    pub(super) fn alive(self, supervised: bool) -> Self {
        self.amend(|record| record["processes"] = json!([this_process()]));
        if supervised {
            self.amend(|record| record["supervisor"] = json!(this_process()));
        }
        self
    }

    pub(super) fn record_path(&self) -> Utf8PathBuf {
        self.world.data_folder().join(format!("control/sessions/{}/session.json", self.id))
    }

    pub(super) fn journal_path(&self) -> Utf8PathBuf {
        self.world.data_folder().join(format!("control/journals/claude/{}.jsonl", self.id))
    }

    pub(super) fn amend(&self, change: impl FnOnce(&mut Value)) {
        let mut record = serde_json::from_slice(&std::fs::read(self.record_path()).unwrap()).unwrap();
        change(&mut record);
        self.world.write(self.record_path(), record.to_string());
    }

    pub(super) fn note_at(&self, at: &str, mut event: Value) {
        event["at"] = at.into();
        event.as_object_mut().unwrap().entry("run").or_insert("r1".into());
        self.world.append(self.journal_path(), format!("{event}\n"));
    }

    pub(super) fn note(&self, event: Value) {
        self.note_at(&Timestamp::now().to_string(), event);
    }

    pub(super) fn ask(&self, id: &str, command: &str, deadline: Option<&str>) {
        let mut wait = Wait::permission(id, "Bash", command);
        wait.deadline = deadline.map(|at| at.parse().unwrap());
        self.note_at(LONG_AGO, json!({ "type": "asked", "wait": wait }));
    }
}
