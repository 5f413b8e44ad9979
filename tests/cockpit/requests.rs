//! A key never lands on a request that the person has not seen.

use super::{ANSWERABLE, answers, ask, is_chosen, open, recent, wait_for_all, wait_until_chosen};
use crate::world::{World, wait_until};

const COLOURS: [&str; 2] = ["Teal", "Plum"];

fn world() -> World {
    let world = World::new();
    recent(&world, "door", "Paint the door", "It is sanded.");
    recent(&world, "gate", "Oil the gate", "It is quiet.");
    world.run(&["sync"]);
    world
}

#[test]
fn a_key_that_comes_with_the_choice_of_a_session_answers_nothing() {
    let world = world();
    ask(&world, "door", "Which colour for the door?", &COLOURS);
    ask(&world, "gate", "Which colour for the gate?", &COLOURS);
    let terminal = open(&world, 30, 120);
    wait_until_chosen(&terminal, "Paint the door");
    terminal.wait_for(ANSWERABLE);

    terminal.press("\t1n");
    wait_for_all(&terminal, &["not answered", ANSWERABLE]);
    terminal.press("2");

    wait_until("it is answered", || answers(&world, "gate") != [None]);
    assert_eq!([answers(&world, "gate"), answers(&world, "door")], [[Some("Plum".into())], [None]]);
}

#[test]
fn a_second_press_does_not_answer_the_next_request() {
    let world = world();
    ask(&world, "door", "Which colour outside?", &COLOURS);
    ask(&world, "door", "Which colour inside?", &COLOURS);
    let terminal = open(&world, 30, 120);
    wait_for_all(&terminal, &["with 1 more", ANSWERABLE]);

    // As a key that is held down does, it goes on until the next request is on the screen, and then some more.
    let mut presses_on_the_next = 0;
    terminal.wait_until(|screen| {
        let is_next_shown = screen.contains("inside?") && !screen.contains("with 1 more");
        if !(is_next_shown && screen.contains(ANSWERABLE)) {
            terminal.press("1");
        }
        presses_on_the_next += usize::from(is_next_shown);
        presses_on_the_next > 5
    });
    wait_for_all(&terminal, &["inside?", ANSWERABLE]);
    terminal.press("wOchre\r");

    wait_until("both are answered", || !answers(&world, "door").contains(&None));
    assert_eq!(answers(&world, "door"), [Some("Teal".into()), Some("Ochre".into())]);
}

#[test]
fn the_choice_stays_on_its_session_when_another_begins_to_wait() {
    let world = world();
    ask(&world, "gate", "Which colour for the gate?", &COLOURS);
    let terminal = open(&world, 30, 120);
    terminal.wait_for(ANSWERABLE);

    ask(&world, "door", "Which colour for the door?", &COLOURS);
    let screen = wait_for_all(&terminal, &["2 waiting", "Which colour for the door?", "? keys"]);
    let row = |title| screen.lines().position(|line| line.split('│').next().unwrap().contains(title));
    assert!(row("Paint the door") < row("Oil the gate") && is_chosen(&screen, "Oil the gate"), "{screen}");
    terminal.press("1");

    wait_until("it is answered", || answers(&world, "gate") != [None]);
    assert_eq!(answers(&world, "door"), [None]);
}

#[test]
fn a_long_request_is_answered_only_once_its_end_has_been_shown() {
    let world = world();
    let steps: String = (1..=60).map(|number| format!("step {number}\n")).collect();
    ask(&world, "door", &format!("{steps}and then burn it?"), &COLOURS);
    let terminal = open(&world, 24, 60);
    assert!(!terminal.wait_for("more lines").contains("burn it"));

    terminal.press("1");
    terminal.wait_for("not answered: space shows the rest");
    terminal.press(&" ".repeat(12));
    wait_for_all(&terminal, &["burn it", ANSWERABLE]);
    terminal.press("2");

    wait_until("it is answered", || answers(&world, "door") != [None]);
    assert_eq!(answers(&world, "door"), [Some("Plum".into())]);
}

#[test]
fn neither_a_paste_nor_words_for_a_request_that_has_gone_answer_another() {
    let world = world();
    let first = ask(&world, "door", "Which colour outside?", &COLOURS);
    ask(&world, "door", "Which colour inside?", &COLOURS);
    let terminal = open(&world, 30, 120);
    terminal.wait_for(ANSWERABLE);

    terminal.press("\x1b[200~1\x1b[201~wOchre");
    terminal.wait_for("> Ochre");
    world.run(&["answer", "door", "--wait", &first, "Plum"]);
    terminal.wait_until(|screen| screen.contains("inside?") && !screen.contains("with 1 more"));
    terminal.press("\r");

    wait_for_all(&terminal, &["no longer pending", "> Ochre"]);
    assert_eq!(answers(&world, "door"), [Some("Plum".into()), None]);
}
