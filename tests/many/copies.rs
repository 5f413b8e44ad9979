//! Machines whose data folders are copies of one another.

use std::fs;

use super::hub::{Hub, answer, connect};
use crate::control::recorded::{NATIVE_ID, Recorded};
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{World, files_under, list, text, wait_until};

fn copy_of(original: &World) -> World {
    let copy = World::new();
    files_under(&original.data_folder())
        .iter()
        .for_each(|(path, bytes)| copy.write(copy.data_folder().join(path), bytes));
    copy
}

fn machine_of(hub: &Hub, session: &str) -> String {
    text(&hub.json(&["show", session])["session"]["machine_id"])
}

#[test]
fn copies_made_before_connecting_become_machines_of_their_own() {
    let (hub, laptop) = (Hub::on_sqlite(), World::new());
    Transcript::new("old").prompt("narwhal").save(&laptop);
    laptop.run(&["rename", "old", "Kept title"]);
    let (twin, hosts_twin) = (copy_of(&laptop), copy_of(&hub.world));
    for (world, name) in [(&laptop, "laptop"), (&twin, "twin"), (&hosts_twin, "third")] {
        answer(&connect(world.command(&[]), &hub.url, &hub.token("local", "machine"), &["--name", name]));
        Transcript::new("new").prompt("ocelot").save(world);
        world.run(&["ship"]);
    }
    assert_eq!(hub.found("ocelot"), ["laptop new", "third new", "twin new"]);
    assert_eq!(hub.found("narwhal"), ["laptop old", "twin old"]);
    let id = text(&twin.json(&["show", "old"])["session"]["id"]);
    assert_eq!(hub.json(&["show", &id])["session"]["title"], "Kept title");
    twin.run(&["verify"]);
}

#[test]
fn copies_of_a_connected_machine_stay_apart_from_it_and_are_revoked_with_it() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    let [shipping, watching, connecting, leaving] = [(); 4].map(|()| copy_of(&laptop));
    leaving.run(&["disconnect"]);
    answer(&connect(connecting.command(&[]), &hub.url, &hub.token("local", "machine"), &[]));
    for (world, session) in [(&shipping, "a"), (&connecting, "b"), (&laptop, "c")] {
        Transcript::new(&format!("s-{session}")).prompt("narwhal").save(world);
        world.run(&["ship"]);
    }
    let _agent = Watching::start(&watching, "");
    Transcript::new("s-d").prompt("narwhal").save(&watching);
    wait_until("all have arrived", || hub.found("narwhal").len() == 4);

    let machines = ["s-a", "s-b", "s-c", "s-d"].map(|session| machine_of(&hub, session));
    assert_eq!(machines.iter().collect::<std::collections::BTreeSet<_>>().len(), 4);
    assert_eq!(machines[2], hub.machine("laptop")["id"]);

    let original = list(hub.json(&["token", "list"])).into_iter().find(|token| token["kind"] == "machine").unwrap();
    hub.json(&["token", "revoke", &text(&original["id"])]);
    assert_eq!([&shipping, &connecting].map(|world| world.attempt(&["ship"]).code), [Some(1), Some(0)]);
}

#[test]
fn a_copy_keeps_the_records_of_the_sessions_that_it_ran() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    let old_id = Recorded::new(&laptop).id;
    let before = laptop.json(&["status", NATIVE_ID]);
    let twin = copy_of(&laptop);
    twin.run(&["ship"]);
    let after = twin.json(&["status", NATIVE_ID]);
    assert_ne!(after["session"]["id"], old_id);
    assert_eq!((&after["run_id"], &after["run"]), (&"r1".into(), &before["run"]));
}

#[test]
fn a_folder_that_is_put_back_in_its_place_or_moved_is_the_same_machine() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    let backup = copy_of(&laptop);
    fs::remove_dir_all(laptop.data_folder()).unwrap();
    fs::rename(backup.data_folder(), laptop.data_folder()).unwrap();
    Transcript::new("s1").prompt("narwhal").save(&laptop);
    laptop.run(&["ship"]);

    fs::rename(laptop.data_folder(), backup.data_folder()).unwrap();
    Transcript::new("s2").prompt("narwhal").save(&backup);
    backup.run(&["ship"]);
    assert_eq!(hub.found("narwhal"), ["laptop s1", "laptop s2"]);
}
