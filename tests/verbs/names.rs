//! Titles and `last` as ids.

use crate::transcript::Transcript;
use crate::world::{World, text};

fn world() -> World {
    let world = World::new();
    Transcript::new("pears").on("2026-03-01").prompt("Count the pears").save(&world);
    Transcript::new("plums").on("2026-03-02").prompt("Count the plums").save(&world);
    Transcript::new("helper").on("2026-03-03").prompt("Help out").save_under("pears", &world);
    world
}

#[track_caller]
fn named(world: &World, name: &str) -> String {
    let [shown, status] = ["show", "status"].map(|command| text(&world.json(&[command, name])["session"]["native_id"]));
    assert_eq!(shown, status);
    shown
}

#[test]
fn last_is_the_first_session_of_the_listing() {
    assert_eq!(World::new().attempt(&["show", "last"]).code, Some(1));
    let world = world();
    assert_eq!(named(&world, "last"), "plums");
    world.run(&["hide", "last"]);
    assert_eq!(named(&world, "last"), "pears");
}

#[test]
fn answer_and_forget_refuse_last() {
    let world = world();
    for command in [&["answer", "last", "--allow"][..], &["forget", "last"], &["forget", "pears", "last", "--yes"]] {
        let ran = world.attempt(command);
        assert!(ran.code == Some(2) && ran.stderr.contains("does not take `last`"), "{command:?}: {ran:?}");
    }
    assert_eq!(world.sessions().len(), 3);
}

#[test]
fn a_title_that_the_owner_gave_to_one_session_names_it_and_an_ids_start_wins() {
    let world = world();
    assert_eq!(world.attempt(&["show", "Count the pears"]).code, Some(1));
    world.run(&["rename", "pears", "the orchard"]);
    assert_eq!(named(&world, "the orchard"), "pears");

    world.run(&["rename", "plums", "the orchard"]);
    let ran = world.attempt(&["show", "the orchard"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("2 sessions have the title"), "{ran:?}");
    assert!(ran.stderr.contains("pears") && ran.stderr.contains("plums"), "{ran:?}");

    world.run(&["rename", "pears", "plu"]);
    assert_eq!(named(&world, "plu"), "plums");
    world.run(&["forget", "the orchard", "--yes"]);
    assert_eq!(named(&world, "plu"), "pears");
}
