//! The limits of `docs/limits.md` that no test of their own subject passes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use crate::host::served::{Answer, Served, token};
use crate::transcript::Transcript;
use crate::world::{Ran, World, list, text};

const SHIPMENTS: &str = "/api/link/v1/shipments";
const TIMEOUT: Duration = Duration::from_secs(120);

#[track_caller]
fn assert_fails(ran: &Ran, code: i32, cause: &str) {
    assert!(ran.code == Some(code) && ran.stderr.contains(cause), "{ran:?}");
}

#[track_caller]
fn assert_declined(answer: &Answer, verdict: &str, cause: &str) {
    assert!(answer.verdict() == verdict && answer.text.contains(cause), "{answer:?}");
}

/// This many different words, each with a space after it.
fn words(count: usize) -> String {
    (0..count).map(|number| format!("w{number}x ")).collect()
}

fn sent(host: &Served, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(host.address()).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn status(stream: &TcpStream) -> String {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().into()
}

/// A request whose body never comes. The status 100 means that it was admitted, and is under way.
fn announce(host: &Served, secret: &str, path: &str, length: usize) -> (String, TcpStream) {
    let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {secret}\r\n");
    let stream = sent(host, &format!("{head}expect: 100-continue\r\ncontent-length: {length}\r\n\r\n"));
    (status(&stream), stream)
}

#[test]
fn a_price_file_has_8_mib() {
    let world = World::new();
    world.configure("prices = '~/p.json'");
    let table = r#"{"as_of": "2027-01-02", "models": {}}"#;
    world.write("p.json", table.to_owned() + &" ".repeat((8 << 20) - table.len()));
    world.run(&["usage"]);
    world.append("p.json", " ");
    assert_fails(&world.attempt(&["usage"]), 1, "larger than 8 MiB");
}

#[test]
fn an_agent_has_256_kib_of_front_matter_and_lies_within_7_folders() {
    let world = World::new();
    for (name, folders, bytes) in [("brief", 0, 255 << 10), ("wordy", 0, 256 << 10), ("near", 7, 1), ("far", 8, 1)] {
        let path = format!(".claude/agents/{}{name}.md", "d/".repeat(folders));
        world.write(path, format!("---\nname: {name}\ndescription: {}\n---\n", "a".repeat(bytes)));
    }
    let ran = world.run(&["--json", "agents", "--provider", "claude"]);
    let agents = list(ran.stdout.parse().unwrap());
    let own: Vec<_> = agents.iter().filter(|agent| agent["origin"] == "user").map(|own| text(&own["name"])).collect();
    assert_eq!(own, ["brief", "near"]);
    assert!(ran.stderr.contains("wordy.md") && ran.stderr.contains("within 256 KiB"), "{}", ran.stderr);
}

#[test]
fn a_search_heeds_64_words() {
    let world = World::new();
    Transcript::new("many").prompt(&words(64)).save(&world);
    assert!(world.found(&(words(63) + "absent")).is_empty());
    assert_eq!(world.found(&(words(64) + "absent")), ["many"]);
}

#[test]
fn recall_heeds_24_words() {
    let world = World::new();
    Transcript::new("zoo").prompt(&(words(24) + "narwhal")).save(&world);
    Transcript::new("newer").on("2026-03-02").prompt(&words(24)).save(&world);
    let best =
        |before| world.json(&["recall", &(words(before) + "narwhal")])["passages"][0]["session"]["native_id"].take();
    assert_eq!([best(23), best(24)], ["zoo", "newer"]);
}

#[test]
fn the_wall_has_200_rows() {
    let world = World::new();
    for number in 0..201 {
        Transcript::new(&format!("s{number}")).prompt("hi").save(&world);
    }
    assert_eq!(list(world.json(&["wall", "--since", "2026-01-01", "--limit", "201"])).len(), 200);
}

#[test]
fn a_request_id_has_200_bytes() {
    let world = World::new();
    // With no CLI to find, an id that is accepted gets no further than the search for one.
    let run = |bytes| -> Ran {
        let mut command = world.command(&["run", "hi", "--provider", "claude", "--request-id", &"k".repeat(bytes)]);
        command.env("PATH", world.path("bin")).output().unwrap().into()
    };
    assert_fails(&run(200), 1, "not on the PATH");
    assert_fails(&run(201), 3, "[bad_request_id]");
}

#[test]
fn an_owners_name_has_40_characters_and_a_tokens_100() {
    let world = World::new();
    world.run(&["owner", "add", &"a".repeat(40)]);
    assert_fails(&world.attempt(&["owner", "add", &"a".repeat(41)]), 2, "1 to 40");
    world.run(&["token", "create", "--kind", "owner", "--name", &"é".repeat(100)]);
    assert_fails(&world.attempt(&["token", "create", "--kind", "owner", "--name", &"é".repeat(101)]), 2, "at most 100");
}

#[test]
fn a_tool_call_has_100_patterns() {
    let world = World::new();
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));
    let call = |count| owner.post("/api/tools", json!({ "tool": "search_sessions", "mask": vec!["a"; count] }));
    assert_eq!(call(100).json()["is_error"], false);
    assert_declined(&call(101), "400 invalid_request", "100 patterns");
}

