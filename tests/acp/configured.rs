//! An agent that behaves.

use std::fs;

use serde_json::json;

use super::{Home, PROVIDER, assert_fails};
use crate::many::hub::Hub;
use crate::world::{World, files_under, list, text, wait_until};

#[test]
fn an_agent_in_the_settings_is_launched_answered_resumed_and_found() {
    let home = Home::new(&[], "");
    let world = &home.world;
    let id = &home.launch();
    assert_eq!(home.received("session/set_mode")[0]["modeId"], "default");
    assert_eq!(home.received("session/set_config_option")[0]["value"], false);
    assert_eq!(home.received("session/new")[0]["mcpServers"][0]["name"], "longhouse");

    let sent = world.json(&["send", id, "/tolecO", "--wait"]);
    assert_eq!(
        json!([sent["state"], sent["guards"], sent["reply"]]),
        json!(["delivered", ["prefixed"], "Heard Ocelot/ ]etomer["])
    );
    assert_fails(&world.attempt(&["steer", id, "Left."]), 3, "no way to steer");
    assert_eq!(world.json(&["status", id])["actions"]["reattach"]["code"], "unsupported");

    let ask = |options: &str| {
        world.run(&["send", id, &format!("ask {options}")]);
        home.wait(id, "blocked")["waits"][0].take()
    };
    let chosen = |answer: &[&str]| {
        world.run(&[&["answer", id], answer].concat());
        home.wait(id, "idle")["last_turn"]["reply"].take()
    };
    assert_eq!(ask("forever once never no")["prompt"], "rm -r pears");
    assert_fails(&world.attempt(&["answer", id, "--allow", "--always"]), 3, "allow it once");
    assert_eq!(chosen(&["--allow"]), "once");
    ask("forever once never no");
    assert_eq!(chosen(&["--deny"]), "no");
    ask("forever never");
    assert_fails(&world.attempt(&["answer", id, "--allow"]), 3, "only once");
    assert_eq!(chosen(&["--deny"]), "cancelled");
    assert_eq!(ask("once teal no")["options"], json!(["Once", "Teal"]));
    assert_fails(&world.attempt(&["answer", id, "Amber"]), 3, "one of its options");
    assert_eq!(chosen(&["Teal"]), "teal");

    // The agent says nothing in this turn, so only its answer to a ping shows that the prompt arrived.
    assert_eq!(world.json(&["send", id, "wait"])["state"], "delivered");
    world.run(&["interrupt", id]);
    assert_eq!(home.wait(id, "idle")["last_turn"]["outcome"], "interrupted");
    assert_eq!(home.printed(&["send", id, "limit", "--wait"])["cause"], "rate_limited");
    ask("once no");
    world.run(&["interrupt", id]);
    assert_eq!(home.wait(id, "idle")["waits"], json!([]));

    world.run(&["terminate", id]);
    assert_fails(&world.attempt(&["resume", id, "--print"]), 3, "--detach");
    fs::remove_dir_all(world.data_folder().join("control/streams")).unwrap();
    assert_eq!(world.json(&["resume", id, "--detach"])["id"], **id);
    world.run(&["send", id, "riapaT", "--wait"]);
    world.run(&["terminate", id]);
    let turn = world.json(&["run", "--session", id, "ask forever once no"]);
    assert_eq!(json!([turn["outcome"], turn["reply"], turn["session"]["id"]]), json!(["completed", "no", id]));
    assert_eq!(home.received("session/set_mode").len(), 3);
    home.assert_no_process_is_left();

    // Each of these words came in several chunks.
    let native_id = [text(&turn["session"]["native_id"])];
    assert_eq!([world.found("ocelot"), world.found("tapair")], [native_id.clone(), native_id]);
    assert_eq!(world.found("replayed"), [""; 0]);
    assert_eq!(world.texts(id, "prompt").len(), 10);
    assert_eq!(world.texts(id, "reply")[..3], ["Heard Ocelot/ ]etomer[", "Let me see.", "once"]);
    assert_eq!(world.texts(id, "gap"), [""; 0]);

    world.run(&["forget", id, "--yes"]);
    let kept = files_under(&world.data_folder().join("control"));
    assert!(!kept.values().any(|bytes| String::from_utf8_lossy(bytes).contains("tolecO")));
}

