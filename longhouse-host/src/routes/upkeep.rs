//! Importing, checking and repairing. No repair edits a transcript, and each previews unless told not to.

use jiff::Timestamp;
use longhouse_archive::{ClockRepair, SyncOptions};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{Access, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/sync", Access::OWNER, sync).about("Import what is new, and report", "SyncReport"),
        Route::post("/api/verify", Access::OWNER, verify).about("Hash all the evidence again", "Verification"),
        Route::post("/api/rebuild", Access::OWNER, rebuild).about("Project all the evidence again", "RebuildReport"),
        Route::post("/api/repairs/interaction.expire_due.v2", Access::OWNER, expire_due)
            .about("Expire the waits and close the runs that are over", "Expired"),
        Route::post("/api/repairs/storage.cursor.activity.repair.v2", Access::OWNER, repair_clock)
            .about("Give a session these clocks, if it still has the expected ones", "ClockReport"),
        Route::post("/api/repairs/clocks", Access::OWNER, repair_clocks)
            .about("Give sessions the clocks that their evidence gives", "[ClockReport]"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Sync {
    /// Read and hash every source whole.
    #[serde(default)]
    full: bool,
}

fn sync(call: &Call, input: Sync) -> Result {
    let mut options = SyncOptions::default();
    options.full = input.full;
    json(&call.own_archive()?.sync_with(&options, |_| {})?)
}

fn verify(call: &Call, _: Nothing) -> Result {
    json(&call.own_archive()?.verify()?)
}

fn rebuild(call: &Call, _: Nothing) -> Result {
    json(&call.own_archive()?.rebuild(|_| {})?)
}

#[derive(Deserialize, JsonSchema)]
struct Preview {
    /// Say what would change, and change nothing. It is true unless it is given.
    dry_run: Option<bool>,
}

impl Preview {
    fn is_dry(&self) -> bool {
        self.dry_run.unwrap_or(true)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Scope {
    /// Only this session.
    session_id: Option<String>,
    #[serde(flatten)]
    preview: Preview,
}

#[derive(Deserialize, JsonSchema)]
struct Expiry {
    /// The time to judge by, in RFC 3339; the host's own by default.
    #[schemars(with = "Option<String>")]
    now: Option<Timestamp>,
    #[serde(flatten)]
    scope: Scope,
}

fn expire_due(call: &Call, Expiry { now, scope }: Expiry) -> Result {
    let (now, session) = (now.unwrap_or_else(Timestamp::now), scope.session_id.as_deref());
    json(&call.service(async |service| service.expire_due(now, scope.preview.is_dry(), session).await)?)
}

/// Times are in RFC 3339.
#[derive(Deserialize, JsonSchema)]
struct Clocks {
    session_id: String,
    #[schemars(with = "Option<String>")]
    expected_started_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    expected_last_activity_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    source_started_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    source_last_activity_at: Option<Timestamp>,
    /// It is accepted, and no verdict depends on it.
    #[serde(rename = "now")]
    #[schemars(with = "Option<String>")]
    _now: Option<Timestamp>,
    #[serde(flatten)]
    preview: Preview,
}

fn repair_clock(call: &Call, input: Clocks) -> Result {
    let repair = ClockRepair {
        session_id: input.session_id,
        expected_started_at: input.expected_started_at,
        expected_last_activity_at: input.expected_last_activity_at,
        source_started_at: input.source_started_at,
        source_last_activity_at: input.source_last_activity_at,
    };
    json(&call.service(async |service| service.repair_clock(repair, input.preview.is_dry()).await)?)
}

fn repair_clocks(call: &Call, Scope { session_id, preview }: Scope) -> Result {
    json(&call.service(async |service| service.repair_clocks(session_id.as_deref(), preview.is_dry()).await)?)
}
