//! No route gives one owner anything of another's, or lets them change it.

use std::fs::File;

use serde_json::{Value, json};

use super::routes::{Subject, routes};
use super::served::{Caller, Served};
use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{World, files_under, list, text};

const ABSENT: &str = "absent";

/// All that is theirs holds their name: ids, texts, folders, questions and tokens.
struct Person {
    name: &'static str,
    owner: Caller,
    machine: Caller,
    session: Value,
    token_id: String,
}

fn history(name: &str) -> Transcript {
    let begun = Transcript::new(&format!("{name}-session")).in_folder(&format!("/home/{name}/{name}-shop"));
    begun.prompt(&format!("Fix the leak, says {name}")).file_tool("Edit", "/srv/pool.rs").reply("The leak is fixed.")
}

impl Person {
    /// `laptop` is connected with their machine token, and ships what it has.
    fn new(name: &'static str, account: &str, (world, host): (&World, &Served), laptop: &World) -> Self {
        let create = |kind: &[&str]| {
            world.json(&[&["token", "create", "--owner", account, "--name", name, "--kind"], kind].concat())
        };
        let (owner, machine) = (create(&["owner"]), create(&["machine", "--read-all"]));
        laptop.write("token", text(&machine["token"]));
        let mut connect = laptop.command(&["connect", &host.url, "--name", name]);
        assert!(connect.stdin(File::open(laptop.path("token")).unwrap()).output().unwrap().status.success());
        laptop.run(&["ship"]);
        let (token_id, owner) = (text(&machine["id"]), host.caller(&text(&owner["token"])));
        let session = owner.get(&format!("/api/sessions/{name}-session/summary")).json();
        owner.post(&format!("/api/sessions/{name}-session/questions"), json!({ "prompt": name })).json();
        Self { name, owner, machine: host.caller(&text(&machine["token"])), session, token_id }
    }

    fn shows_in(&self, answer: &str) -> bool {
        let marks = [self.name, &text(&self.session["id"]), &text(&self.session["machine_id"]), &self.token_id];
        marks.iter().any(|mark| answer.contains(mark))
    }

    fn belongings(&self) -> [Value; 4] {
        let session = format!("/api/sessions/{}-session", self.name);
        ["/api/tokens".into(), format!("{session}/questions"), format!("{session}/status"), session]
            .map(|path| self.owner.get(&path).json())
    }
}

struct Shared {
    host: Served,
    people: [Person; 2],
    homes: [World; 2],
}

fn shared_host() -> Shared {
    let homes = ["walrus", "ocelot"].map(|name| {
        let home = World::new();
        history(name).save(&home);
        Transcript::new(&format!("helper-{name}")).prompt(name).save_under(&format!("{name}-session"), &home);
        home
    });
    homes[0].configure("[tripwires]\nsession_usd = 0.000001\n");
    homes[0].run(&["owner", "add", "guest"]);
    let host = Served::start(&homes[0]);
    let people = [
        Person::new("walrus", "local", (&homes[0], &host), &World::new()),
        Person::new("ocelot", "guest", (&homes[0], &host), &homes[1]),
    ];
    Shared { host, people, homes }
}

#[test]
fn every_route_treats_another_s_session_and_token_as_if_there_were_none() {
    for (asking, asked) in [(0, 1), (1, 0)] {
        let shared = shared_host();
        let (me, other) = (&shared.people[asking], &shared.people[asked]);
        let (before, id, machine) =
            (other.belongings(), text(&other.session["id"]), text(&other.session["machine_id"]));
        let mut showing_my_own = 0;
        for route in routes().filter(|route| route.path != "/api/signout") {
            for (caller, session) in [(&me.owner, &*id), (&me.owner, other.name), (&me.machine, &*id)] {
                let answer =
                    route.call(caller, Subject { session, machine: &machine, token: &other.token_id }, route.example);
                showing_my_own += usize::from(me.shows_in(&answer.text));
                let mut said = answer.text;
                if route.names_something() {
                    // An answer may repeat the name that it was given, and must otherwise be that for an absent one.
                    said =
                        [session, &machine, &other.token_id].iter().fold(said, |said, name| said.replace(name, ABSENT));
                    let absent =
                        route.call(caller, Subject { session: ABSENT, machine: ABSENT, token: ABSENT }, route.example);
                    assert_eq!((answer.status, &said), (absent.status, &absent.text), "{}", route.name());
                    assert!(answer.status < 500, "{}: {said}", route.name());
                }
                assert!(!other.shows_in(&said), "{}: {said}", route.name());
            }
        }
        assert!(showing_my_own >= 24, "the examples find too little for this to show anything: {showing_my_own}");
        assert_eq!(other.belongings(), before);
    }
}