#[test]
fn its_sessions_stay_readable_without_the_setting_and_on_a_host() {
    let hub = Hub::on_sqlite();
    let home = Home { world: hub.enrolled("laptop") };
    home.configure(&[], "");
    let world = &home.world;
    let id = &text(&world.json(&["run", "--provider", PROVIDER, "tolecO"])["session"]["id"]);
    world.configure("");
    assert_eq!(world.texts(id, "reply"), ["Heard Ocelot"]);
    assert_fails(&world.attempt(&["run", "--session", id, "More."]), 3, "cannot control acp-quill");

    fs::remove_dir_all(world.data_folder().join("control")).unwrap();
    world.run(&["rebuild"]);
    world.run(&["ship"]);
    let search = ["search", "ocelot", "--provider", PROVIDER];
    for (shown, hits) in
        [(world.json(&["show", id]), world.json(&search)), (hub.json(&["show", id]), hub.json(&search))]
    {
        assert_eq!(shown["events"][1]["text"], "Heard Ocelot");
        assert_eq!(list(hits).len(), 1);
    }
}

#[test]
fn the_stream_of_an_excluded_folder_is_not_kept() {
    let home = Home::new(&[], "");
    let settings = fs::read_to_string(home.world.path(".config/longhouse/config.toml")).unwrap();
    home.world.configure(&format!("exclude = [\"~\"]\n{settings}"));
    assert_eq!(home.world.run(&["run", "--provider", PROVIDER, "tolecO"]).stdout.trim(), "Heard Ocelot");
    wait_until("the stream is discarded", || {
        home.world.run(&["sync"]);
        !files_under(&home.world.data_folder()).values().any(|bytes| String::from_utf8_lossy(bytes).contains("tolecO"))
    });
}

#[test]
fn its_capabilities_are_what_it_declared_and_its_mode_is_the_one_that_was_asked_for() {
    let home = Home::new(&["--forgetful", "--reckless"], "");
    let world = &home.world;
    assert_fails(&world.attempt(&[PROVIDER, "--detach"]), 1, "none of its modes is known to ask");
    home.configure(&["--forgetful"], "mode = \"calm\"");
    assert_fails(&world.attempt(&[PROVIDER, "--detach"]), 1, "has no mode \"calm\"; it has plan, default, yolo");
    assert_fails(&world.attempt(&[PROVIDER, "--detach", "--", "--resume=1"]), 3, "cannot be controlled with --resume");

    home.configure(&["--forgetful"], "mode = \"plan\"");
    let id = &home.launch();
    assert_eq!(home.received("session/set_mode")[0]["modeId"], "plan");
    world.run(&["send", id, "Hello.", "--wait"]);
    world.run(&["terminate", id]);
    assert_eq!(world.json(&["status", id])["actions"]["resume"]["code"], "unsupported");
    assert_fails(&world.attempt(&["resume", id, "--detach"]), 3, "declared no way to go on");
    assert_fails(&world.attempt(&["run", "--session", id, "More."]), 3, "declared no way to go on");
    let listed = list(world.json(&["providers"])).into_iter().find(|row| row["provider"] == PROVIDER).unwrap();
    assert_eq!([&listed["capabilities"]["send"], &listed["capabilities"]["resume"]], ["unproven", "unsupported"]);
    home.assert_no_process_is_left();
}

#[test]
fn a_bad_setting_is_named() {
    let world = World::new();
    for (settings, cause) in [
        ("[acp.\"../up\"]\ncommand = [\"quill\"]", "cannot name an agent"),
        ("[acp.quill]\ncommand = \"quill --acp\"", "as a list"),
        ("[acp.quill]\ncommand = []", "as a list"),
        ("[acp.quill]\ncommand = [\"./quill\"]", "is relative"),
        ("[acp.quill]\ncommand = [\"quill\"]", "`quill` is not found"),
    ] {
        world.configure(settings);
        let ran = world.attempt(&["run", "--provider", PROVIDER, "Hello."]);
        assert!(ran.code != Some(0) && ran.stderr.contains(cause), "{settings}: {ran:?}");
    }
}

#[test]
fn a_restricted_session_goes_on_in_an_agent_from_its_brief() {
    let home = Home::new(&[], "");
    let source = crate::transcript::Transcript::new("source").in_folder(home.world.home().as_str());
    source.prompt("Count the pears.").amend("permissionMode", "plan".into()).reply("All counted.").save(&home.world);

    let ran = home.world.run(&["resume", "source", "--as", PROVIDER]);

    assert!(ran.stderr.contains("runs detached") && ran.stderr.contains("may still let tools run unasked"), "{ran:?}");
    let id = ran.stdout.trim();
    home.wait(id, "idle");
    let brief = text(&home.received("session/prompt")[0]["prompt"][0]["text"]);
    assert!(brief.contains("All counted.") && brief.trim_end().ends_with("wait for the next message."), "{brief}");
    assert_eq!(home.world.json(&["show", "source"])["session"]["continued_by"], json!([id]));
    assert_eq!(home.world.found("pears"), ["source"]);
    home.world.run(&["terminate", id]);
}
