//! Proofs go from the machine that made them to a host, through the commands and the routes.

use std::io::{Seek, Write};
use std::process::Command;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use longhouse_agent::Machine;
use longhouse_core::control::Mode;
use longhouse_core::{Environment, ProviderId};
use longhouse_proof::*;
use serde_json::{Value, json};

use crate::host::served::{SERVE, Served};
use crate::world::{Ran, World, text};

/// The version of the CLI that every attempt names.
pub(crate) const VERSION: &str = "2.1.358";
pub(super) const RECEIPT: &str = r#"{"survivors":0}"#;

/// The one requirement of Claude Code's `steer`.
static STEER: LazyLock<Requirement> = LazyLock::new(|| {
    let nobody = Environment::new("/nowhere");
    let machine = Machine::new(nobody.clone(), longhouse_providers::registry(&nobody)).unwrap();
    let all = longhouse_qualify::requirements(machine.registry());
    all.into_iter().find(|it| it.provider == ProviderId::new("claude") && it.capability == "steer").unwrap()
});

/// Adds an attempt at it, with `log` as its evidence.
pub(crate) fn add(bundle: &mut Bundle, outcome: ProofOutcome, seconds_ago: i64, log: &str) {
    let steer = &*STEER;
    let attempt = Attempt {
        subject: Subject {
            provider: steer.provider.clone(),
            provider_version: Some(VERSION.into()),
            executable_digest: Some(Digest::of("executable")),
            longhouse_build: "build".into(),
            adapter_digest: Digest::of("adapter"),
            platform: "linux-x86_64".into(),
            mode: Mode::Helm,
        },
        claim: Claim {
            scenario: steer.scenario.clone(),
            scenario_revision: steer.minimum_revision,
            oracle_digest: Digest::of("oracle"),
            assertion: steer.assertion.clone(),
            variant: None,
            outcome,
        },
        evidence_class: EvidenceClass::LiveNoToken,
        generated_at: Timestamp::now() - SignedDuration::from_secs(seconds_ago),
        producer: "a test".into(),
        invocation_id: "run".into(),
    };
    let mut artifacts = Artifacts::new(&serde_json::from_str(RECEIPT).unwrap());
    artifacts.add("log", "text/plain", log.as_bytes());
    bundle.add(attempt, &artifacts).unwrap();
}

pub(crate) fn store_of(world: &World) -> ProofStore {
    ProofStore::open(&world.data_folder().join("proofs.db")).unwrap()
}

/// A machine that has made one passing proof.
pub(super) fn publisher(log: &str) -> World {
    let (world, mut bundle) = (World::new(), Bundle::new());
    add(&mut bundle, ProofOutcome::Pass, 1, log);
    store_of(&world).record(&bundle, Timestamp::now()).unwrap();
    world
}

pub(super) struct Host {
    pub(super) world: World,
    variables: Vec<(String, String)>,
    tokens: [String; 2],
    served: Served,
}

impl Host {
    pub(super) fn start(world: World, variables: Vec<(String, String)>) -> Self {
        let tokens =
            ["owner", "publisher"].map(|kind| text(&world.json(&["token", "create", "--kind", kind])["token"]));
        let mut serve = world.command(&SERVE);
        let served = Served::run(serve.envs(variables.clone()));
        Self { world, variables, tokens, served }
    }

    pub(super) fn publish(&self, from: &World, options: &[&str]) -> Ran {
        let mut token = tempfile::tempfile().unwrap();
        token.write_all(self.tokens[1].as_bytes()).and_then(|()| token.rewind()).unwrap();
        output(from.command(&["proofs", "publish", &self.served.url]).args(options).stdin(token))
    }

    pub(super) fn get(&self, path: &str) -> (u16, String) {
        let answer = self.served.caller(&self.tokens[0]).get(path);
        (answer.status, answer.text)
    }

    pub(super) fn json(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    pub(super) fn download(&self, log: &str) -> (u16, String) {
        self.get(&format!("/api/agents/provider-capability-proofs/blobs/{}", Digest::of(log)))
    }

    /// The diagnostic's verdict on the requirement.
    pub(super) fn proof_status(&self) -> Value {
        let rows = self.json("/api/agents/provider-capabilities")["capabilities"].take();
        let is_it = |row: &&Value| row["provider"] == "claude" && row["capability"] == "steer";
        rows.as_array().unwrap().iter().find(is_it).unwrap()["proof_status"].clone()
    }

    /// The public chart's cell.
    pub(super) fn cell(&self) -> Value {
        let charts = self.json("/api/public/provider-certification")["providers"].take();
        let claude = charts.as_array().unwrap().iter().find(|chart| chart["provider"] == "claude").unwrap();
        claude["capabilities"]["steer"]["state"].clone()
    }

    pub(super) fn audit(&self) -> Ran {
        output(self.world.command(&["proofs", "audit"]).envs(self.variables.clone()))
    }
}

fn output(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

#[test]
fn inline_evidence_needs_no_store_and_its_damage_is_found() {
    let (machine, host) = (publisher("the log"), Host::start(World::new(), Vec::new()));
    let refused = host.publish(&machine, &["--by-reference"]);
    assert!(refused.code == Some(1) && refused.stderr.contains("503 blob_store_unconfigured"), "{refused:?}");
    assert_eq!([host.proof_status(), host.cell()], ["never_proven", "unproven"]);

    assert_eq!(host.publish(&machine, &[]).code, Some(0));
    assert_eq!([host.proof_status(), host.cell()], ["pass", "verified"]);
    assert_eq!((host.download("the log"), host.audit().code), ((200, "the log".into()), Some(0)));
    assert_eq!(machine.run(&["proofs", "evidence", &Digest::of("the log").to_string()]).stdout, "the log");

    let database = rusqlite::Connection::open(host.world.data_folder().join("proofs.db")).unwrap();
    database.execute("UPDATE blobs SET bytes = x'00' WHERE sha256 = ?", [Digest::of("the log").to_string()]).unwrap();
    assert_eq!((host.proof_status(), host.download("the log").0), (json!("unacceptable_evidence"), 502));
    let audit = host.audit();
    assert!(audit.code == Some(1) && audit.stdout.contains("tampered_evidence"), "{audit:?}");
}
