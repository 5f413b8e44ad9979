//! A machine's token reads its own machine, and nothing of the owner's others.

use std::fs::File;

use serde_json::{Value, json};

use super::routes::{Subject, routes};
use super::served::{Caller, Served, token};
use crate::transcript::Transcript;
use crate::world::{World, list, text};

const ABSENT: &str = "absent";

/// All that is a machine's holds its name.
fn history(name: &str) -> Transcript {
    let begun = Transcript::new(&format!("{name}-session")).in_folder(&format!("/home/{name}/{name}-shop"));
    begun.prompt(&format!("Fix the leak, says {name}")).file_tool("Edit", "/srv/pool.rs").reply("The leak is fixed.")
}

/// The host's own machine holds the walrus, and two others the ocelot and the quokka.
struct Machines {
    owner: Caller,
    /// The quokka's token.
    confined: Caller,
    host: Served,
    homes: [World; 3],
}

fn machines() -> Machines {
    let homes = ["walrus", "ocelot", "quokka"].map(|name| {
        let home = World::new();
        history(name).save(&home);
        home
    });
    let host = Served::start(&homes[0]);
    let [_, confined] = [(&homes[1], "ocelot"), (&homes[2], "quokka")].map(|(home, name)| {
        let secret = token(&homes[0], "machine");
        home.write("token", &secret);
        let mut connect = home.command(&["connect", &host.url, "--name", name]);
        assert!(connect.stdin(File::open(home.path("token")).unwrap()).output().unwrap().status.success());
        home.run(&["ship"]);
        host.caller(&secret)
    });
    Machines { owner: host.caller(&token(&homes[0], "owner")), confined, host, homes }
}

impl Machines {
    fn session(&self, name: &str) -> Value {
        self.owner.get(&format!("/api/sessions/{name}-session/summary")).json()
    }

    fn marks(&self, name: &str) -> [String; 3] {
        let session = self.session(name);
        [name.into(), text(&session["id"]), text(&session["machine_id"])]
    }
}

#[test]
fn every_route_treats_another_machine_s_session_as_if_there_were_none() {
    for name in ["walrus", "ocelot"] {
        let machines = machines();
        machines.owner.post(&format!("/api/sessions/{name}-session/questions"), json!({ "prompt": name })).json();
        let marks = machines.marks(name);
        let unenrolled = machines.host.caller(&token(&machines.homes[0], "machine"));
        let mut showing_its_own = 0;
        // These two refuse a whole id that is another machine's, and give nothing of it.
        let names_a_whole_id = |path: &str| path.ends_with("/enrolment") || path.ends_with("/v1/forget");
        for route in routes().filter(|route| route.access.contains(&"machine") && !names_a_whole_id(route.path)) {
            for (caller, session) in [(&machines.confined, &*marks[1]), (&machines.confined, name), (&unenrolled, name)]
            {
                let answer = route.call(caller, Subject { session, machine: &marks[2], token: "" }, route.example);
                showing_its_own += usize::from(answer.text.contains("quokka"));
                let mut said = answer.text;
                if route.names_something() {
                    said = said.replace(session, ABSENT).replace(&marks[2], ABSENT);
                    let absent =
                        route.call(caller, Subject { session: ABSENT, machine: ABSENT, token: "" }, route.example);
                    assert_eq!((answer.status, &said), (absent.status, &absent.text), "{}", route.name());
                }
                assert!(answer.status < 500, "{}: {said}", route.name());
                assert!(!marks.iter().any(|mark| said.contains(mark)), "{}: {said}", route.name());
            }
        }
        assert!(showing_its_own >= 14, "the examples find too little for this to show anything: {showing_its_own}");
    }
}

#[test]
fn no_filter_tool_total_or_score_reaches_another_machine() {
    let machines = machines();
    let (confined, own_home) = (&machines.confined, &machines.homes[2]);
    assert_eq!(confined.get("/api/sessions?machine=ocelot").json(), json!([]));
    assert_eq!(confined.get("/api/usage").json()["total"]["usage"], own_home.json(&["usage"])["total"]["usage"]);
    assert_eq!(confined.get("/api/search?q=leak").json()[0]["score"], own_home.json(&["search", "leak"])[0]["score"]);
    let suggested = |caller: &Caller| list(caller.get("/api/suggest?q=walrsu+oceolt+quokak").json()).len();
    assert_eq!([suggested(confined), suggested(&machines.owner)], [1, 3]);
    let id = &machines.session("ocelot")["id"];
    for (tool, arguments) in [
        ("search_sessions", json!({ "query": "leak" })),
        ("recall", json!({ "query": "leak" })),
        ("get_session_detail", json!({ "session_id": id })),
        ("tail", json!({ "session_id": id })),
        ("peers", json!({ "active_only": false })),
    ] {
        let reply = confined.post("/api/tools", json!({ "tool": tool, "arguments": arguments })).json().to_string();
        assert!(!reply.contains("ocelot") && !reply.contains("walrus"), "{tool}: {reply}");
    }
    let forgotten = confined.post("/api/link/v1/forget", json!({ "sessions": ["ocelot", &text(id)[..1]] })).json();
    assert_eq!(forgotten["sessions"], json!([]));
}

#[test]
fn a_machine_hears_of_its_own_changes_alone() {
    let machines = machines();
    let (mut all, mut own) = (machines.owner.listen(), machines.confined.listen());
    let about = |name| format!("session {}", json!({ "id": machines.session(name)["id"] }));
    for (home, name) in [(&machines.homes[1], "ocelot"), (&machines.homes[2], "quokka")] {
        history(name).prompt("More").save(home);
        home.run(&["ship"]);
        assert_eq!(all.next_change(), about(name));
    }
    assert_eq!(own.next_change(), about("quokka"));
}

#[test]
fn a_token_reads_all_if_it_was_made_to_or_was_stored_before_there_was_a_choice() {
    let world = World::new();
    history("walrus").save(&world);
    let stored = token(&world, "machine");
    let first_format = "ALTER TABLE tokens DROP COLUMN confined; ALTER TABLE tokens DROP COLUMN issuer;
                        ALTER TABLE sign_in_codes DROP COLUMN issuer; ALTER TABLE links DROP COLUMN fingerprint;
                        ALTER TABLE tokens DROP COLUMN used_at; ALTER TABLE links DROP COLUMN quota;
                        DROP TABLE push_keys; DROP TABLE push_subscriptions; DROP TABLE push_seen;
                        PRAGMA user_version = 1";
    rusqlite::Connection::open(world.data_folder().join("host.db")).unwrap().execute_batch(first_format).unwrap();
    let host = Served::start(&world);
    let asked = json!({ "kind": "machine", "read_all": true });
    let over_http = text(&host.caller(&token(&world, "owner")).post("/api/tokens", asked).json()["token"]);
    let seen = [stored, token(&world, "machine --read-all"), over_http, token(&world, "machine")]
        .map(|secret| list(host.caller(&secret).get("/api/sessions").json()).len());
    assert_eq!(seen, [1, 1, 1, 0]);
    assert_eq!(world.attempt(&["token", "create", "--kind", "owner", "--read-all"]).code, Some(2));
}
