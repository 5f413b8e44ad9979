//! What the page is given of a session: its pages of events, what is found in it, and its changes.

use longhouse_agent::markup::DiffLine::{Added, FileHeader, HunkHeader, Kept, Removed};
use longhouse_agent::markup::diff_lines;
use serde_json::{Value, json};

use super::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{World, list, text};

fn column(rows: &Value, name: &str) -> Value {
    list(rows.clone()).into_iter().map(|mut row| row[name].take()).collect()
}

#[test]
fn pages_and_finds_agree_on_positions_whatever_they_leave_out() {
    let world = World::new();
    let output = format!("{}a \x1b[1mQuin\x1b[0mce and a quince", "a pear\n".repeat(2000));
    let start = Transcript::new("s1").prompt("Look in ΟΔΟΣ").tool("ls", &output).reply("Looked.");
    let session = start.prompt("Fell the quince").reply("Felled.").rewind(2, "Prune it");
    let write = json!({ "file_path": "/home/dev/shop/log", "content": "quince\n" });
    let created = json!({ "type": "create", "filePath": write["file_path"], "content": write["content"] });
    session.call("Write", write).amend("toolUseResult", created).reply("Pruned.").save(&world);
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));
    let get = |rest: &str| owner.get(&format!("/api/sessions/s1/{rest}")).json();

    let found = get("find?q=QUINCE");
    assert_eq!(column(&found, "kind"), json!(["tool_result", "file_change"]));
    assert_eq!((&found[0]["matches"], &found[0]["excerpt"]), (&json!(2), &json!("a Quince and a quince")));
    assert_eq!(column(&get("find?q=quince&branches"), "live"), json!([true, false, true]));
    assert_eq!(column(&get("find?q=%CE%BF%CF%83"), "position"), json!([0]));
    assert_eq!(get("find?q=.*"), json!([]));
    let outline = get("find?kinds=prompt&branches");
    assert_eq!(column(&outline, "excerpt"), json!(["Look in ΟΔΟΣ", "Fell the quince", "Prune it"]));

    let abandoned = text(&outline[1]["locator"]);
    for (query, centre, after_rewind) in [
        (format!("near={abandoned}"), 4, 4),
        (format!("around={abandoned}"), 4, 6),
        (format!("near={}&kinds=prompt,reply", text(&found[0]["locator"])), 1, 2),
    ] {
        let page = get(&format!("events?{query}"));
        assert_eq!(page["centre"], centre, "{query}");
        assert_eq!(page["rewinds"], json!([{ "position": after_rewind, "first": abandoned, "prompts": 1 }]), "{query}");
        assert_eq!(page["events"][after_rewind]["text"], "Prune it", "{query}");
    }
}

#[test]
fn changes_come_with_commits_and_say_which_are_a_subagents() {
    let world = World::new();
    Transcript::new("s1").prompt("Go").tool("git commit -am One", "[main 4be71c0] One").save(&world);
    let helper = Transcript::new("h1").on("2026-03-02").prompt("Help");
    helper.tool("git commit -am Two", "[main 5cf82d1] Two").save_under("s1", &world);
    let host = Served::start(&world);
    let commits = host.caller(&token(&world, "owner")).get("/api/sessions/s1/diff").json()["commits"].take();
    assert_eq!(
        ["subject", "by_subagent"].map(|name| column(&commits, name)),
        [json!(["One", "Two"]), json!([false, true])]
    );
}

#[test]
fn a_changed_line_that_looks_like_a_header_is_a_changed_line() {
    let kinds = |diff| diff_lines(diff).map(|(kind, _)| kind).collect::<Vec<_>>();
    assert_eq!(
        kinds("--- a/q\n+++ b/q\n@@ -1,2 +1,2 @@\n x\n--- old\n+++ new\n--- a/r\n+++ b/r\n@@ -1 +0,0 @@\n--- gone"),
        [FileHeader, FileHeader, HunkHeader, Kept, Removed, Added, FileHeader, FileHeader, HunkHeader, Removed]
    );
    assert_eq!(
        kinds("*** Update File: q\n@@\n--- a\n--- b\n x\n+++ c"),
        [FileHeader, HunkHeader, Removed, Removed, Kept, Added]
    );
}
