//! Enrolling, shipping, and what a host refuses.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use longhouse_archive::Archive;
use longhouse_archive::shipping::{Ends, MAX_SHIPMENT_BYTES};
use serde_json::json;

use super::hub::{Hub, answer, connect};
use crate::transcript::Transcript;
use crate::watch::{Watching, wait_for_log};
use crate::world::{World, files_under, list, text, wait_until};

pub(super) const SHIPMENTS: &str = "/api/link/v1/shipments";

#[test]
fn a_running_agent_notices_connect_ships_appends_and_stops_at_disconnect() {
    let (hub, laptop) = (Hub::on_sqlite(), World::new());
    let session = Transcript::new("s1").prompt("narwhal").save(&laptop);
    let agent = Watching::start(&laptop, "");
    answer(&connect(laptop.command(&[]), &hub.url, &hub.token("local", "machine"), &["--name", "laptop"]));
    assert_eq!(fs::metadata(laptop.data_folder().join("connection.json")).unwrap().permissions().mode() & 0o777, 0o600);
    wait_until("it has arrived", || hub.found("narwhal") == ["laptop s1"]);
    let session = session.reply("ocelot").save(&laptop);
    wait_until("the append has arrived", || hub.found("ocelot") == ["laptop s1"]);
    wait_until("it is level", || hub.machine("laptop")["lag_seconds"] == 0);
    assert_eq!(laptop.json(&["machines"])[0]["online"], true);

    drop(agent);
    wait_until("it is offline", || hub.machine("laptop")["online"] == false);
    laptop.run(&["disconnect"]);
    session.reply("quokka").save(&laptop);
    assert!(laptop.attempt(&["ship"]).stderr.contains("connected to no host"));
    assert_eq!((hub.machine("laptop")["connected"].take(), hub.found("ocelot").len()), (json!(false), 1));
}

#[test]
fn a_machines_billing_setting_holds_on_the_host_and_follows_each_change() {
    let hub = Hub::on_sqlite();
    let (laptop, desk) = (hub.enrolled("laptop"), hub.enrolled("desk"));
    laptop.configure("billing.claude = 'api'");
    for (world, id) in [(&laptop, "s1"), (&desk, "s2")] {
        let usage = json!({ "input_tokens": 100_000, "output_tokens": 0 });
        Transcript::new(id).prompt("go").spending("2026-03-01T12:00:00Z", "claude-opus-4-5", usage).save(world);
        world.run(&["ship"]);
    }
    let actual = |id| hub.json(&["show", id])["session"]["cost"]["actual_usd"].take();
    assert_eq!([actual("s1"), actual("s2")], [json!(0.5), json!(null)]);
    assert_eq!(hub.json(&["usage"])["total"]["cost"]["actual_usd"], 0.5);

    laptop.configure("");
    laptop.run(&["ship"]);
    assert_eq!(actual("s1"), json!(null));
    let _agent = Watching::start(&laptop, "billing.claude = 'api'");
    wait_until("the setting has arrived", || actual("s1") == 0.5);
    laptop.configure("billing.claude = 'subscription'");
    Transcript::new("s3").prompt("go").save(&laptop);
    wait_until("the change has arrived", || actual("s1") == 0.0);
}

#[test]
fn a_machine_that_only_ships_is_heard_and_one_that_has_left_takes_no_commands() {
    let (hub, laptop) = (Hub::on_sqlite(), World::new());
    answer(&connect(laptop.command(&[]), &hub.url, &hub.token("local", "machine"), &["--name", "laptop", "--control"]));
    assert_eq!(hub.machine("laptop")["heard_at"], json!(null));
    laptop.run(&["ship"]);
    let heard = hub.machine("laptop");
    assert!(heard["heard_at"].is_string() && heard["online"] == false && heard["control"] == "on", "{heard}");
    laptop.run(&["disconnect"]);
    assert_eq!(hub.machine("laptop")["control"], "off");
}

