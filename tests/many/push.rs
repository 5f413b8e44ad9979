//! What a host pushes of the sessions on other machines. `control.rs` has a real one; these reports are composed.

use jiff::Timestamp;
use longhouse_core::control::Wait;
use longhouse_store::Database;
use serde_json::{Value, json};

use super::hub::{Hub, answer, connect};
use crate::host::push_service::PushService;
use crate::host::served::Caller;
use crate::quota::{report, status_line};
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{World, text, wait_until};

/// A machine with one session, whose agent the test plays.
struct Laptop {
    link: Caller,
    id: String,
    state: Value,
}

impl Laptop {
    fn new(hub: &Hub, owner: &str) -> Self {
        let (world, token) = (World::new(), hub.token(owner, "machine"));
        answer(&connect(world.command(&[]), &hub.url, &token, &["--name", "laptop"]));
        Transcript::new("leak").in_folder(&format!("/home/dev/{owner}")).prompt("Fix the leak").save(&world);
        world.run(&["ship"]);
        let link = hub.caller(&token);
        let mut state = link.get("/api/sessions/leak/status").json();
        let id = text(&state["session"].take()["id"]);
        Self { link, id, state }
    }

    fn report(&mut self, changes: Value) {
        self.state.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let report = json!({ "states": { &self.id: self.state }, "behind": 0, "behind_for_seconds": 0 });
        self.link.post("/api/link/v1/report", report).json();
    }

    fn wait_for(&mut self, command: &str) {
        let waits = [Wait::permission(command, "Bash", command)];
        self.report(json!({ "run": "running", "run_id": "r1", "phase": "blocked", "waits": waits }));
    }

    fn end_turn(&mut self, outcome: &str, words: &str) {
        let turn = json!({ "outcome": outcome, "reply": words, "message": words });
        self.report(json!({ "phase": "idle", "waits": [], "last_turn": turn, "last_turn_at": Timestamp::now() }));
    }
}

/// `hubs` are the processes of one host, and `store` is its database.
pub(super) fn each_is_pushed_once_to_its_owner(hubs: &mut [Hub], store: &Database) {
    let service = PushService::start();
    let settings = format!("mask.patterns = ['ACME-[0-9]+']\n{}", service.settings());
    hubs.iter().for_each(|hub| hub.world.configure(&settings));
    hubs[0].administer(&["owner", "add", "guest"]);
    let (mut laptop, mut guests) = (Laptop::new(&hubs[0], "local"), Laptop::new(&hubs[0], "guest"));
    // A turn from before the subscription is no news.
    laptop.report(json!({ "run": "running", "run_id": "r1" }));
    laptop.end_turn("completed", "Long ago.");
    let guest = hubs[0].caller(&hubs[0].token("guest", "owner"));
    service.subscribe(&hubs[0].owner(), "phone");
    service.subscribe(&guest, "guest");
    let mut count = 0;
    let mut next = |title: &str, ending: &str| {
        count += 1;
        let push = service.pushes("phone", count).swap_remove(count - 1);
        assert!(push["title"] == title && text(&push["body"]).ends_with(ending), "push {count} is {push}");
        push
    };

    laptop.wait_for("deploy --key ACME-12345");
    let wait = next("claude in local needs permission", ": deploy --key [masked]");
    assert_eq!(wait["path"], format!("/sessions/{}", laptop.id));
    guests.wait_for("make");
    assert_eq!(service.titles("guest", 1), ["claude in guest needs permission"]);

    // Neither a restart nor the machine's silence withdraws it or tells it again. A durable question needs no machine.
    hubs[0].restart();
    store.run("UPDATE links SET online_until = 0", ()).unwrap();
    hubs[0].owner().post("/api/sessions/leak/questions", json!({ "prompt": "Which colour?" })).json();
    let question = next("claude in local has a question", "Which colour?");
    hubs[0].owner().post("/api/sessions/leak/answer", json!({ "answers": ["Teal"] })).json();
    assert_eq!(next("No longer waiting", "")["tag"], question["tag"]);
    laptop.report(json!({}));

    laptop.end_turn("completed", "Done with ACME-6.");
    let withdrawal = next("No longer waiting", "");
    assert_eq!(json!([withdrawal["tag"], withdrawal["withdrawn"]]), json!([wait["tag"], true]));
    next("claude in local has finished", ": Done with [masked].");
    laptop.end_turn("completed", "Done with ACME-6.");
    next("claude in local has finished", ": Done with [masked].");
    laptop.end_turn("interrupted", "");
    laptop.end_turn("failed", "ACME-7 is over its limit");
    next("claude in local has failed", ": [masked] is over its limit");
    laptop.report(json!({ "run": "ended", "end": { "reason": "exited", "code": 137 } }));
    next("claude in local has ended unexpectedly", ")");

    let desk = hubs[0].enrolled("desk");
    status_line(&desk, &report("a", 93.0));
    let _watching = Watching::start(&desk, "");
    assert_eq!(next("claude is near its 5h limit", "")["path"], "/cost");
    let quota = hubs[0].owner().get("/api/usage?machine=desk").json()["quota"].take();
    assert_eq!(json!([quota[0]["machine"], quota[0]["used_percent"]]), json!(["desk", 93.0]));
    for stranger in [&guest, &laptop.link] {
        assert_eq!(stranger.get("/api/quota").json(), json!([]));
    }
    assert_eq!([service.pushes("phone", 0).len(), service.pushes("guest", 0).len()], [count, 1]);

    // A machine that is removed will never report the end of its wait.
    let machine = text(&guest.get("/api/machines").json()[0]["id"]);
    guest.send("DELETE", &format!("/api/machines/{machine}"), "").json();
    assert_eq!(service.titles("guest", 2)[1..], ["No longer waiting"]);
    assert_eq!(guests.link.get("/api/sessions").verdict(), "401 token_invalid");
    assert_eq!(guest.get("/api/machines").json(), json!([]));
    assert_eq!(guest.get("/api/sessions").json()[0]["id"], guests.id);
    wait_until("the delivery is shown", || guest.get("/api/devices").json()[0]["push"]["last"]["at"].is_string());
}

#[test]
fn every_kind_of_notice_is_pushed_once_masked_and_to_its_owner_alone() {
    let hub = Hub::on_sqlite();
    let store = Database::sqlite(&hub.world.data_folder().join("host.db")).unwrap();
    each_is_pushed_once_to_its_owner(&mut [hub], &store);
}
