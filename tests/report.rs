//! `longhouse report`.

use serde_json::json;

use crate::transcript::Transcript;
use crate::world::World;

const DAY: &[&str] = &["report", "--since", "2026-03-01", "--until", "2026-03-01"];

#[test]
fn a_day_has_what_was_asked_done_and_left_open_and_nothing_of_other_days() {
    let world = World::new();
    Transcript::new("tax")
        .on("2026-02-27")
        .prompt("Plan the sales tax")
        .edit("/home/dev/shop/plan.md", None, "plan\n")
        .on("2026-03-01")
        .prompt("Now build the sales tax")
        .edit("/home/dev/shop/tax_rate.py", None, "one\ntwo\n")
        .tool("git commit -am 'Add tax'", "[tax 4be71c0] Add tax")
        .tool("gh pr create --fill", "https://forge.example.test/dev/shop/pull/4")
        .reply("## Done\n\nThe **tax** is in `tax_rate.py`.")
        .amend("gitBranch", json!("tax"))
        .on("2026-03-05")
        .prompt("A task of another day")
        .save(&world);
    let tides = |id| Transcript::new(id).in_folder("/home/dev/tides");
    tides("asks").prompt("Fix the tide table").reply("There are two. Which one do you mean?").save(&world);
    let failing = tides("fails").prompt("Draw the chart").reply("");
    let error = json!({ "role": "assistant", "model": "<synthetic>", "content": "API Error: 529 Overloaded" });
    failing.amend("message", error).amend("isApiErrorMessage", json!(true)).save(&world);
    tides("stops").prompt("Run the long job").tool("make", "").save(&world);
    tides("secret").prompt("A hidden matter").reply("Yes.").save(&world);
    world.run(&["hide", "secret"]);

    let report = world.run(DAY).stdout;
    for wanted in [
        "# Agent work from 2026-03-01 00:00 to 2026-03-02 00:00\n\n4 sessions, 1 commit, 1 pull request, ",
        ") waits for you: Which one do you mean?\n",
        ") failed: API Error: 529 Overloaded\n",
        ") stopped mid-turn\n",
        "\n## tides\n\n3 sessions",
        "\n### `tax`\n\n- **Plan the sales tax** (claude `",
        "  - Asked: Now build the sales tax\n  - Ended: Done: The tax is in tax_rate.py.\n  \
         - Edited 1 file (+2 -0): `tax_rate.py`\n  - Commit `4be71c0`: Add tax\n  \
         - Pull request: https://forge.example.test/dev/shop/pull/4\n",
    ] {
        assert!(report.contains(wanted), "{wanted:?} is not in:\n{report}");
    }
    assert!(["plan.md", "another day", "hidden"].iter().all(|unwanted| !report.contains(unwanted)), "{report}");

    let shop = world.json(&[DAY, &["--project", "shop"]].concat());
    let usage = world.json(&[&["usage"], &DAY[1..], &["--project", "shop"]].concat());
    // Four responses of 10 tokens at $3 and 5 at $15 a million.
    assert_eq!(
        [&shop["projects"][0]["sessions"][0]["tracked_usd"], &usage["total"]["cost"]["tracked_usd"]],
        [0.00042; 2]
    );
    assert_eq!(shop["cost"], usage["total"]["cost"]);
    assert!(world.run(&["report"]).stdout.ends_with("No session was active.\n"));
}

#[test]
fn quoted_text_is_masked_and_adds_no_markup() {
    let world = World::new();
    let hostile = "DB_PASSWORD=hunter2x zebra <img src=x> ![a](https://example.test/a.png)\n\n# Heading \x1b[2J";
    Transcript::new("odd")
        .prompt(hostile)
        .tool("git commit -am x", &format!("[main 4be71c0] {hostile}"))
        .reply(&format!("{}{hostile}", "word ".repeat(197)))
        .save(&world);
    world.configure("[mask]\npatterns = ['zebra']");
    let (report, data) = (world.run(DAY).stdout, world.json(DAY).to_string());
    assert!(report.contains(r"Commit `4be71c0`: DB_PASSWORD=[masked] [masked] \<img src=x> ![a\](https"), "{report}");
    assert!(["hunt", "zebra"].iter().all(|secret| !report.contains(secret) && !data.contains(secret)), "{data}");
    assert!([" <img", "a](", "\n# Heading", "\x1b"].iter().all(|markup| !report.contains(markup)), "{report}");
}

#[test]
fn a_code_block_is_quoted_where_there_is_room_for_it() {
    let world = World::new();
    let crowded = format!("Run:\n```\nmake all\n```\n{}", "word ".repeat(80));
    for (id, reply) in [
        ("alone", "```text\nfix: close the pool\n```"),
        ("introduced", "Here is the message:\n\n```\nAdd *tax*\n```\n\nUse it."),
        ("table", "| file | lines |\n| - | - |\n| cart.py | 3 |"),
        ("crowded", &crowded),
    ] {
        Transcript::new(id).prompt("Go").reply(reply).save(&world);
    }
    let report = world.run(DAY).stdout;
    for wanted in [
        "Ended: fix: close the pool\n",
        "Ended: Here is the message: Add \\*tax\\* Use it.\n",
        "Ended: file · lines · cart.py · 3\n",
        "Ended: Run: … word word",
    ] {
        assert!(report.contains(wanted), "{wanted:?} is not in:\n{report}");
    }
}

#[test]
fn a_request_is_not_repeated_under_a_title_that_was_made_from_it() {
    let world = World::new();
    let long = format!("Count the pears {}and the last plum", "and the apples ".repeat(10));
    for (id, task) in
        [("long", &*long), ("marked", "Weigh the figs\n\n- dried\n- fresh"), ("named", "Sort the quinces.")]
    {
        Transcript::new(id).prompt(task).reply("Done.").save(&world);
    }
    world.run(&["rename", "named", "sort the quinces"]);
    let report = world.run(DAY).stdout;
    for once in ["Count the pears", "and the last plum** (claude", "Weigh the figs", "the quinces"] {
        assert_eq!(report.matches(once).count(), 1, "{once:?} in:\n{report}");
    }
}

#[test]
fn an_empty_report_names_a_period_that_has_work() {
    let world = World::new();
    assert!(world.run(&["report"]).stderr.contains("`longhouse sessions`"));
    Transcript::new("tax").prompt("Plan the tax").reply("Done.").save(&world);
    assert!(world.run(&["report"]).stderr.contains("`--since 2026-03-01`"));
    assert_eq!(world.run(DAY).stderr, "");
}

#[test]
fn a_request_keeps_its_characters_and_its_bold_ends_with_a_sentence() {
    let world = World::new();
    let sentence = format!("Count the pears, e.g. by tree, {}and the plums.", "and the apples ".repeat(8));
    Transcript::new("long").prompt(&format!("{sentence} Then rest.")).reply("Done.").save(&world);
    Transcript::new("sum").prompt("Work out 2*3*4 in __init__.py").reply("24.").save(&world);
    let report = world.run(DAY).stdout;
    for wanted in [&*format!("- **{sentence}** Then rest. (claude"), r"Work out 2\*3\*4 in \_\_init\_\_.py"] {
        assert!(report.contains(wanted), "{wanted:?} is not in:\n{report}");
    }
}
