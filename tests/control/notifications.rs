//! What the watcher tells, and where.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use jiff::Timestamp;
use longhouse_agent::service::NewQuestion;
use serde_json::{Value, json};

use super::recorded::Recorded;
use super::{block_on, register, service, this_process};
use crate::resume::{stand_in, with_stand_ins};
use crate::transcript::Transcript;
use crate::watch::{Watching, wait_for_log};
use crate::world::{World, text, wait_until};

pub(super) const TO_FILE: &str = "[notify]\ncommand = ['/bin/sh', '-c', '/bin/cat >>\"$HOME/told\"']\n";

pub(super) fn told(home: &camino::Utf8Path, count: usize) -> Vec<Value> {
    let read = || fs::read_to_string(home.join("told")).unwrap_or_default();
    wait_until("notifications come", || read().matches('\n').count() >= count);
    read().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn titles(world: &World, count: usize) -> Vec<String> {
    told(world.home(), count).iter().map(|notification| text(&notification["title"])).collect()
}

/// Takes one request on loopback, and gives its body.
fn receiver(answer: &'static str) -> (String, JoinHandle<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!("[notify]\nwebhook = 'http://{}/hooks/private-key'\n", listener.local_addr().unwrap());
    let taking = thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        write!(stream.get_mut(), "HTTP/1.1 {answer}\r\ncontent-length: 0\r\n\r\n").unwrap();
        serde_json::from_slice(&body).unwrap()
    });
    (settings, taking)
}

#[test]
fn a_wait_is_told_masked_and_once_even_across_a_restart() {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    let settings = format!("mask.patterns = ['ACME-[0-9]+']\n{TO_FILE}");
    let watching = Watching::start(&world, &settings);

    session.ask("w1", "deploy --key ACME-12345\n\x1b[2Jnow", None);
    let [first] = told(world.home(), 1).try_into().unwrap();
    let name = format!("Fix the pool leak ({:.8})", session.id);
    assert_eq!(first["text"], format!("claude in shop needs permission: {name}: deploy --key [masked] now"));
    assert_eq!(json!([first["event"], first["session_id"], first["wait_id"]]), json!(["wait", session.id, "w1"]));

    drop(watching);
    let _watching = Watching::start(&world, &settings);
    block_on(service(&world).ask(&session.id, NewQuestion::new("Which colour?"))).unwrap();
    assert_eq!(titles(&world, 2), ["claude in shop needs permission", "claude in shop has a question"]);
}

#[test]
fn a_turn_that_is_over_between_two_looks_is_told_and_an_old_one_is_not() {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    let turn = || ["thinking", "idle"].map(|phase| session.note(json!({ "type": "phase", "phase": phase })));
    turn();
    let _watching = Watching::start(&world, TO_FILE);
    session.ask("w1", "make", None);
    assert_eq!(titles(&world, 1), ["claude in shop needs permission"]);

    turn();
    let finished = format!("claude in shop has finished: Fix the pool leak ({:.8})", session.id);
    assert_eq!(told(world.home(), 2)[1]["text"], finished);
    session.note(json!({ "type": "ended", "end": { "reason": "exited", "code": 137 } }));
    assert_eq!(titles(&world, 3)[2..], ["claude in shop has ended unexpectedly"]);
}

#[test]
fn a_failed_turn_is_told_as_failed_with_its_cause() {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    let _watching = Watching::start(&world, TO_FILE);
    session.ask("w1", "make", None);
    told(world.home(), 1);

    session.note(json!({ "type": "phase", "phase": "thinking" }));
    session.note(json!({ "type": "turn_ended", "outcome": "failed", "cause": "rate_limited", "message": "Slow down" }));
    session.note(json!({ "type": "phase", "phase": "idle" }));

    let failure = told(world.home(), 2).remove(1);
    assert_eq!(failure["text"], format!("claude in shop has failed: Fix the pool leak ({:.8}): Slow down", session.id));
    assert_eq!(failure["outcome"], "failed");
}

