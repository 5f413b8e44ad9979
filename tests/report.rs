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
