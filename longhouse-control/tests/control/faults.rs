//! Things die. The reported state stays true, nothing runs twice, and no stranger is signalled.

use longhouse_control::{Liveness, ProcessIdentity, Until};
use longhouse_core::control::{Command, Connection, End, Mode, Receipt, RunState};
use serde_json::{Value, json};

use crate::world::{World, eventually, gone, kill, refusal, state};

crate::trials![
    a_killed_provider_ends_the_run,
    a_killed_launcher_takes_its_server_with_it,
    a_killed_supervisor_leaves_its_input_unconfirmed_for_good,
    a_provider_that_outlives_its_supervisor_still_owns_the_session,
    a_caller_that_goes_away_finds_the_receipt_later,
    a_reused_process_id_is_not_signalled,
    a_failing_health_check_degrades_and_ends_nothing,
];

async fn a_killed_provider_ends_the_run(world: &World) {
    let session = world.started(&[]).await;
    world.send(&session, "hold").await.unwrap();
    kill(&session.processes[0]).await;
    assert_eq!(world.wait(&session, Until::Ended).await.end, Some(End::Exited { code: 137 }));
    assert_eq!(refusal(world.send(&session, "late").await), "ended");
    gone(&session.supervisor).await;
}

async fn a_killed_launcher_takes_its_server_with_it(world: &World) {
    let session = world.started(&["--server"]).await;
    let server = world.server().await;
    kill(&session.processes[0]).await;
    world.wait(&session, Until::Ended).await;
    assert_eq!([&server, &session.processes[1]].map(ProcessIdentity::liveness), [Liveness::Gone; 2]);
}

async fn a_killed_supervisor_leaves_its_input_unconfirmed_for_good(world: &World) {
    let session = world.started(&[]).await;
    let (sent, ()) = tokio::join!(world.send(&session, "mute"), async {
        eventually("the provider has the prompt", || world.heard(&session) == ["mute"]).await;
        kill(&session.supervisor).await;
    });
    assert_eq!(sent.unwrap().state, Receipt::Unconfirmed);
    assert_eq!(world.wait(&session, Until::Ended).await.end, Some(End::Lost));

    world.resume(&session).await.unwrap();
    assert_eq!(world.send(&session, "mute").await.unwrap().state, Receipt::Unconfirmed);
    world.send(&session, "next").await.unwrap();
    assert_eq!(world.heard(&session), ["mute", "next"]);
    let ends = world.journal(&session, "ended");
    assert_eq!((ends.len(), &ends[0]["run"], &ends[0]["end"]["reason"]), (1, &json!(session.run_id), &json!("lost")));
}

async fn a_provider_that_outlives_its_supervisor_still_owns_the_session(world: &World) {
    let session = world.started(&["--server"]).await;
    let server = world.server().await;
    world.send(&session, "ask").await.unwrap();
    let waits = world.wait(&session, Until::Blocked).await.waits;
    kill(&session.supervisor).await;

    let orphan = world.status(&session).await;
    assert_eq!((orphan.mode, orphan.run, orphan.connection), (Mode::Helm, RunState::Running, Connection::Disconnected));
    assert_eq!(orphan.waits, waits, "a lost link expires nothing");
    assert_eq!(refusal(world.send(&session, "hello").await), "not_connected");
    assert_eq!(refusal(world.resume(&session).await), "run_active");
    assert_eq!(server.liveness(), Liveness::Alive);

    world.act(&session, Command::Terminate).await.unwrap();
    assert_eq!((server.liveness(), world.status(&session).await.end), (Liveness::Gone, Some(End::Terminated)));
    assert_eq!(world.journal(&session, "settled")[0]["outcome"], json!({"expired": "execution_ended"}));
    world.resume(&session).await.unwrap();
}

async fn a_caller_that_goes_away_finds_the_receipt_later(world: &World) {
    let session = world.started(&[]).await;
    let mut terminal = world.control.attach(&session.session.id, longhouse_control::Size::DEFAULT).await.unwrap();
    tokio::select! {
        sent = world.send(&session, "mute") => panic!("nothing acknowledged it: {sent:?}"),
        () = eventually("the provider has the prompt", || world.heard(&session) == ["mute"]) => {}
    }
    assert_eq!(world.status(&session).await.queued.len(), 1);
    // The stand-in's driver takes any acknowledgement for its own.
    terminal.write(b"wake\n").await.unwrap();
    assert_eq!(world.send(&session, "mute").await.unwrap().state, Receipt::Delivered);
    assert_eq!(world.heard(&session), ["mute", "wake"]);
}

async fn a_reused_process_id_is_not_signalled(world: &World) {
    let session = world.started(&[]).await;
    world.send(&session, "hello").await.unwrap();
    kill(&session.supervisor).await;
    gone(&session.processes[0]).await;

    // The record is made to say what it would if the system had given both ids to a stranger.
    let mut stranger = tokio::process::Command::new("/bin/sleep").arg("600").kill_on_drop(true).spawn().unwrap();
    let now = ProcessIdentity::of(stranger.id().unwrap()).unwrap();
    let then = json!({"boot": now.boot, "pid": now.pid, "started": now.started - 1});
    let path = state(&world.home).join(format!("sessions/{}/session.json", session.session.id));
    let mut record: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    record["supervisor"] = then.clone();
    record["processes"][0] = then;
    std::fs::write(path, record.to_string()).unwrap();

    assert_eq!(world.status(&session).await.run, RunState::Ended);
    assert_eq!(refusal(world.act(&session, Command::Terminate).await), "ended");
    world.resume(&session).await.unwrap();
    world.act(&session, Command::Terminate).await.unwrap();
    assert_eq!(stranger.try_wait().unwrap(), None);
}

async fn a_failing_health_check_degrades_and_ends_nothing(world: &World) {
    let session = world.started(&[]).await;
    std::fs::write(world.home.join("unwell"), "").unwrap();
    let status = world.status(&session).await;
    assert_eq!((status.mode, status.run, status.connection), (Mode::Helm, RunState::Running, Connection::Degraded));
    assert_eq!(refusal(world.send(&session, "hello").await), "not_connected");
    std::fs::remove_file(world.home.join("unwell")).unwrap();
    world.send(&session, "hello").await.unwrap();
    assert_eq!(world.heard(&session), ["hello"]);
}