#[test]
fn a_shadow_session_is_told_of_from_the_registry() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    register(&world, "leak", "waiting", this_process().started);
    let _watching = Watching::start(&world, TO_FILE);
    told(world.home(), 1);

    register(&world, "leak", "idle", this_process().started);
    assert_eq!(titles(&world, 2), ["claude in shop waits for you", "claude in shop has finished"]);
}

#[test]
fn a_tripwire_is_posted_to_the_webhook_and_kinds_can_be_left_out() {
    let world = World::new();
    Recorded::new(&world).alive(false).ask("w1", "make", None);
    let (settings, taking) = receiver("200 OK");
    let _watching = Watching::start(&world, &format!("tripwires.session_usd = 2\n{settings}on = ['tripwire']"));

    let usage = json!({ "input_tokens": 1_000_000, "output_tokens": 0 });
    Transcript::new("dear").prompt("Go").spending(&Timestamp::now().to_string(), "claude-opus-4-5", usage).save(&world);

    let posted = taking.join().unwrap();
    let name = format!("Go ({:.8})", text(&posted["session_id"]));
    let spent = "$5.00 at list price, against a limit of $2.00";
    assert_eq!(posted["text"], format!("claude in shop is over its limit: {name}: {spent}"));
    assert_eq!((&posted["content"], &posted["allowed_mentions"]), (&posted["text"], &json!({"parse": []})));
}

#[test]
fn spending_with_no_price_is_told_as_perhaps_over_the_limit() {
    let world = World::new();
    let (settings, taking) = receiver("200 OK");
    let _watching = Watching::start(&world, &format!("tripwires.session_usd = 2\n{settings}"));
    let usage = json!({ "input_tokens": 1_000_000, "output_tokens": 0 });
    Transcript::new("new").prompt("Go").spending(&Timestamp::now().to_string(), "mystery-1", usage).save(&world);
    let posted = taking.join().unwrap();
    assert!(posted["text"].as_str().unwrap().starts_with("claude in shop may be over its limit"), "{posted}");
}

#[test]
fn they_are_off_until_set_and_a_place_that_fails_is_reported() {
    let world = World::new();
    assert!(world.attempt(&["notify"]).stderr.contains("notifications are off"));
    Recorded::new(&world).alive(false).ask("w1", "make", None);
    let _watching = Watching::start(&world, "");

    world.configure("[notify]\ncommand = ['/bin/false']");
    Transcript::new("leak").prompt("Fix it").save(&world);
    wait_for_log(&world, "a notification did not reach the command: /bin/false ended with");
}

#[test]
fn a_webhook_that_redirects_is_not_followed_and_its_url_is_not_shown() {
    let world = World::new();
    let (settings, taking) = receiver("307 Temporary Redirect\r\nlocation: /elsewhere");
    world.configure(&settings);

    let ran = world.attempt(&["notify"]);

    assert_eq!(taking.join().unwrap()["event"], "test");
    assert!(ran.code == Some(1) && ran.stderr.contains("307") && !ran.stderr.contains("private-key"), "{ran:?}");
    for (settings, wanted) in
        [("webhook = 'ftp://x'", "https://"), ("command = []", "give a program"), ("on = ['x']", "`wait`")]
    {
        world.configure(&format!("[notify]\n{settings}"));
        assert!(world.attempt(&["notify"]).stderr.contains(wanted), "{settings}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_desktop_gets_its_texts_after_the_end_of_the_options() {
    let world = World::new();
    stand_in(&world, "notify-send", r#"printf '%s|' "$@" >"$HOME/shown""#);
    world.configure("notify.desktop = true");

    assert!(with_stand_ins(&world, &["notify"]).output().unwrap().status.success());
    let shown = fs::read_to_string(world.path("shown")).unwrap();
    assert_eq!(shown, "--app-name=Longhouse|--|Longhouse|Notifications arrive here.|");
}
