//! What a program gets from the `longhouse` crate with no set-up of its own.

use std::net::TcpListener;

use jiff::Timestamp;
use longhouse::archive::{self, Archive};
use longhouse::*;
use longhouse_proof::{Bundle, ProofOutcome};

use super::{Deployment, SIDES};
use crate::control::recorded::Recorded;
use crate::forget::assert_gone;
use crate::providers::install;
use crate::qualify::proofs;
use crate::transcript::Transcript;
use crate::world::{World, files_under};

#[test]
fn opening_honours_the_excluded_folders() {
    let world = World::new();
    world.configure("exclude = ['~/private']");
    Transcript::new("secret").in_folder(world.path("private/diary").as_str()).prompt("xqwombat notes").save(&world);
    Transcript::new("public").prompt("pool notes").save(&world);
    let longhouse = Longhouse::open(world.environment()).unwrap();
    let [found] = longhouse.search(Search::new("notes")).unwrap().try_into().unwrap();
    assert_eq!(found.hit.session.summary.native_id.as_str(), "public");
    assert_eq!(longhouse.show(Show::new("secret")).unwrap_err().code, ErrorCode::NoSession);
    assert_gone(&world, &["wombat"]);
}

#[test]
fn opening_honours_a_withdrawn_action() {
    let world = World::new();
    let id = Recorded::new(&world).id;
    install(&world, "bin/claude", &format!("echo '{} (Claude Code)'", proofs::VERSION));
    let refusal_of_steer = || {
        let longhouse = Longhouse::open(world.environment().with("PATH", world.path("bin"))).unwrap();
        longhouse.steer(Steer { id: id.clone(), text: "Go on".into(), request_id: None }).unwrap_err().code
    };
    assert_ne!(refusal_of_steer(), ErrorCode::Withdrawn);

    let mut bundle = Bundle::new();
    proofs::add(&mut bundle, ProofOutcome::SemanticFail, 1, "the model never heard it");
    proofs::store_of(&world).record(&bundle, Timestamp::now()).unwrap();
    assert_eq!(refusal_of_steer(), ErrorCode::Withdrawn);
}

/// A home with a session that Longhouse ran, and that session's id.
fn home_with_a_run() -> (World, String) {
    let world = World::new();
    let id = Recorded::new(&world).id;
    world.run(&["sync"]);
    assert_eq!(records_of_runs(&world).len(), 2);
    (world, id)
}

fn records_of_runs(world: &World) -> Vec<camino::Utf8PathBuf> {
    files_under(&world.data_folder().join("control")).into_keys().collect()
}

#[test]
fn forgetting_through_any_public_call_leaves_no_record_of_a_run() {
    for side in SIDES {
        let (world, id) = home_with_a_run();
        Deployment::of(&world).backend(side).forget(Forget { sessions: vec![id], yes: true }).unwrap();
        assert_eq!(records_of_runs(&world), [""; 0], "{side:?}");
        assert_gone(&world, &["pool leak"]);
    }

    let (world, id) = home_with_a_run();
    let environment = world.environment();
    let mut archive = Machine::new(environment.clone(), registry(&environment)).unwrap().archive().unwrap();
    archive.forget(&[archive.session(&id).unwrap()]).unwrap();
    assert_eq!(records_of_runs(&world), [""; 0]);
    assert_gone(&world, &["pool leak"]);
}

#[test]
fn a_bare_archive_refuses_to_forget_half_of_a_session() {
    let (world, id) = home_with_a_run();
    let mut archive = Archive::open(&world.data_folder(), registry(&world.environment())).unwrap();
    let refusal = archive.forget(&[archive.session(&id).unwrap()]).unwrap_err();
    assert!(matches!(refusal, archive::Error::HasRuns(_)), "{refusal}");
    assert_eq!((records_of_runs(&world).len(), world.sessions().len()), (2, 1));
}

#[test]
fn calls_work_from_inside_a_tokio_runtime() {
    let (world, id) = home_with_a_run();
    let deployment = Deployment::of(&world);
    crate::rig::block_on(async {
        for longhouse in SIDES.map(|side| deployment.backend(side)) {
            assert_eq!(longhouse.search(Search::new("pool leak")).unwrap().len(), 1);
            assert_eq!(longhouse.status(GetStatus::new(&id)).unwrap().session.id.as_str(), id);
            let on_a_blocking_thread = tokio::task::spawn_blocking(move || longhouse.wall(Wall::default()));
            on_a_blocking_thread.await.unwrap().unwrap();
        }
    });
}

/// Connecting sends nothing, so no address here is ever reached.
#[test]
fn plain_http_is_refused_beyond_this_machine_unless_it_is_allowed() {
    for url in ["http://box.invalid", "http://192.0.2.1:7000", "http://localhost.invalid", "http://127.0.0.1.invalid"] {
        let refusal = Longhouse::connect(url, "token").unwrap_err();
        assert!(refusal.kind == ErrorKind::Invalid && refusal.message.contains("unencrypted"), "{url}: {refusal}");
        Remote::new(url.parse().unwrap(), "token", PlainHttp::Allowed).unwrap();
    }
    for url in ["https://box.invalid", "http://localhost:7000", "http://127.0.0.1:7000", "http://[::1]:7000"] {
        Longhouse::connect(url, "token").unwrap();
    }
}

#[test]
fn a_wrong_token_and_an_absent_host_have_kinds_of_their_own() {
    let world = World::new();
    let deployment = Deployment::of(&world);
    let kind = |url: &str| Longhouse::connect(url, "lh_wrong").unwrap().projects(ListProjects {}).unwrap_err().kind;
    assert_eq!(kind(&deployment.host.url), ErrorKind::Unauthenticated);
    let closed_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_eq!(kind(&format!("http://{closed_port}")), ErrorKind::Unreachable);
}
