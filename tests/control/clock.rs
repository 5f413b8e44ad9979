//! The Cursor clock repair: a test for each row of its table, in which the first that matches decides.

use jiff::{SignedDuration, Timestamp};
use longhouse_archive::ClockRepair;
use serde_json::{Value, json};

use super::{block_on, service};
use crate::transcript::Transcript;
use crate::world::{World, files_under, text};

struct Chat {
    world: World,
    id: String,
    start: Timestamp,
    activity: Timestamp,
}

const HOUR: SignedDuration = SignedDuration::from_hours(1);

impl Chat {
    fn new() -> Self {
        let world = World::new().with_fixture("cursor/store-and-transcript");
        let id = text(&world.sessions()[0]["id"]);
        let (start, activity) = stored(&world, &id);
        assert!(start < activity);
        Self { world, id, start, activity }
    }

    /// A request that is right in every way: it moves both clocks an hour earlier.
    fn request(&self) -> ClockRepair {
        ClockRepair {
            session_id: self.id.clone(),
            expected_started_at: Some(self.start),
            expected_last_activity_at: Some(self.activity),
            source_started_at: Some(self.start - HOUR),
            source_last_activity_at: Some(self.activity - HOUR),
        }
    }

    fn repair(&self, dry_run: bool, change: impl FnOnce(&mut ClockRepair)) -> Value {
        let mut request = self.request();
        change(&mut request);
        json!(block_on(service(&self.world).repair_clock(request, dry_run)).unwrap())
    }

    /// Applies a request that must change nothing.
    #[track_caller]
    fn idle(&self, change: impl FnOnce(&mut ClockRepair)) -> Value {
        let report = self.repair(false, change);
        assert_eq!(stored(&self.world, &self.id), (self.start, self.activity));
        report
    }
}

fn stored(world: &World, id: &str) -> (Timestamp, Timestamp) {
    let session = &world.json(&["show", id])["session"];
    (text(&session["started_at"]).parse().unwrap(), text(&session["last_activity_at"]).parse().unwrap())
}

#[test]
fn no_such_session_another_provider_and_a_missing_clock_are_refused() {
    let chat = Chat::new();
    Transcript::new("leak").prompt("Fix it").save(&chat.world);
    let lacking =
        |id: &'static str| chat.idle(|request| (request.session_id, request.source_started_at) = (id.into(), None));
    assert_eq!(lacking("nobody")["code"], "not_found");
    assert_eq!(lacking("leak")["code"], "not_cursor");
    assert_eq!(chat.idle(|request| request.source_started_at = None)["code"], "source_clock_missing");
    assert_eq!(chat.idle(|request| request.source_last_activity_at = None)["code"], "source_clock_missing");
}

#[test]
fn clocks_that_equal_the_sources_are_unchanged_whatever_was_expected() {
    let chat = Chat::new();
    let report = chat.idle(|request| {
        (request.source_started_at, request.source_last_activity_at) = (Some(chat.start), Some(chat.activity));
        request.expected_started_at = None;
    });
    assert_eq!(report["result"], "unchanged");
}

#[test]
fn either_clock_differing_from_the_expected_is_a_conflict_that_gives_the_stored_pair() {
    let chat = Chat::new();
    let pair = json!({ "started_at": chat.start, "last_activity_at": chat.activity });
    for report in [
        chat.idle(|request| request.expected_started_at = Some(chat.start + HOUR)),
        chat.idle(|request| {
            (request.expected_last_activity_at, request.source_started_at) = (None, Some(chat.start + HOUR))
        }),
    ] {
        assert_eq!((&report["result"], &report["stored"]), (&json!("conflict"), &pair));
    }
}

#[test]
fn a_start_cannot_move_later_or_follow_the_activity() {
    let chat = Chat::new();
    assert_eq!(chat.idle(|request| request.source_started_at = Some(chat.start + HOUR))["code"], "start_moves_later");
    let report = chat.idle(|request| request.source_last_activity_at = Some(chat.start - HOUR * 2));
    assert_eq!(report["code"], "start_after_activity");
}

#[test]
fn activity_cannot_move_later() {
    let chat = Chat::new();
    let report = chat.idle(|request| request.source_last_activity_at = Some(chat.activity + HOUR));
    assert_eq!(report["code"], "activity_moves_later");
}

#[test]
fn otherwise_both_clocks_change_the_listing_reorders_and_no_record_does() {
    let chat = Chat::new();
    let (world, between) = (&chat.world, chat.activity - HOUR / 2);
    Transcript::new("leak").prompt("Fix it").amend("timestamp", between.to_string().into()).save(world);
    let newest = || text(&world.sessions()[0]["provider"]);
    let raw = |folder: &str| {
        world.run(&["export", &chat.id, "--format", "raw", "--out", folder]);
        files_under(&world.path(folder))
    };
    let before = raw("before");

    assert_eq!(chat.repair(true, |_| {})["result"], "would_repair");
    assert_eq!(newest(), "cursor");
    assert_eq!(chat.repair(false, |_| {})["result"], "repaired");

    assert_eq!(stored(world, &chat.id), (chat.start - HOUR, chat.activity - HOUR));
    assert_eq!((newest().as_str(), raw("after")), ("claude", before));
    assert_eq!(chat.repair(false, |_| {})["result"], "unchanged");
}

#[test]
fn the_command_finds_clocks_that_an_import_time_replaced_and_previews_by_default() {
    let Chat { world, id, start, activity } = Chat::new();
    assert_eq!(world.json(&["repair", "cursor-clock"]), json!([]));
    let sql = "UPDATE sessions SET summary = json_set(summary, '$.started_at', ?1, '$.last_activity_at', ?1)";
    let imported = activity + HOUR * 24;
    world.database().execute(sql, [imported.to_string()]).unwrap();

    assert_eq!(world.json(&["repair", "cursor-clock"])[0]["result"], "would_repair");
    assert_eq!(stored(&world, &id), (imported, imported));
    assert_eq!(world.json(&["repair", "cursor-clock", "--apply"])[0]["result"], "repaired");
    assert_eq!(stored(&world, &id), (start, activity));

    Transcript::new("leak").prompt("Fix it").save(&world);
    assert_eq!(world.attempt(&["repair", "cursor-clock", "leak"]).code, Some(3));
}
