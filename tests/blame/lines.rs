use super::{BY_HAND, CART, Shop, TAX, adding_tax_in};
use crate::transcript::Transcript;
use crate::world::{list, text};

const NOON: &str = "2026-03-01T12:00:00Z";

#[test]
fn a_line_leads_to_its_edit_and_prompt_before_and_after_a_commit_and_a_rename() {
    let shop = Shop::new();
    shop.adding_tax("tax").prompt("Now explain the rounding").reply("It rounds up.").save(&shop.world);
    shop.write("cart.py", [CART, TAX, BY_HAND].concat());
    assert_eq!(shop.sessions(&["cart.py"]), "- - tax tax tax tax -");
    assert!(shop.blame(&["cart.py:5"])[0]["commit"].is_null());

    shop.commit("Tax and a limit", NOON);
    let commit = shop.git(&["rev-parse", "HEAD"]);
    shop.git(&["mv", "cart.py", "the \"basket\".py"]);
    shop.commit("Rename", "2026-06-01T12:00:00Z");
    assert_eq!(shop.sessions(&["the \"basket\".py:4-7"]), "tax tax tax -");
    assert_eq!(shop.sessions(&["cart.py", "--rev", "HEAD~"]), "- - tax tax tax tax -");

    let [line] = shop.blame(&["the \"basket\".py:5"]).try_into().unwrap();
    assert_eq!((line["line"].as_u64(), text(&line["commit"]).as_str()), (Some(5), commit.trim()));
    assert_eq!(line["prompt"]["text"], "Add sales tax to the cart");
    let events = list(shop.world.json(&["show", "tax"])["events"].take());
    assert_eq!(events.iter().find(|event| event["locator"] == line["locator"]).unwrap()["kind"], "file_change");
    let shown = shop.attempt(&["the \"basket\".py:5"]).stdout;
    assert!(shown.contains("> Add sales tax to the cart") && shown.contains("+def with_tax(amount):"), "{shown}");
    assert!(shop.attempt(&["the \"basket\".py:7"]).stdout.contains("unknown: no archived session"));
}

#[test]
fn an_edit_in_another_clone_counts_and_a_formatter_changes_nothing() {
    let shop = Shop::new();
    adding_tax_in("/Users/dev/src/store-front", "tax").save(&shop.world);
    shop.write("cart.py", [CART, &TAX.replace("    ", "\t").replace(" = ", "=")].concat());
    shop.commit("Tax", NOON);
    assert_eq!(shop.sessions(&["cart.py:3-6"]), "tax tax tax tax");
}

#[test]
fn the_same_text_at_another_time_or_in_another_file_proves_nothing() {
    let shop = Shop::new();
    shop.adding_tax("tax").save(&shop.world);
    let taxed = [CART, TAX].concat();
    let later = Transcript::new("later").on("2026-03-21").in_folder(&shop.path("")).prompt("Again");
    later.edit(&shop.path("cart.py"), Some(CART), &taxed).save(&shop.world);
    let elsewhere = Transcript::new("elsewhere").on("2026-03-20").in_folder(&shop.path("")).prompt("There");
    elsewhere.edit(&shop.path("old_cart.py"), None, &taxed).save(&shop.world);
    shop.commit("Tax", "2026-03-20T12:00:00Z");
    assert_eq!(shop.sessions(&["cart.py"]), "- - - - - -");
    assert_eq!(shop.sessions(&["--commit", "HEAD"]), "");
}

#[test]
fn one_common_line_in_another_project_proves_nothing() {
    let shop = Shop::new();
    let line = "import collections.abc\n";
    let other = Transcript::new("other").in_folder("/home/dev/tides").prompt("Import it");
    other.edit("/home/dev/tides/cart.py", Some("PORT = 1\n"), &format!("{line}PORT = 1\n")).save(&shop.world);
    shop.write("cart.py", [line, CART].concat());
    shop.commit("Import", NOON);
    assert_eq!((shop.sessions(&["cart.py:1"]), shop.sessions(&["--commit", "HEAD"])), ("-".into(), String::new()));
}

#[test]
fn a_short_line_needs_its_neighbours() {
    let shop = Shop::new();
    shop.write("limits.py", "a = 1\nb = 2\nc = 3\nd = 4\n");
    shop.commit("Limits", "2026-02-28T12:00:00Z");
    let session = Transcript::new("bump").in_folder(&shop.path("")).prompt("Raise the second limit");
    session.edit(&shop.path("limits.py"), Some("a = 1\nb = 2\nc = 3\n"), "a = 1\nb = 9\nc = 3\n").save(&shop.world);
    shop.write("limits.py", "a = 1\nb = 9\nc = 3\nd = 4\nb = 9\n");
    assert_eq!(shop.sessions(&["limits.py"]), "- bump - - -");
}

#[test]
fn a_shell_command_counts_only_if_it_writes_the_file() {
    let shop = Shop::new();
    let session = Transcript::new("shell").in_folder(&shop.path("")).prompt("Put the tax in a new file");
    let session = session.prompt("yes").tool(&format!("cat > tax.py <<'EOF'\n{}EOF", TAX.trim_start()), "");
    session.tool(&format!("grep '{}' tax.py", BY_HAND.trim()), BY_HAND).save(&shop.world);
    shop.write("tax.py", [TAX.trim_start(), BY_HAND].concat());
    assert_eq!(shop.sessions(&["tax.py"]), "shell shell shell -");
    let line = &shop.blame(&["tax.py:1"])[0];
    assert_eq!([&line["evidence"], &line["prompt"]["follows"]], ["command", "Put the tax in a new file"]);
}

#[test]
fn a_subagent_is_named_and_a_hidden_session_is_not() {
    let shop = Shop::new();
    Transcript::new("lead").in_folder(&shop.path("")).prompt("Delegate the tax").save(&shop.world);
    shop.adding_tax("worker").save_under("lead", &shop.world);
    assert_eq!(shop.sessions(&["cart.py:4"]), "lead/agent-worker");
    shop.world.run(&["hide", "lead"]);
    assert_eq!(shop.sessions(&["cart.py:4"]), "-");
}