#[test]
fn evidence_asked_for_under_one_s_own_machine_holds_nothing_of_another_s() {
    let Shared { host: _host, people: [local, guest], homes: _homes } = &shared_host();
    let evidence = |session: &Value| {
        let wanted = json!([[session, { "unwanted": false, "streams": [] }]]);
        let answer = guest
            .machine
            .post("/api/link/v1/evidence", json!({ "machine": guest.session["machine_id"], "sessions": wanted }));
        (answer.status, answer.text)
    };
    assert_eq!(evidence(&local.session["id"]), evidence(&json!(ABSENT)));
    assert!(evidence(&guest.session["id"]).1.len() > evidence(&json!(ABSENT)).1.len());
}

#[test]
fn usage_and_projects_count_one_s_own_alone() {
    let shared = shared_host();
    for (person, home) in shared.people.iter().zip(&shared.homes) {
        assert_eq!(person.owner.get("/api/usage").json()["total"]["usage"], home.json(&["usage"])["total"]["usage"]);
        assert_eq!(list(person.owner.get("/api/projects").json()).len(), 1);
    }
}

#[test]
fn each_hears_of_their_own_changes_alone() {
    let Shared { host: _host, people, homes } = &shared_host();
    let [mut local, mut guest] = people.each_ref().map(|person| person.owner.listen());
    let about = |person: &Person| format!("session {}", json!({ "id": person.session["id"] }));

    history("ocelot").prompt("More").save(&homes[1]);
    homes[1].run(&["ship"]);
    assert_eq!(guest.next_change(), about(&people[1]));
    history("walrus").prompt("More").save(&homes[0]);
    assert_eq!(local.next_change(), about(&people[0]));
    people[1].owner.send("PATCH", "/api/sessions/ocelot-session", r#"{"title":"New"}"#).json();
    assert_eq!(guest.next_change(), about(&people[1]));
}

#[test]
fn a_guest_has_nothing_of_the_host_s_machine_and_their_tokens_end_with_them() {
    let Shared { host, people: [local, guest], homes } = &shared_host();
    let launch = json!({ "provider": "claude", "folder": homes[0].home() });
    assert_eq!(guest.owner.post("/api/launch", launch).verdict(), "409 machine_unknown");
    assert_eq!(guest.owner.post("/api/tokens", json!({ "kind": "publisher" })).verdict(), "400 invalid_request");
    let minted = host.caller(&text(&guest.owner.post("/api/tokens", json!({ "kind": "owner" })).json()["token"]));
    let browser = super::sign_in::browser(host, &text(&guest.owner.post("/api/signin-links", "").json()["url"]));
    for caller in [&minted, &browser] {
        let listed = caller.get("/api/sessions").text;
        assert!(guest.shows_in(&listed) && !local.shows_in(&listed), "{listed}");
    }

    homes[0].run(&["owner", "remove", "guest"]);
    assert_eq!([minted, browser].map(|caller| caller.get("/api/sessions").status), [401, 401]);
    homes[0].run(&["owner", "add", "guest"]);
    let successor = homes[0].json(&["token", "create", "--owner", "guest", "--kind", "owner"]);
    assert_eq!(host.caller(&text(&successor["token"])).get("/api/sessions").json(), json!([]));
}

/// Whether any file of the host's holds the guest's name, or its archive any evidence of theirs.
fn keeps_the_guest(host: &World) -> bool {
    let sql = "SELECT count(*) FROM blobs WHERE owner <> 1";
    let evidence: i64 = host.database().query_row(sql, [], |row| row.get(0)).unwrap();
    let archive = files_under(&host.data_folder()).into_iter().filter(|(path, _)| path.as_str().starts_with("archive"));
    evidence > 0 || archive.into_iter().any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains("ocelot"))
}

#[test]
fn removing_an_owner_offers_to_erase_their_data_and_touches_no_one_else_s() {
    for way in ["flag", "question", "later"] {
        let Shared { host: _host, people: [local, _], homes: [home, _] } = &shared_host();
        let before = local.belongings();
        assert!(keeps_the_guest(home));
        match way {
            "flag" => assert_eq!(home.json(&["owner", "remove", "guest", "--forget"])["sessions"], 2),
            "question" => {
                let mut terminal = Terminal::start(&home.command(&["owner", "remove", "guest"]), 20, 120);
                terminal.wait_for("erase their 2 sessions for good?");
                terminal.press("y\r");
                assert_eq!(terminal.exit_code(), Some(0));
            }
            _ => {
                assert!(home.run(&["owner", "remove", "guest"]).stderr.contains("`longhouse owner remove --forget`"));
                assert!(keeps_the_guest(home));
                home.run(&["owner", "remove", "--forget"]);
            }
        }
        assert!(!keeps_the_guest(home), "{way}");
        assert_eq!((local.belongings(), home.found("leak")), (before, vec!["walrus-session".into()]));
        home.run(&["verify"]);
    }
}
