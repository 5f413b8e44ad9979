//! Every route succeeds, and its answer fits the schema that the OpenAPI document gives it.

use std::collections::BTreeSet;

use longhouse_archive::shipping::{Ends, Inventory};
use longhouse_core::MachineId;
use longhouse_proof::Digest;
use serde_json::{Value, json};

use super::push_service::PushService;
use super::routes::{Subject, routes};
use super::schemas::Schemas;
use super::served::{Answer, Caller, token};
use crate::backends::Deployment;
use crate::backends::archive::{NEEDS_THE_MODEL, furnish};
use crate::backends::control::{NEED_A_CLI, claude_world, opencode_world};
use crate::transcript::Transcript;
use crate::world::{World, text};

/// It is no operation, and needs a run that is live.
const SESSION_TOKENS: &str = "POST /api/sessions/{id}/tokens";

struct Checker {
    schemas: Schemas,
    succeeded: BTreeSet<String>,
}

impl Checker {
    fn new(reader: &Caller) -> Self {
        Self { schemas: Schemas::of(reader), succeeded: BTreeSet::new() }
    }

    #[track_caller]
    fn check(&mut self, route: &str, answer: &Answer) {
        let succeeded = answer.status < 400;
        if !succeeded || self.schemas.answers_with_json(route) {
            self.schemas.check(route, succeeded, &answer.text.parse().unwrap());
        }
        if succeeded {
            self.succeeded.insert(route.into());
        }
    }

    /// Calls a route that must succeed. `input` is the query of a `GET`, or else the body.
    #[track_caller]
    fn call(&mut self, caller: &Caller, name: &str, session: &str, input: impl ToString) -> Value {
        let route = routes().find(|route| route.name() == name).unwrap();
        let answer = route.call(caller, Subject { session, machine: "", token: "" }, &input.to_string());
        self.check(name, &answer);
        answer.json()
    }
}

fn needs_a_cli() -> BTreeSet<String> {
    NEED_A_CLI.into_iter().chain([SESSION_TOKENS]).map(String::from).collect()
}

/// The id of another machine, and a shipment of its one session.
fn another_machine() -> (MachineId, Vec<u8>) {
    let world = World::new();
    Transcript::new("afar").prompt("From afar").save(&world);
    world.run(&["sync"]);
    let registry = longhouse::registry(&world.environment());
    let archive = longhouse_archive::Archive::open(&world.data_folder(), registry).unwrap();
    let (machine, backlog) = (archive.machine_id().unwrap(), archive.backlog(&Inventory::default()).unwrap());
    let wanted: Vec<_> = backlog.changed.into_iter().map(|id| (id, Ends::default())).collect();
    let shipment = archive.pack(&machine, &wanted).unwrap().encode();
    (machine, shipment)
}

#[test]
fn every_route_that_needs_no_cli_succeeds_as_documented() {
    let world = World::new();
    furnish(&world);
    let Deployment { host, owner, .. } = &Deployment::of(&world);
    let [machine, publisher] = ["machine --read-all", "publisher"].map(|kind| host.caller(&token(&world, kind)));
    let mut checker = Checker::new(owner);
    let bundle = super::proofs::bundle(1);
    publisher.post("/api/internal/provider-capability-proofs", &bundle).json();
    let spare = text(&owner.post("/api/tokens", json!({ "kind": "machine" })).json()["id"]);
    let (machine_id, shipment) = another_machine();
    let (pushes, own_token) = (PushService::start(), text(&owner.get("/api/whoami").json()["token"]["id"]));
    let settings = std::fs::read_to_string(world.path(crate::sharing::CONFIG)).unwrap_or_default();
    world.configure(&(pushes.settings() + &settings));
    let subject = Subject { session: "leak", machine: machine_id.as_str(), token: &spare };

    for route in routes() {
        let answer = match route.path {
            "/signin" => route.call(&host.stranger(), subject, host.link.split_once('?').unwrap().1),
            "/api/internal/provider-capability-proofs" => route.call(&publisher, subject, &bundle),
            "/api/link/v1/shipments" => machine.send_bytes("POST", route.path, &shipment),
            "/api/push/subscription" if route.method == "PUT" => {
                route.call(owner, subject, &pushes.subscription("phone").to_string())
            }
            "/api/devices/{token}/trial" => route.call(owner, Subject { token: &own_token, ..subject }, ""),
            "/api/link/v1/evidence" => {
                let id = &owner.get("/api/sessions/afar/summary").json()["id"];
                route.call(&machine, Subject { session: id.as_str().unwrap(), ..subject }, route.example)
            }
            path if path.ends_with("{sha256}") => {
                owner.get(&path.replace("{sha256}", &Digest::of(super::proofs::LOG).to_string()))
            }
            _ if route.access == ["machine"] => route.call(&machine, subject, route.example),
            _ => route.call(owner, subject, route.example),
        };
        checker.check(&route.name(), &answer);
    }
    let never_succeeded = needs_a_cli().into_iter().chain([NEEDS_THE_MODEL.to_owned()]);
    assert_eq!(&checker.schemas.routes() - &checker.succeeded, never_succeeded.collect());
}

#[test]
#[ignore = "needs Claude Code and OpenCode"]
fn every_route_that_needs_a_cli_succeeds_as_documented() {
    let (world, hold) = claude_world();
    let Deployment { owner, .. } = &Deployment::with_cli(&world);
    let mut checker = Checker::new(owner);
    let launch = json!({ "provider": "claude", "folder": world.workspace() });
    let id = text(&checker.call(owner, "POST /api/launch", "", &launch)["id"]);
    let mut call = |route: &str, input: &str| checker.call(owner, route, &id, input);
    call(SESSION_TOKENS, r#"{"kind":"hook"}"#);
    call("POST /api/sessions/{id}/send", r#"{"text":"Count the pears.","request_id":"k"}"#);
    assert_eq!(call("GET /api/sessions/{id}/turn", "request_id=k")["reply"], "There are 42.");
    call("POST /api/sessions/{id}/send", r#"{"text":"Take long."}"#);
    hold.wait_until_reached().unwrap();
    call("POST /api/sessions/{id}/send", r#"{"text":"Later.","queue":true}"#);
    call("POST /api/sessions/{id}/unqueue", "");
    call("GET /api/sessions/{id}/screen", "");
    call("POST /api/sessions/{id}/steer", r#"{"text":"And be brief."}"#);
    call("POST /api/sessions/{id}/interrupt", "");
    call("POST /api/sessions/{id}/terminate", "");
    call("GET /api/sessions/{id}/wait", "until=ended");
    call("POST /api/sessions/{id}/resume", "");
    let mut carry =
        || call("POST /api/sessions/{id}/resume-as", r#"{"provider":"codex","request_id":"c"}"#)["id"].take();
    assert_eq!(carry(), carry());
    let turn =
        json!({ "provider": "claude", "folder": world.workspace(), "prompt": "Weigh the quinces.", "request_id": "a" });
    call("POST /api/run", &turn.to_string());
    assert_eq!(call("POST /api/run/report", &turn.to_string())["reply"], "Two kilos.");

    let world = opencode_world();
    let Deployment { owner, .. } = &Deployment::with_cli(&world);
    let id = text(&owner.get("/api/sessions").json()[0]["id"]);
    checker.call(owner, "POST /api/sessions/{id}/inject", &id, json!({ "text": "Pears cost 4." }));
    assert_eq!(checker.succeeded, needs_a_cli());
}