#[test]
fn a_revoked_token_ends_the_link_and_a_new_one_brings_it_back() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    let _agent = Watching::start(&laptop, "");
    wait_until("it is online", || hub.machine("laptop")["online"] == true);
    let token = list(hub.json(&["token", "list"])).into_iter().find(|token| token["kind"] == "machine").unwrap();
    let diagnosis = || {
        let findings = list(serde_json::from_str(&laptop.attempt(&["--json", "doctor"]).stdout).unwrap());
        findings.into_iter().find(|finding| finding["topic"] == "link").unwrap()
    };
    assert_eq!(diagnosis()["severity"], "ok");
    hub.json(&["token", "revoke", &text(&token["id"])]);
    let revoked = diagnosis();
    assert!(revoked["severity"] == "failure" && text(&revoked["message"]).contains("revoked"), "{revoked}");
    assert_eq!(hub.machine("laptop")["online"], false);
    Transcript::new("s1").prompt("narwhal").save(&laptop);
    wait_for_log(&laptop, "has revoked this machine's token");
    assert_eq!(hub.found("narwhal"), [""; 0]);

    answer(&connect(laptop.command(&[]), &hub.url, &hub.token("local", "machine"), &[]));
    wait_until("it has arrived", || hub.found("narwhal") == ["laptop s1"]);
}

#[test]
fn connect_names_each_mistake_and_keeps_nothing() {
    let (hub, laptop) = (Hub::on_sqlite(), World::new());
    let taken = hub.token("local", "machine");
    answer(&connect(World::new().command(&[]), &hub.url, &taken, &[]));
    for (url, token, complaint) in [
        ("http://longhouse.invalid", &*taken, "--allow-http"),
        (&hub.url, "", "no token came"),
        (&hub.url, "lh_wrong", "unknown, revoked or lapsed"),
        (&hub.url, &hub.token("local", "owner"), "kind owner"),
        (&hub.url, &taken, "belongs to another machine"),
    ] {
        let ran = connect(laptop.command(&[]), url, token, &[]);
        assert!(ran.code != Some(0) && ran.stderr.contains(complaint), "{complaint}: {ran:?}");
        assert!(!laptop.data_folder().join("connection.json").exists());
    }
    let own = connect(hub.world.command(&[]), &hub.url, &hub.token("local", "machine"), &[]);
    assert!(own.stderr.contains("the host's own machine"), "{own:?}");
}

#[test]
fn an_excluded_folder_never_leaves_and_forgetting_stays_in_force() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    Transcript::new("early").in_folder("/srv/private").prompt("wombatsecret").save(&laptop);
    laptop.run(&["sync"]);
    laptop.configure("exclude = ['/srv/private']");
    Transcript::new("late").in_folder("/srv/private/deep").prompt("wombatsecret").save(&laptop);
    let here = Transcript::new("forgotten-here").prompt("narwhalsecret").save(&laptop);
    let there = Transcript::new("forgotten-there").prompt("ocelotsecret").save(&laptop);
    assert_eq!(laptop.json(&["ship"])["sessions"], 2);
    assert_eq!(hub.json(&["sessions", "--all", "--hidden"]), json!([]));

    laptop.run(&["forget", "forgotten-here", "--yes"]);
    hub.json(&["forget", "forgotten-there", "--yes"]);
    assert_eq!(hub.json(&["sessions", "--all"]), json!([]));
    here.reply("more").save(&laptop);
    there.reply("more").save(&laptop);
    laptop.run(&["ship"]);
    assert_eq!(hub.json(&["sessions", "--all"]), json!([]));
    let evidence: i64 = hub.world.database().query_row("SELECT count(*) FROM blobs", [], |row| row.get(0)).unwrap();
    assert_eq!(evidence, 0);
    for (path, bytes) in files_under(&hub.world.data_folder()) {
        assert!(!String::from_utf8_lossy(&bytes).contains("secret"), "{path}");
    }
}

#[test]
fn where_folders_are_excluded_a_session_waits_until_its_own_is_known() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    laptop.configure("exclude = ['/srv/private']");
    let begun = |id| Transcript::new(id).prompt("narwhal").amend("cwd", json!(null)).save(&laptop);
    let (open, private) = (begun("open"), begun("private"));
    let shipped = laptop.run(&["ship", "--json"]);
    assert_eq!(shipped.stderr.matches("is held back").count(), 2, "{shipped:?}");
    assert_eq!(hub.json(&["sessions", "--all"]), json!([]));

    open.prompt("more").save(&laptop);
    private.in_folder("/srv/private").prompt("more").save(&laptop);
    assert_eq!(laptop.json(&["ship"])["held_back"], json!([]));
    let [only] = list(hub.json(&["sessions", "--all"])).try_into().unwrap();
    assert_eq!(only["native_id"], "open");
}

