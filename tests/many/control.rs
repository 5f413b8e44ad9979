//! Commands over the link, on the real Claude Code. The model says what was run.

use std::fs;
use std::process::Stdio;
use std::thread;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, World, pinned_clis};
use serde_json::{Value, json};

use super::hub::{Hub, answer, connect};
use super::relay::Relay;
use crate::host::push_service::PushService;
use crate::rig::eventually;
use crate::watch::Watching;
use crate::world::{BINARY, Ran, list, text};

/// A machine with Claude Code, and an agent that is online.
struct Workstation {
    agent: Option<Watching>,
    world: World,
}

impl Workstation {
    fn new(hub: &Hub, url: &str, name: &str, flags: &[&str]) -> Self {
        let world = World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
        answer(&connect(
            world.command(BINARY),
            url,
            &hub.token("local", "machine --read-all"),
            &[&["--name", name], flags].concat(),
        ));
        let mut station = Self { agent: None, world };
        station.start_agent();
        eventually("it is online", || (hub.machine(name)["online"] == true).then_some(()));
        station
    }

    fn start_agent(&mut self) {
        self.agent = Some(Watching(self.world.command(BINARY).arg("watch").stdin(Stdio::null()).spawn().unwrap()));
    }

    fn attempt(&self, args: &[&str]) -> Ran {
        self.world.command(BINARY).arg("--json").args(args).stdin(Stdio::null()).output().unwrap().into()
    }

    fn launch_from(&self, hub: &Hub, name: &str) -> String {
        text(&hub.json(&["claude", "--detach", "--on", name, "--folder", self.world.workspace().as_str()])["id"])
    }
}

#[track_caller]
fn status_when(hub: &Hub, id: &str, field: &str, value: &str) -> Value {
    eventually(value, || {
        Some(hub.owner().get(&format!("/api/sessions/{id}/status")).json()).filter(|status| status[field] == value)
    })
}

/// Returns once the order that the host waits on is too old to begin.
fn wait_out_the_deadline(hub: &Hub) {
    let orders = rusqlite::Connection::open(hub.world.data_folder().join("host.db")).unwrap();
    let is_overdue = "SELECT coalesce(max(deadline) < unixepoch() * 1000, 0) FROM orders";
    eventually("the deadline", || orders.query_row(is_overdue, [], |row| row.get::<_, bool>(0)).unwrap().then_some(()));
}

