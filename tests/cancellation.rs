//! Work whose client has gone.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use longhouse::{Backend, Cancellation, Event, ListSessions, Local, Session};
use longhouse_archive::{Archive, Error, Filter, Query, RecallOptions, Screen};
use serde_json::json;

use crate::host::served::{SERVE, Served, token};
use crate::mcp::Client;
use crate::transcript::Transcript;
use crate::world::{World, list, wait_until};

const DROPPED: &str = "dropped a request that nobody waits for";

fn local(world: &World) -> Local {
    Local::open(world.environment(), longhouse::registry(&world.environment())).unwrap()
}

/// Cancels at the first event that a search reads, and counts them all.
#[derive(Default)]
struct CancellingScreen {
    cancellation: Cancellation,
    events: Cell<usize>,
}

impl Screen for CancellingScreen {
    fn event(&self, _: &mut Event) -> bool {
        self.cancellation.cancel();
        self.events.set(self.events.get() + 1);
        true
    }

    fn title(&self, _: &Session) -> Option<String> {
        None
    }
}

#[test]
fn a_search_and_a_recall_stop_between_two_sessions() {
    const SESSIONS: usize = 12;
    let world = World::new();
    for number in 0..SESSIONS {
        Transcript::new(&format!("s{number}")).prompt("hello").reply(&format!("the pool leaks {number}")).save(&world);
    }
    let mut archive = local(&world).machine().archive().unwrap();
    archive.sync().unwrap();
    let (query, filter) = (Query::new(r#""pool leaks""#), Filter::default());
    for is_recall in [false, true] {
        let screen = CancellingScreen::default();
        let outcome = archive.cancellable(&screen.cancellation, |archive: &mut Archive| match is_recall {
            true => archive.screened(&screen).recall("pool leaks", &filter, &RecallOptions::default()).map(drop),
            false => archive.screened(&screen).search(&query, &filter).map(drop),
        });
        assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
        assert!((1..SESSIONS / 2).contains(&screen.events.get()), "{} events", screen.events.get());
    }
    assert_eq!(archive.search(&query, &filter).unwrap().len(), SESSIONS);
}

#[test]
fn a_cancelled_read_does_not_start() {
    let world = World::new();
    Transcript::new("one").prompt("hello").save(&world);
    let cancellation = Cancellation::default();
    cancellation.cancel();
    let error = local(&world).cancelled_by(cancellation).sessions(ListSessions::default()).unwrap_err();
    assert!(matches!(error.cause(), Some(Error::Cancelled)), "{error:?}");
    assert_eq!(list(world.json(&["sessions", "--no-sync"])).len(), 0);
}

fn logging(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(args);
    command.env("LONGHOUSE_LOG", "debug").stderr(File::create(world.path("log")).unwrap());
    command
}

fn times_logged(world: &World, text: &str) -> usize {
    fs::read_to_string(world.path("log")).unwrap().matches(text).count()
}

/// While the file is open, each read waits for some time to import a new session.
fn hold_up_reads(world: &World) -> File {
    let lock = File::create(world.data_folder().join("archive.lock")).unwrap();
    lock.lock().unwrap();
    Transcript::new("new").prompt("narwhal").save(world);
    lock
}

#[test]
fn a_host_drops_the_search_of_a_client_that_has_disconnected() {
    let world = World::new();
    let served = Served::run(&mut logging(&world, &SERVE));
    let (secret, address) = (token(&world, "owner"), served.address());
    let lock = hold_up_reads(&world);
    let headers = format!("Host: {address}\r\nAuthorization: Bearer {secret}\r\nlonghouse-catch-up: true");
    // On a loaded machine, one can be answered before its client has gone.
    wait_until("a search is dropped", || {
        let searches = times_logged(&world, "GET /api/search");
        let mut client = TcpStream::connect(address).unwrap();
        write!(client, "GET /api/search?q=narwhal HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        wait_until("the search has come", || times_logged(&world, "GET /api/search") > searches);
        drop(client);
        let patient = served.caller(&secret).with("longhouse-catch-up", "true");
        assert_eq!(patient.get("/api/search?q=narwhal").json(), json!([]));
        times_logged(&world, DROPPED) > 0
    });
    drop(lock);
}

#[test]
fn the_mcp_server_drops_a_call_that_was_cancelled() {
    let world = World::new();
    world.run(&["sync"]);
    let mut client = Client::run(logging(&world, &["mcp", "--all-projects"]));
    let _lock = hold_up_reads(&world);
    let call = json!({ "name": "recall", "arguments": { "query": "narwhal" } });
    let mut id = 100;
    wait_until("a call is dropped", || {
        id += 1;
        client.send(&json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call }));
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
        // This waits for the lock about as long as the call would.
        world.run(&["sessions"]);
        times_logged(&world, DROPPED) > 0
    });
}