#[test]
fn a_forget_during_an_outage_reaches_the_host_later() {
    let mut hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    Transcript::new("s1").prompt("narwhal").save(&laptop);
    laptop.run(&["ship"]);
    hub.kill();
    assert!(laptop.run(&["forget", "s1", "--yes"]).stderr.contains("the host has not been told yet"));
    assert_eq!(laptop.attempt(&["disconnect"]).code, Some(1));
    hub.restart();
    assert_eq!(laptop.json(&["ship"])["forgotten"], 1);
    assert_eq!(hub.found("narwhal"), [""; 0]);
}

#[test]
fn two_machines_with_one_native_id_stay_distinct_and_shared_history_counts_once() {
    let hub = Hub::on_sqlite();
    let (laptop, desk) = (hub.enrolled("laptop"), hub.enrolled("desk"));
    let shared = Transcript::new("s1").prompt("narwhal").reply("one").save(&laptop);
    shared.prompt("ocelot").reply("two").save(&desk);
    laptop.run(&["ship"]);
    desk.run(&["ship"]);
    assert_eq!(hub.found("narwhal"), ["desk s1", "laptop s1"]);
    assert_eq!(hub.found("ocelot"), ["desk s1"]);
    assert_eq!(hub.json(&["usage"])["total"], desk.json(&["usage"])["total"]);
    assert_eq!(list(hub.json(&["sessions", "--machine", "desk"])).len(), 1);
}

#[test]
fn another_machines_session_is_restored_here_and_overwrites_nothing() {
    let hub = Hub::on_sqlite();
    let (laptop, desk) = (hub.enrolled("laptop"), hub.enrolled_with("desk", "machine --read-all"));
    let session = Transcript::new("s1").prompt("narwhal").save(&laptop);
    Transcript::new("helper").prompt("ocelot").save_under("s1", &laptop);
    laptop.run(&["ship"]);
    let id = text(&laptop.json(&["sessions"])[0]["id"]);

    let refused = hub.enrolled("confined").attempt(&["restore", &id]);
    assert!(refused.code != Some(0) && refused.stderr.contains("--read-all"), "{refused:?}");
    for world in [&desk, &hub.world] {
        world.write(session.path(), "something else\n");
        assert_eq!(world.attempt(&["restore", &id]).code, Some(3));
        fs::remove_file(world.path(session.path())).unwrap();
        assert_ne!(world.json(&["restore", &id])["session"]["id"], id);
        assert_eq!(files_under(&world.path(".claude")), files_under(&laptop.path(".claude")));
    }
    assert!(!files_under(&desk.data_folder()).keys().any(|path| path.as_str().contains("fetched")));
}

/// All of a home's archive, as it would travel.
pub(super) fn shipment(world: &World) -> Vec<u8> {
    world.run(&["sync"]);
    let archive = Archive::open(&world.data_folder(), longhouse_core::Registry::default()).unwrap();
    let all = archive.backlog(&Default::default()).unwrap().changed.into_iter().map(|id| (id, Ends::default()));
    archive.pack(&archive.machine_id().unwrap(), &all.collect::<Vec<_>>()).unwrap().encode()
}

