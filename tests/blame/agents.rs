//! Blame and overviews for those who are not at the archive: an agent through MCP, and a caller of a host.

use serde_json::json;

use super::{Shop, adding_tax_in};
use crate::host::served::{SERVE, Served};
use crate::mcp::Client;
use crate::transcript::Transcript;
use crate::world::{Ran, World, text};

fn server(shop: &Shop, args: &[&str]) -> Client {
    let mut command = shop.world.command(args);
    command.current_dir(shop.path(""));
    Client::run(command)
}

#[test]
fn an_agent_gets_masked_answers_and_no_hidden_session() {
    let shop = Shop::new();
    let session = shop.adding_tax("tax");
    let printed = shop.commit("Tax with DB_PASSWORD=hunter2x", "2026-03-01T10:00:03Z");
    let session = session.tool("git commit -am Tax", &printed).reply("Done. API_TOKEN=hunter2x");
    shop.world.write(session.path(), session.text().replace("sales tax", "DB_PASSWORD=hunter2x tax"));
    let mut client = server(&shop, &["mcp"]);

    let lines = client.call("blame", json!({ "path": "cart.py", "line": 2, "end_line": 5, "commit": "" }));
    assert_eq!(
        [&lines["edits"][0]["lines"], &lines["edits"][0]["prompt"]],
        ["3-5", "Add DB_PASSWORD=[masked] tax to the cart"]
    );
    assert_eq!(lines["unknown_lines"], 1);
    let commit = client.call("blame", json!({ "commit": "HEAD" }));
    assert_eq!(commit["sessions"][0]["committed"], true);
    let overview = client.call("get_session_overview", json!({ "session_id": "tax" }));
    assert_eq!([&overview["files"][0], &overview["ending"]], ["cart.py +4 -0", "replied"]);
    assert!(text(&overview["commits"][0]).ends_with(" Tax with DB_PASSWORD=[masked]"), "{overview}");
    assert!(!format!("{lines}{commit}{overview}").contains("hunter"));

    shop.world.run(&["hide", "tax"]);
    assert_eq!(client.call("blame", json!({ "path": "cart.py" }))["edits"], json!([]));
    assert_eq!(client.call("blame", json!({ "commit": "HEAD" }))["sessions"], json!([]));
    assert!(client.attempt("get_session_overview", json!({ "session_id": "tax" })).unwrap_err().contains("no session"));
}

#[test]
fn an_agent_gets_nothing_from_beyond_its_repository() {
    let shop = Shop::new();
    shop.adding_tax("unsaved");
    adding_tax_in("/home/dev/tides", "other").save(&shop.world);
    shop.world.write("notes/plan.txt", "private\n");
    let lines = json!({ "path": "cart.py" });
    assert_eq!(server(&shop, &["mcp", "--all-projects"]).call("blame", lines.clone())["unknown_lines"], 2);

    let mut client = server(&shop, &["mcp"]);
    assert_eq!(client.call("blame", lines)["unknown_lines"], 6);
    assert!(
        client.attempt("get_session_overview", json!({ "session_id": "other" })).unwrap_err().contains("no session")
    );
    let refusal = client.attempt("blame", json!({ "path": "../notes/plan.txt" })).unwrap_err();
    assert!(refusal.contains("reads only the repository"), "{refusal}");
}

#[test]
fn an_overview_stays_small_however_long_the_session() {
    let world = World::new();
    let turn = |session: Transcript, number: usize| {
        let session =
            session.prompt(&"Do this. ".repeat(500)).edit(&format!("/home/dev/shop/{number}.py"), None, "x\n");
        session.tool("git commit -am Step", &format!("[main {number:07}] Step")).reply(&"Done. ".repeat(900))
    };
    (0..40).fold(Transcript::new("long"), turn).save(&world);
    let reply = Client::start(&world).attempt("get_session_overview", json!({ "session_id": "long" })).unwrap();
    assert!(reply.len() < 4_000 && reply.contains("0000039 Step") && reply.contains("and 30 more"), "{reply}");
}

#[test]
fn git_runs_at_the_caller_and_never_at_the_host() {
    let (shop, host_world) = (Shop::new(), World::new());
    shop.adding_tax("tax").save(&host_world);
    shop.commit("Tax", "2026-03-01T12:00:00Z");
    let token = text(&host_world.json(&["token", "create", "--kind", "owner"])["token"]);
    let host = Served::run(host_world.command(&[]).args(SERVE).env("PATH", host_world.home()));

    for args in [&["blame", "cart.py:4"][..], &["blame", "--commit", "HEAD"]] {
        let mut command = shop.world.command(&["--host", &host.url]);
        let ran =
            Ran::from(command.args(args).env("LONGHOUSE_TOKEN", &token).current_dir(shop.path("")).output().unwrap());
        assert!(ran.stdout.contains("> Add sales tax to the cart"), "{ran:?}");
    }
    let mut command = shop.world.command(&["--host", &host.url, "mcp"]);
    command.env("LONGHOUSE_TOKEN", &token).current_dir(shop.path(""));
    assert_eq!(Client::run(command).call("blame", json!({ "path": "cart.py" }))["edits"][0]["lines"], "3-6");
}
