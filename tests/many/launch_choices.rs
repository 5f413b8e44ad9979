//! What a linked machine offers to the launcher.

use std::process::Stdio;

use serde_json::json;

use super::hub::{Hub, answer, connect};
use crate::rig::eventually;
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{World, text};

#[test]
fn a_machine_offers_only_folders_that_exist_and_in_which_it_takes_commands() {
    let (hub, laptop) = (Hub::on_sqlite(), World::new());
    for folder in ["work/shop", "work/deleted", "diary"] {
        let cwd = laptop.path(folder);
        Transcript::new(cwd.file_name().unwrap()).in_folder(cwd.as_str()).prompt("Hello").save(&laptop);
    }
    laptop.write("work/shop/README", "");
    laptop.write("diary/README", "");
    let (token, work) = (hub.token("local", "machine"), laptop.path("work"));
    answer(&connect(laptop.command(&[]), &hub.url, &token, &["--name", "laptop", "--control-in", work.as_str()]));
    let _agent = Watching(laptop.command(&["watch"]).stdin(Stdio::null()).spawn().unwrap());
    eventually("its sessions have come", || (hub.found("hello").len() == 3).then_some(()));
    eventually("it is online", || (hub.machine("laptop")["online"] == true).then_some(()));

    let folders = hub.owner().get("/api/launch?machine=laptop").json()["folders"].take();
    assert_eq!(folders, json!([{ "path": work.join("shop"), "project": "shop" }, { "path": work, "project": null }]));

    // Naming the machine and an allowed folder does not reach a session that ran in another.
    let own = text(&laptop.json(&["show", "diary"])["session"]["id"]);
    let resume = json!({ "machine": "laptop", "folder": work });
    assert!(hub.owner().post(&format!("/api/sessions/{own}/resume"), resume).text.contains("remote_control_off"));
}