#[test]
fn a_bad_shipment_is_refused_and_harms_nothing() {
    let (hub, laptop, token) = {
        let hub = Hub::on_sqlite();
        let token = hub.token("local", "machine");
        (hub, World::new(), token)
    };
    Transcript::new("s1").prompt("narwhal").save(&laptop);
    let (good, caller) = (shipment(&laptop), hub.caller(&token));
    assert_eq!(caller.send_bytes("POST", SHIPMENTS, &good).verdict(), "403 not_enrolled");
    answer(&connect(laptop.command(&[]), &hub.url, &token, &["--name", "laptop"]));
    let desk = hub.enrolled("desk");
    Transcript::new("s2").prompt("narwhal").save(&desk);

    let (good, plain) = (shipment(&laptop), String::from_utf8(zstd::decode_all(&good[..]).unwrap()).unwrap());
    let altered = |from, to| zstd::encode_all(plain.replace(from, to).as_bytes(), 1).unwrap();
    let bomb = zstd::encode_all(std::io::Read::take(std::io::repeat(0), 2 * MAX_SHIPMENT_BYTES as u64), 1).unwrap();
    for (bad, complaint) in [
        (altered("narwhal", "walrusy"), "do not match their hash"),
        (altered("{\"version\":1,", "{\"version\":2,"), "upgrade the older side"),
        (altered("\"start\":0", "\"start\":9"), "starts past the end"),
        (good[..good.len() / 2].to_vec(), "cannot be unpacked"),
        (bomb, "unpacks to more than"),
        (shipment(&desk), "another machine"),
    ] {
        let refused = caller.send_bytes("POST", SHIPMENTS, &bad);
        assert!(
            refused.verdict() == "400 bad_shipment" && refused.text.contains(complaint),
            "{complaint}: {refused:?}"
        );
        assert_eq!(hub.json(&["sessions", "--all"]), json!([]));
    }
    for _ in 0..2 {
        caller.send_bytes("POST", SHIPMENTS, &good).json();
    }
    assert_eq!(hub.found("narwhal"), ["laptop s1"]);
    assert_eq!(hub.json(&["show", "s1"])["events"], laptop.json(&["show", "s1"])["events"]);
}

#[test]
fn a_machine_speaks_only_for_itself() {
    let (hub, laptop) = (Hub::on_sqlite(), World::new());
    let (desk, token) = (hub.enrolled("desk"), hub.token("local", "machine"));
    Transcript::new("s1").prompt("narwhal").save(&desk);
    desk.run(&["ship"]);
    let (session, liar) = (desk.sessions().remove(0), hub.caller(&token));
    let claim = json!({ "machine": session["machine_id"], "name": "desk", "control": "on" });
    assert_eq!(liar.post("/api/link/v1/enrolment", &claim).verdict(), "409 enrolled_otherwise");
    answer(&connect(laptop.command(&[]), &hub.url, &token, &[]));
    assert_eq!(liar.post("/api/link/v1/forget", json!({ "sessions": [session["id"]] })).verdict(), "403 other_machine");
    let mut state = hub.json(&["status", "s1"]);
    state["run"] = json!("running");
    liar.post(
        "/api/link/v1/report",
        json!({ "states": { text(&session["id"]): state }, "behind": 0, "behind_for_seconds": 0 }),
    )
    .json();
    assert_eq!(hub.json(&["status", "s1"])["run"], "unknown");

    hub.administer(&["owner", "add", "other"]);
    let stranger = hub.caller(&hub.token("other", "machine"));
    stranger.post("/api/link/v1/enrolment", &claim).json();
    assert_eq!(stranger.post("/api/link/v1/inventory", "").json()["sessions"], json!({}));
    assert_eq!(stranger.post("/api/link/v1/kin", json!({ "sessions": [session["id"]] })).verdict(), "404 no_session");
    let wanted = json!({ "machine": session["machine_id"], "sessions": [[session["id"], Ends::default()]] });
    assert_ne!(stranger.post("/api/link/v1/evidence", wanted).status, 200);
    stranger.post("/api/link/v1/forget", json!({ "sessions": [session["id"]] })).json();
    assert_eq!(hub.found("narwhal"), ["desk s1"]);
}

#[test]
fn a_session_that_cannot_be_shipped_holds_up_no_other() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    Transcript::new("damaged").on("2026-03-09").prompt("narwhal").save(&laptop);
    laptop.run(&["sync"]);
    laptop.database().execute("DELETE FROM blobs", []).unwrap();
    Transcript::new("whole").prompt("narwhal").save(&laptop);
    let ran = laptop.attempt(&["ship"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("damaged"), "{ran:?}");
    assert_eq!(hub.found("narwhal"), ["laptop whole"]);
}
