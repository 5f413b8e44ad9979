//! What the watcher tells, and where.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use jiff::Timestamp;
use longhouse_agent::notification::{Webhook, WebhookFormat};
use longhouse_agent::service::NewQuestion;
use serde_json::{Value, json};

use super::recorded::Recorded;
use super::{block_on, register, service, this_process};
use crate::host::served::Served;
use crate::quota::{report, status_line};
use crate::resume::{stand_in, with_stand_ins};
use crate::transcript::Transcript;
use crate::watch::{Watching, wait_for_log};
use crate::world::{World, text, wait_until};

pub(crate) const TO_FILE: &str = "[notify]\ncommand = ['/bin/sh', '-c', '/bin/cat >>\"$HOME/told\"']\n";

pub(crate) fn told(home: &camino::Utf8Path, count: usize) -> Vec<Value> {
    let read = || fs::read_to_string(home.join("told")).unwrap_or_default();
    wait_until("notifications come", || read().matches('\n').count() >= count);
    read().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn titles(world: &World, count: usize) -> Vec<String> {
    told(world.home(), count).iter().map(|notification| text(&notification["title"])).collect()
}

/// Takes one request on loopback, and gives its JSON.
fn receiver(answer: &'static str) -> (String, JoinHandle<Value>) {
    receiver_at("/hooks/private-key", answer, |_, body| serde_json::from_str(&body).unwrap())
}

/// `read` is given the request's first line and its body.
fn receiver_at<T: Send + 'static>(
    path: &str,
    answer: &'static str,
    read: fn(String, String) -> T,
) -> (String, JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!("[notify]\nwebhook = 'http://{}{path}'\n", listener.local_addr().unwrap());
    let taking = thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        write!(stream.get_mut(), "HTTP/1.1 {answer}\r\ncontent-length: 0\r\n\r\n").unwrap();
        read(head[0].clone(), String::from_utf8(body).unwrap())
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

#[test]
fn a_finish_has_the_branch_and_the_start_of_the_reply_and_a_link_while_a_host_runs() {
    let world = World::new();
    let reply = format!("Closed it with ACME-12345.\n{}", "More. ".repeat(200));
    let session = Transcript::new("leak").prompt("Fix it").reply(&reply);
    let on_branch = |line: &String| line.replacen('{', r#"{"gitBranch":"fix/pool","#, 1);
    world.write(session.path(), session.lines.iter().map(on_branch).collect::<String>());
    register(&world, "leak", "waiting", this_process().started);
    let _watching = Watching::start(&world, &format!("mask.patterns = ['ACME-[0-9]+']\n{TO_FILE}"));
    assert_eq!(told(world.home(), 1)[0]["link"], Value::Null);

    let host = Served::start(&world);
    register(&world, "leak", "idle", this_process().started);
    let finish = told(world.home(), 2).remove(1);
    let (id, body) = (text(&finish["session_id"]), text(&finish["body"]));
    assert!(body.starts_with(&format!("Fix it ({id:.8}) on fix/pool: Closed it with [masked]. More.")), "{body}");
    assert!(body.len() <= 400 && body.ends_with('…'), "{body}");
    let link = format!("{}/sessions/{id}", host.url);
    assert_eq!(json!([finish["branch"], finish["link"]]), json!(["fix/pool", link]));
    assert!(text(&finish["text"]).ends_with(&link));

    drop(host);
    register(&world, "leak", "waiting", this_process().started);
    assert_eq!(told(world.home(), 3)[2]["link"], Value::Null);
}

#[test]
fn a_quota_is_told_once_near_its_limit_and_once_at_it() {
    let world = World::new();
    for (used, count) in [(89.9, 0), (91.0, 1), (95.0, 1), (100.0, 2)] {
        status_line(&world, &report("a", used));
        // It is told in the same look as the quota, and so shows that the look is over.
        let marker = format!("marker-{used}");
        let _watching = Watching::start(&world, TO_FILE);
        Transcript::new(&marker).prompt(&marker).save(&world);
        register(&world, &marker, "waiting", this_process().started);
        wait_until("the look is over", || json!(told(world.home(), 0)).to_string().contains(&marker));
        let of_quota = || told(world.home(), 0).into_iter().filter(|it| it["event"] == "quota").collect::<Vec<_>>();
        wait_until("the quota is told", || of_quota().len() >= count);
        assert_eq!(of_quota().len(), count, "at {used}");
    }
    let told = told(world.home(), 0);
    let texts: Vec<_> = told.iter().filter(|it| it["event"] == "quota").map(|it| text(&it["text"])).collect();
    assert_eq!(
        texts,
        [
            "claude is near its 5h limit: 91% of claude five_hour is used; it resets Fri 00:00",
            "claude has reached its 5h limit: 100% of claude five_hour is used; it resets Fri 00:00",
        ]
    );
}

#[test]
fn a_url_says_which_service_it_is_for() {
    for (url, format) in [
        ("https://ntfy.sh/agents", WebhookFormat::Ntfy),
        ("https://me:key@NTFY.example.com:8443/agents?auth=x", WebhookFormat::Ntfy),
        ("https://hooks.slack.com/services/T0/B0/key", WebhookFormat::Slack),
        ("https://discord.com/api/webhooks/12/key", WebhookFormat::Discord),
        ("https://discord.com/api/v10/webhooks/12/key?thread_id=3", WebhookFormat::Discord),
        ("https://discord.com/api/webhooks/12/key/slack", WebhookFormat::Slack),
        ("https://example.com/api/webhooks/agents/key", WebhookFormat::Json),
        ("https://ntfy@example.com/ntfy", WebhookFormat::Json),
    ] {
        assert_eq!(Webhook::try_from(url.to_owned()).unwrap().format(), format, "{url}");
    }
}

#[test]
fn each_service_gets_its_own_form_in_which_a_request_stays_text() {
    const REQUEST: &str = "echo <!channel> [é](x) @everyone";
    let posted = |path: &str, more: &str| {
        let world = World::new();
        Recorded::new(&world).alive(false).ask("w1", REQUEST, None);
        let (settings, taking) = receiver_at(path, "200 OK", |line, body| (line, body));
        let _watching = Watching::start(&world, &format!("{settings}{more}"));
        taking.join().unwrap()
    };
    let (line, body) = posted("/agents?auth=x", "webhook_format = 'ntfy'");
    assert_eq!(line, "POST /agents?auth=x&title=claude%20in%20shop%20needs%20permission&priority=high HTTP/1.1");
    assert!(body.starts_with("Fix the pool leak (") && body.ends_with(REQUEST), "{body}");

    let slack: Value = serde_json::from_str(&posted("/services/T0/B0/key", "").1).unwrap();
    assert!(text(&slack["text"]).starts_with("claude in shop needs permission\nFix the pool leak"), "{slack}");
    assert!(text(&slack["text"]).ends_with("echo &lt;!channel&gt; [é](x) @everyone") && slack["mrkdwn"] == false);

    let discord: Value = serde_json::from_str(&posted("/api/webhooks/12/key", "").1).unwrap();
    assert!(text(&discord["content"]).ends_with(r"echo \<!channel\> \[é\](x) @everyone"), "{discord}");
    assert_eq!(discord["allowed_mentions"], json!({ "parse": [] }));
}