#[test]
fn a_machines_name_and_the_head_of_its_shipment_are_bounded() {
    let world = World::new();
    let host = Served::start(&world);
    let machine = host.caller(&token(&world, "machine"));
    let enrol = |bytes| {
        let enrolment = json!({ "machine": "laptop", "name": "a".repeat(bytes), "control": "off" });
        machine.post("/api/link/v1/enrolment", enrolment)
    };
    assert_declined(&enrol(256), "400 invalid_request", "255 bytes");
    assert_eq!(enrol(255).verdict(), "200");

    let named = json!({ "version": 1, "shipment": { "machine": "laptop", "name": "a".repeat(1001), "parcels": [] } });
    for (head, cause) in [(named.to_string(), "name is too long"), (" ".repeat((16 << 20) + 1), "at most 16 MiB")] {
        let packed = zstd::encode_all(format!("{head}\n").as_bytes(), 1).unwrap();
        assert_declined(&machine.send_bytes("POST", SHIPMENTS, &packed), "400 bad_shipment", cause);
    }
}

#[test]
fn a_token_has_64_requests_under_way_or_4_shipments_of_160_mib() {
    let world = World::new();
    let host = Served::start(&world);
    assert_eq!(announce(&host, &token(&world, "machine"), SHIPMENTS, (160 << 20) + 1).0, "413");
    for (kind, path, length, seats) in [("owner", "/api/verify", 2, 64), ("machine", SHIPMENTS, 160 << 20, 4)] {
        let secret = token(&world, kind);
        let held: Vec<_> = (0..seats).map(|_| announce(&host, &secret, path, length)).collect();
        assert!(held.iter().all(|(status, _)| status == "100"), "{held:?}");
        assert_eq!(announce(&host, &secret, path, length).0, "429");
        assert_eq!(announce(&host, &token(&world, kind), path, length).0, "100");
    }
}

#[test]
fn the_513th_connection_waits_for_another_to_close() {
    const REQUEST: &str = "GET /api/health HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let world = World::new();
    let host = Served::start(&world);
    let held: Vec<_> = (0..512).map(|_| sent(&host, REQUEST)).inspect(|open| assert_eq!(status(open), "200")).collect();

    let next = sent(&host, REQUEST);
    next.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(next.peek(&mut [0]).is_err());
    drop(held);
    next.set_read_timeout(Some(TIMEOUT)).unwrap();
    assert_eq!(status(&next), "200");
}

#[test]
fn a_links_connections_are_not_among_the_512() {
    let world = World::new();
    let host = Served::start(&world);
    let mut held = Vec::new();
    // A token may make 120 requests at once.
    for machine in 0..5 {
        let head = format!(
            "POST /api/link/v1/enrolment HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n",
            token(&world, "machine")
        );
        let body = json!({ "machine": format!("m{machine}"), "name": "laptop", "control": "on" }).to_string();
        let request = format!("{head}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        held.extend((0..104).map(|_| sent(&host, &request)).inspect(|open| assert_eq!(status(open), "200")));
    }
    // The last were not let in because the first had been closed for being idle.
    let mut first = &held[0];
    first.write_all(b"GET /api/health HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    assert!(BufReader::new(first).lines().any(|line| line.unwrap().contains("HTTP/1.1 200")));
}

#[test]
#[ignore = "needs 30 seconds"]
fn headers_and_a_body_that_never_end_are_given_up() {
    let world = World::new();
    let host = Served::start(&world);
    let mut unfinished = sent(&host, "GET /api/health HTTP/1.1\r\n");
    let (admitted, bodiless) = announce(&host, &token(&world, "owner"), "/api/verify", 2);
    assert_eq!([admitted, status(&bodiless)], ["100", "408"]);
    assert_eq!(unfinished.read(&mut [0]).unwrap(), 0);
}
