//! `longhouse diff`.

use std::fs;

use serde_json::{Value, json};

use crate::transcript::Transcript;
use crate::world::{Ran, World, list};

const CART: &str = "/home/dev/shop/cart.py";

fn numbers() -> String {
    (1..=30).map(|number| format!("line {number}\n")).collect()
}

fn counts(world: &World, id: &str) -> Value {
    let counts = |file: &Value| json!([file["path"], file["added"], file["removed"]]);
    list(world.json(&["diff", id])).iter().map(counts).collect()
}

#[test]
fn the_edits_of_a_session_and_its_subagent_make_one_patch_that_applies() {
    let world = World::new();
    let first = numbers().replace("line 5\n", "draft\nextra\n");
    let last = first.replace("draft", "final").replace("line 25\n", "");
    Transcript::new("lead")
        .prompt("Tidy the cart")
        .edit(CART, Some(&numbers()), &first)
        .edit("/home/dev/shop/undone.py", Some("a\n"), "b\n")
        .edit("/home/dev/shop/undone.py", Some("b\n"), "a\n")
        .edit("src/new.py", None, "one\ntwo\n")
        .edit("src/new.py", Some("one\ntwo\n"), "one\nthree\n")
        .save(&world);
    Transcript::new("worker")
        .on("2026-03-02")
        .prompt("Finish")
        .edit(CART, Some(&first), &last)
        .save_under("lead", &world);
    assert_eq!(counts(&world, "lead"), json!([["cart.py", 2, 2], ["src/new.py", 2, 0]]));

    let printed = world.run(&["diff", "lead"]);
    assert_eq!((printed.stdout.contains("draft"), printed.stderr.as_str()), (false, ""));
    world.write("cart.py", numbers());
    world.write("patch", printed.stdout);
    let applied = Ran::from(world.program("git").args(["apply", "patch"]).output().unwrap());
    assert_eq!(applied.code, Some(0), "{applied:?}");
    assert_eq!(
        ["cart.py", "src/new.py"].map(|name| fs::read_to_string(world.path(name)).unwrap()),
        [last.as_str(), "one\nthree\n"]
    );
    let stat = world.run(&["diff", "lead", "--stat"]).stdout;
    assert!(stat.contains("src/new.py (new)") && stat.ends_with("   +4       -2  in 2 files\n"), "{stat}");
}

#[test]
fn what_the_transcript_cannot_show_is_said() {
    let world = World::new();
    Transcript::new("mixed")
        .prompt("Change things")
        .edit(CART, Some("a\n"), "b\n")
        .tool("git status --short && grep -rn b . 2>/dev/null | head", "")
        .tool("sed -i s/b/c/ cart.py", "")
        .tool("make format", "")
        .edit(CART, Some("c\n"), "d\x1b[2J\n")
        .file_tool("Edit", "/etc/shop.conf")
        .save(&world);
    assert_eq!(counts(&world, "mixed"), json!([["cart.py", 2, 2], ["/etc/shop.conf", 0, 0]]));
    let printed = world.run(&["diff", "mixed"]);
    assert!(printed.stderr.contains("2 shell commands may have changed more"), "{printed:?}");
    assert!(printed.stdout.ends_with("-c\n+d\n# /etc/shop.conf: not all recorded\n"), "{printed:?}");
    assert!(world.attempt(&["diff", "nonesuch"]).stderr.contains("no session"));
}