/// The machine is linked to `holder`, and the person asks `asked`.
pub(super) fn a_permission_is_answered(holder: &Hub, asked: &Hub) {
    let mut station = Workstation::new(holder, &holder.url, "station", &["--control"]);
    station
        .world
        .model()
        .on("Count the pears", Script::new().shell("touch counted; echo $((6*7)) pears").say("All counted."));
    let pushes = PushService::start();
    [holder, asked].iter().for_each(|hub| hub.world.configure(&pushes.settings()));
    pushes.subscribe(&asked.owner(), "phone");
    let id = station.launch_from(asked, "station");
    assert_eq!(asked.json(&["send", &id, "Count the pears."])["state"], "delivered");
    assert!(asked.json(&["wait", &id, "--until", "blocked"])["waits"].to_string().contains("touch counted"));
    assert_eq!(asked.json(&["wall"])[0]["phase"], "blocked");
    assert!(!station.world.workspace().join("counted").exists());
    let screen = || asked.owner().get(&format!("/api/sessions/{id}/screen")).text;
    eventually("its screen comes over the link", || screen().contains("Count the pears.").then_some(()));
    eventually("it is pushed", || json!(pushes.pushes("phone", 0)).to_string().contains("touch counted").then_some(()));

    asked.json(&["answer", &id, "--allow"]);
    station.world.model().wait_for("42 pears").unwrap();
    asked.json(&["wait", &id, "--until", "idle"]);
    eventually("the reply is found", || (asked.found("\"all counted\"").len() == 1).then_some(()));
    pushes.pushes("phone", 3);

    station.agent = None;
    assert_eq!(status_when(asked, &id, "run", "unknown")["end"], Value::Null);
    assert!(asked.attempt(&["terminate", &id]).stderr.contains("[machine_offline]"));
    station.start_agent();
    status_when(asked, &id, "run", "running");
    asked.json(&["terminate", &id]);
    status_when(asked, &id, "run", "ended");
    let mut pushed = pushes.pushes("phone", 3);
    // Two processes may overtake each other.
    pushed[1..].sort_by_key(|push| push["withdrawn"] == false);
    let [wait, withdrawal, finish] = pushed.try_into().unwrap();
    assert_eq!(withdrawal["tag"], wait["tag"]);
    assert!(text(&finish["body"]).ends_with("All counted."), "{finish}");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_permission_on_one_machine_is_answered_from_another() {
    let hub = Hub::on_sqlite();
    a_permission_is_answered(&hub, &hub);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_permission_shows_and_is_answered_while_a_shipment_hangs() {
    let hub = Hub::on_sqlite();
    let relay = Relay::to(&hub.url);
    let station = Workstation::new(&hub, &relay.url, "station", &["--control"]);
    station.world.model().on("Count the pears", Script::new().shell("touch counted; echo $((6*7)) pears").say("Done."));
    let id = station.launch_from(&hub, "station");

    relay.hold_at("/api/link/v1/shipments");
    answer(&station.attempt(&["send", &id, "Count the pears."]));
    relay.wait_until_holding();
    status_when(&hub, &id, "phase", "blocked");
    hub.json(&["answer", &id, "--allow"]);
    assert_eq!(hub.json(&["status", &id])["waits"], json!([]));
    station.world.model().wait_for("42 pears").unwrap();

    assert!(hub.found("pears").is_empty());
    relay.release();
    eventually("the turn has arrived", || (!hub.found("\"42 pears\"").is_empty()).then_some(()));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_launch_waits_for_a_slow_shipment_so_that_its_id_is_known() {
    let hub = Hub::on_sqlite();
    let relay = Relay::to(&hub.url);
    let station = Workstation::new(&hub, &relay.url, "station", &["--control"]);
    relay.hold_at("/api/link/v1/shipments");
    let id = thread::scope(|scope| {
        let launch = scope.spawn(|| station.launch_from(&hub, "station"));
        relay.wait_until_holding();
        wait_out_the_deadline(&hub);
        relay.release();
        launch.join().unwrap()
    });
    assert_eq!(hub.json(&["status", &id])["run"], "running");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_session_is_resumed_on_another_machine_once_it_has_no_owner() {
    let hub = Hub::on_sqlite();
    let (first, second) =
        (Workstation::new(&hub, &hub.url, "first", &["--control"]), Workstation::new(&hub, &hub.url, "second", &[]));
    first.world.model().on("Count the pears", Script::new().say("All counted."));
    second.world.model().on("Weigh the quinces", Script::new().say("All weighed."));
    let id = first.launch_from(&hub, "first");
    hub.json(&["send", &id, "Count the pears."]);
    eventually("the reply has arrived", || (hub.found("\"all counted\"").len() == 1).then_some(()));

    let resume = ["resume", &id, "--detach", "--folder", second.world.workspace().as_str()];
    let refused = second.attempt(&resume);
    assert!(refused.code == Some(3) && refused.stderr.contains("running on first"), "{refused:?}");
    hub.json(&["terminate", &id]);
    status_when(&hub, &id, "run", "ended");
    let resumed = text(&answer(&second.attempt(&resume))["id"]);
    answer(&second.attempt(&["send", &resumed, "Weigh the quinces."]));
    let request = second.world.model().wait_for("Weigh the quinces").unwrap();
    assert!(request.mentions("Count the pears.") && request.mentions("All counted."), "{:#?}", request.messages);

    eventually("the second reply has arrived", || (hub.found("\"all weighed\"").len() == 1).then_some(()));
    assert_eq!(hub.found("pears").len(), 2);
    assert_eq!(hub.json(&["usage"])["total"], answer(&second.attempt(&["usage"]))["total"]);
    // Whatever its phase, the machine itself would refuse one of these for another reason.
    let verdicts = &status_when(&hub, &resumed, "run", "running")["actions"];
    assert_eq!(["send", "steer"].map(|action| text(&verdicts[action]["code"])), ["remote_control_off"; 2]);
    assert!(hub.attempt(&["send", &resumed, "Wash the figs."]).stderr.contains("[remote_control_off]"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_command_is_run_once_or_never_whatever_happens_to_the_link() {
    let mut hub = Hub::on_sqlite();
    let relay = Relay::to(&hub.url);
    let station = Workstation::new(&hub, &relay.url, "station", &["--control"]);
    let (id, model) = (station.launch_from(&hub, "station"), station.world.model());
    let prompts = ["Lose the order.", "Lose the outcome.", "Come too late.", "Be the last."];
    prompts.iter().for_each(|prompt| model.on(*prompt, Script::new().say("Done.")));
    let send =
        |hub: &Hub, prompt: &str| hub.attempt(&["send", &id, prompt, "--request-id", &prompt.replace([' ', '.'], "")]);
    let insist = |hub: &Hub, prompt: &str| {
        eventually(prompt, || (send(hub, prompt).code == Some(0)).then_some(()));
        answer(&station.attempt(&["wait", &id, "--until", "idle"]));
    };

    for (prompt, trap) in [(prompts[0], prompts[0]), (prompts[1], "/api/link/v1/outcome")] {
        relay.hold_at(trap);
        thread::scope(|scope| {
            scope.spawn(|| send(&hub, prompt));
            relay.wait_until_holding();
            relay.cut();
        });
        hub.restart();
        insist(&hub, prompt);
    }

    // The host stops waiting only after the deadline. The order arrives after that.
    relay.hold_at(prompts[2]);
    thread::scope(|scope| {
        let late = scope.spawn(|| send(&hub, prompts[2]));
        relay.wait_until_holding();
        wait_out_the_deadline(&hub);
        relay.release();
        assert!(late.join().unwrap().stderr.contains("[command_expired]"));
    });
    insist(&hub, prompts[3]);
    assert_eq!(prompts.map(|prompt| model.times_heard(prompt)), [1, 1, 0, 1]);
}

#[test]
#[ignore = "needs Claude Code"]
fn control_can_be_limited_to_folders_and_runs_console_turns() {
    let hub = Hub::on_sqlite();
    let station = Workstation::new(&hub, &hub.url, "station", &[]);
    let (outside, inside) = (station.world.workspace(), station.world.workspace().join("allowed"));
    fs::create_dir(&inside).unwrap();
    std::os::unix::fs::symlink(outside, inside.join("way-out")).unwrap();
    station.world.model().on("Count the pears", Script::new().say("All counted."));
    let turn = |folder: &str| json!({ "provider": "claude", "machine": "station", "folder": folder, "prompt": "Count the pears.", "request_id": "pears" });
    let run = |folder: &str| hub.owner().post("/api/run/report", turn(folder));
    assert_eq!(run(inside.as_str()).verdict(), "409 remote_control_off");

    answer(&station.attempt(&["connect", &hub.url, "--control-in", inside.as_str()]));
    for folder in [outside.to_owned(), inside.join(".."), inside.join("way-out")] {
        assert_eq!(run(folder.as_str()).verdict(), "409 remote_control_off", "{folder}");
    }
    let wide = json!({ "provider": "claude", "machine": "station", "folder": inside, "args": ["--add-dir", "/"] });
    assert_eq!(hub.owner().post("/api/launch", wide).verdict(), "409 remote_control_off");
    let report =
        eventually("the turn's end", || Some(run(inside.as_str())).filter(|answer| answer.status == 200)).json();
    assert!(report.to_string().contains("All counted."), "{report}");
    run(inside.as_str()).json();
    assert_eq!((station.world.model().times_heard("Count the pears"), list(hub.json(&["sessions"])).len()), (1, 1));
}

#[test]
#[ignore = "needs Claude Code"]
fn the_verbs_for_many_sessions_cross_the_link() {
    let hub = Hub::on_sqlite();
    let station = Workstation::new(&hub, &hub.url, "station", &["--control"]);
    let (model, folder) = (station.world.model(), station.world.workspace());
    let write = |name: &str| Script::new().call("Write", json!({"file_path": folder.join(name), "content": "x"}));
    model.on("Write one.", write("one"));
    model.on("Write two.", write("two").say("Both written."));
    let launch = ["claude", "--detach", "--on", "station", "--folder", folder.as_str(), "--title", "notes"];
    let id = text(&hub.json(&launch)["id"]);
    hub.json(&["send", "notes", "Write one."]);
    hub.json(&["wait", "last", "--until", "blocked"]);

    let second = ["send", "notes", "Write two.", "--queue", "--request-id", "two"];
    assert_eq!(hub.json(&second)["state"], "queued");
    hub.json(&["send", "notes", "Write three.", "--queue", "--request-id", "three"]);
    assert_eq!(hub.json(&["status", "notes"])["held"][1]["text"], "Write three.");
    assert_eq!(hub.json(&["unqueue", "notes", "three"])[0]["text"], "Write three.");
    hub.json(&["answer", "notes", "--allow", "--always"]);
    assert_eq!(hub.json(&[&second[..], &["--wait"]].concat())["reply"], "Both written.");
    assert!(folder.join("two").exists());
    assert_eq!(["Write two.", "Write three."].map(|prompt| model.times_heard(prompt)), [1, 0]);

    let [ended] = list(hub.json(&["terminate", "--all"])).try_into().unwrap();
    assert_eq!(json!([ended["id"], ended["state"]]), json!([id, "delivered"]));
}
