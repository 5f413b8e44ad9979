use serde_json::{Value, json};

use super::{BY_HAND, CART, Shop, TAX};
use crate::transcript::Transcript;

/// When the second and third records of a composed session are written.
const DURING_FIRST_CALL: &str = "2026-03-02T10:00:01Z";

fn committing(shop: &Shop, id: &str, command: &str, output: &str) -> Transcript {
    Transcript::new(id).on("2026-03-02").in_folder(&shop.path("")).prompt("Commit it").tool(command, output)
}

fn parts(shop: &Shop) -> Value {
    let part = |found: &Value| {
        json!([found["session"]["native_id"], found["committed"], found["edited_lines"], found["evidence"]])
    };
    shop.blame(&["--commit", "HEAD"]).iter().map(part).collect()
}

#[test]
fn the_committer_is_told_from_the_editor_and_survives_a_rewrite() {
    let shop = Shop::new();
    shop.adding_tax("editor").save(&shop.world);
    shop.write("cart.py", [CART, TAX, BY_HAND].concat());
    let printed = shop.commit("Add \"sales\" tax", DURING_FIRST_CALL);
    committing(&shop, "committer", r#"git commit -am "Add \"sales\" tax""#, &printed).save(&shop.world);
    let reader = committing(&shop, "reader", "cat commit.log", &printed);
    shop.world.write(reader.path(), reader.text().replace("T10:", "T11:"));
    assert_eq!(parts(&shop), json!([["committer", true, 0, "hash"], ["editor", false, 4, "edit"]]));
    let by_hand = &shop.blame(&["cart.py:7"])[0];
    assert!(by_hand["session"].is_null());
    assert_eq!(by_hand["committed_by"], shop.world.json(&["show", "committer"])["session"]["id"]);

    shop.git(&["commit", "--amend", "--no-edit"]);
    assert_eq!(parts(&shop), json!([["committer", true, 0, "subject"], ["editor", false, 4, "edit"]]));
}

#[test]
fn the_author_of_a_commit_comes_before_a_session_that_only_amended_it() {
    let shop = Shop::new();
    let author = shop.adding_tax("author");
    let printed = shop.commit("Add tax", "2026-03-01T10:00:03Z");
    author.tool("git commit -am 'Add tax'", &printed).save(&shop.world);
    let amended = shop.git_at(DURING_FIRST_CALL, &["commit", "--amend", "--no-edit"]);
    committing(&shop, "amender", "git commit --amend --no-edit", &amended).save(&shop.world);
    assert_eq!(parts(&shop), json!([["author", true, 4, "subject"], ["amender", true, 0, "hash"]]));
}

#[test]
fn a_quiet_amend_that_gives_a_new_subject_counts() {
    let shop = Shop::new();
    shop.write("cart.py", [CART, BY_HAND].concat());
    shop.commit("First try", "2026-03-01T09:00:00Z");
    shop.git_at(DURING_FIRST_CALL, &["commit", "--amend", "-m", "Limit the discount"]);
    committing(&shop, "amender", "git commit -q --amend -m 'Limit the discount'", "").save(&shop.world);
    assert_eq!(parts(&shop), json!([["amender", true, 0, "subject"]]));
}

#[test]
fn a_quiet_commit_counts_only_while_its_call_ran() {
    for (at, expected) in [(DURING_FIRST_CALL, "quiet"), ("2026-03-02T10:01:00Z", "")] {
        let shop = Shop::new();
        shop.write("cart.py", [CART, BY_HAND].concat());
        shop.commit("Limit the discount", at);
        committing(&shop, "quiet", "git commit -qam 'Limit the discount'", "").save(&shop.world);
        committing(&shop, "other", "git commit -qam 'Something else'", "").save(&shop.world);
        assert_eq!(shop.sessions(&["--commit", "HEAD"]), expected);
    }
}

#[test]
fn a_printed_hash_counts_whatever_the_dates_say() {
    let shop = Shop::new();
    shop.write("cart.py", [CART, BY_HAND].concat());
    let printed = shop.commit("Limit the discount", "2025-01-01T00:00:00Z");
    committing(&shop, "backdating", "git commit -am 'Limit the discount'", &printed).save(&shop.world);
    assert_eq!(parts(&shop), json!([["backdating", true, 0, "hash"]]));
}

#[test]
fn a_session_lists_its_commits_and_pull_requests() {
    let shop = Shop::new();
    let heredoc = "git commit -q -m \"$(cat <<'EOF'\nSay \"hello\"\n\nWhy.\nEOF\n)\" && git log --oneline -1";
    committing(&shop, "busy", "git commit -m First", "[main (root-commit) 1a2b3c4] First\n 1 file changed")
        .tool("git commit --amend -m 'First, mended'", "[main 5d6e7f8] First, mended\n Date: then")
        .tool(heredoc, "9a8b7c6 Say \"hello\"")
        .tool("git commit -m Slow", "")
        .tool("git commit -m Slow", "[main 2b3c4d5] Slow")
        .tool("git commit -m Nothing || true", "nothing to commit, working tree clean")
        .tool("cat old.log", "[main 0f0f0f0] Not ours")
        .tool("gh pr view 3", "https://forge.example.test/dev/shop/pull/3")
        .tool("git push && gh pr create --fill", "https://forge.example.test/dev/shop/pull/4\n")
        .save(&shop.world);
    let shown = shop.world.json(&["show", "busy"]);
    let field = |name: &str, field: &str| -> Value {
        shown[name].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    };
    assert_eq!(field("commits", "hash"), json!(["5d6e7f8", "9a8b7c6", "2b3c4d5"]));
    assert_eq!(field("commits", "subject"), json!(["First, mended", "Say \"hello\"", "Slow"]));
    assert_eq!(field("pull_requests", "url"), json!(["https://forge.example.test/dev/shop/pull/4"]));
    assert!(shop.world.run(&["show", "busy"]).stdout.contains("commit        5d6e7f8 First, mended\n"));
}
