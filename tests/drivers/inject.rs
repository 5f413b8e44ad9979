//! `longhouse inject`.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{World, pinned_clis};

use super::Person;
use crate::world::{self, BINARY, list, text, wait_until};

/// Puts an `opencode` first on the `PATH` that notes each start of a server, and then runs `script`.
fn wrap(world: &World, script: &str) {
    let wrapper = format!("#!/bin/sh\n[ \"$1\" = serve ] && echo started >>~/starts\n{script}\n");
    fs::set_permissions(world.write("../bin/opencode", wrapper), fs::Permissions::from_mode(0o755)).unwrap();
}

fn starts(world: &World) -> usize {
    fs::read_to_string(world.home().join("starts")).unwrap_or_default().lines().count()
}

#[test]
#[ignore = "needs OpenCode"]
fn context_reaches_the_next_turn_through_one_server_that_never_stays() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    let hold = world.model().hold();
    world.model().on("First words.", Script::new().hold(&hold).say("First reply."));
    let mut turn = world.one_shot("First words.").stdout(std::process::Stdio::null()).spawn().unwrap();
    hold.wait_until_reached().unwrap();
    let [session] = list(world.json(&["sessions"])).try_into().unwrap();
    let (id, native) = (text(&session["id"]), text(&session["native_id"]));
    let status = world.json(&["status", &id]);
    assert!(status["run"] == "running" && status["inferred"] == true, "{status}");
    let notes = ["Pears cost 4.", "!Quinces cost \"5\".\n/exit"];
    let files = [0, 1].map(|at| world.write(&format!("note-{at}"), notes[at]));
    world.is_refused(&["inject", &id, files[0].as_str()], "busy");
    hold.release();
    assert!(turn.wait().unwrap().success());
    let requests = world.model().requests().len();

    // A failed start is not tried again for 30 seconds.
    wrap(&world, "echo 'no room' >&2; exit 1");
    let failed = world.attempt(&["inject", &id, files[0].as_str()]);
    assert!(failed.status.code() == Some(1) && failed.stderr.contains("no room"), "{failed:#?}");
    let server = world.environment().longhouse_home().join("opencode-server");
    let fail_at = |at| fs::File::open(server.join("failure")).unwrap().set_modified(at).unwrap();
    fail_at(SystemTime::now());
    world.is_refused(&["inject", &id, files[0].as_str()], "cooling_down");
    assert_eq!(starts(&world), 1);
    fail_at(SystemTime::now() - Duration::from_secs(31));

    // A server that is still starting ends with a caller that is killed.
    wrap(&world, "exec sleep 600");
    let mut caller = world.command(BINARY).args(["inject", &id, files[0].as_str()]).spawn().unwrap();
    wait_until("a server is started", || starts(&world) == 2);
    caller.kill().unwrap();
    caller.wait().unwrap();
    world.is_left_empty();

    // While one more user holds the server, two injections share it, and `agents` asks it.
    wrap(&world, &format!("[ \"$1\" = serve ] && exec '{}' \"$@\"", world.program()));
    let user = fs::File::open(server.join("users.lock")).unwrap();
    user.lock_shared().unwrap();
    let events = |kind: &str| {
        let all = list(world.json(&["show", &id])["events"].take());
        all.iter().filter(|event| event["kind"] == kind).map(|event| text(&event["text"])).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let injections = files.each_ref().map(|file| scope.spawn(|| world.json(&["inject", &id, file.as_str()])));
        wait_until("both are stored", || events("context").len() == 2);
        assert_eq!(server.join("server.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let agents = list(world.json(&["agents", "--provider", "opencode"]));
        assert!(agents.iter().any(|agent| agent["name"] == "plan" && agent["description"].is_string()), "{agents:?}");
        drop(user);
        assert_eq!(injections.map(|injection| injection.join().unwrap()["state"].take()), ["delivered"; 2]);
    });
    assert_eq!(starts(&world), 3);
    world.is_left_empty();
    assert_eq!((world.model().requests().len(), events("reply").len()), (requests, 1), "nothing was answered");

    let mut next = world.cli();
    next.args(["run", "--session", &native, "Next."]);
    assert!(world.run(next).unwrap().status.success());
    let request = world.model().wait_for("Next.").unwrap();
    assert_eq!(notes.map(|note| request.messages.iter().filter(|part| part.text == note).count()), [1, 1]);
}

#[test]
fn bad_context_is_refused_before_any_server_starts() {
    let world = world::World::new().with_fixture("opencode/plain").with_fixture("claude/plain");
    let id = |provider| text(&world.sessions().iter().find(|session| session["provider"] == provider).unwrap()["id"]);
    let too_long = "é".repeat((1 << 19) + 1);
    for (provider, content, code, said) in [
        ("claude", &b"Pears cost 4."[..], 3, "[unsupported]"),
        ("opencode", b" \n", 3, "[empty_text]"),
        ("opencode", too_long.as_bytes(), 3, "[text_too_long]"),
        ("opencode", b"\xff", 2, "not UTF-8"),
    ] {
        world.write("note", content);
        let ran = world.attempt(&["inject", &id(provider), world.path("note").as_str()]);
        assert!(ran.code == Some(code) && ran.stderr.contains(said), "{said}: {}", ran.stderr);
    }
    assert!(!world.data_folder().join("opencode-server").exists());
}
