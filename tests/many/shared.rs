//! Hosts on PostgreSQL and a bucket.

use longhouse_store::Database;
use serde_json::json;

use super::faults::Underway;
use super::hub::{Hub, answer};
use super::{control, grouping, push, stores};
use crate::servers::postgres::Postgres;
use crate::servers::seaweed::{BUCKET, Seaweed, WRITER};
use crate::transcript::Transcript;
use crate::world::{World, fixtures, wait_until};

struct Servers {
    postgres: Postgres,
    seaweed: Seaweed,
}

impl Servers {
    fn start() -> Self {
        Self { postgres: Postgres::start(), seaweed: Seaweed::start() }
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("LONGHOUSE_DATABASE", self.postgres.url()),
            ("LONGHOUSE_BLOBS", format!("s3://{BUCKET}/archive")),
            ("LONGHOUSE_S3_ENDPOINT", self.seaweed.endpoint.clone()),
            ("LONGHOUSE_S3_ACCESS_KEY_ID", WRITER.0.into()),
            ("LONGHOUSE_S3_SECRET_ACCESS_KEY", WRITER.1.into()),
        ]
    }

    fn hub(&self) -> Hub {
        Hub::start(World::new(), self.variables())
    }
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn every_search_case() {
    stores::every_search_case(&Servers::start().hub());
}

/// The fixtures are split over two tests, since one would outlast all the others by minutes.
#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn every_even_fixture() {
    stores::these_fixtures(&Servers::start().hub(), fixtures().into_iter().step_by(2));
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn every_odd_fixture() {
    stores::these_fixtures(&Servers::start().hub(), fixtures().into_iter().skip(1).step_by(2));
}

#[test]
#[ignore = "needs PostgreSQL and the embedding model"]
fn recall_by_meaning() {
    let postgres = Postgres::start();
    stores::recall_by_meaning(&Hub::start(World::new(), vec![("LONGHOUSE_DATABASE", postgres.url())]));
    let database = Database::postgres(&postgres.url()).unwrap();
    assert!(!database.any("SELECT 1 FROM embeddings", ()).unwrap());
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn a_machines_token_reads_only_its_own_machine() {
    let servers = Servers::start();
    let hub = servers.hub();
    let (desk, laptop, token) = (hub.enrolled("desk"), World::new(), hub.token("local", "machine"));
    answer(&super::hub::connect(laptop.command(&[]), &hub.url, &token, &["--name", "laptop"]));
    for (world, session) in [(&desk, "theirs"), (&laptop, "ours")] {
        Transcript::new(session).prompt("narwhal").save(world);
        world.run(&["ship"]);
    }
    assert_eq!(hub.found("narwhal"), ["desk theirs", "laptop ours"]);
    let hits = hub.caller(&token).get("/api/search?q=narwhal").json();
    assert_eq!(json!([hits[0]["session"]["native_id"], hits[1]]), json!(["ours", null]));
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn postgresql_is_killed_inside_a_shipments_transaction() {
    let mut servers = Servers::start();
    let hub = servers.hub();
    let underway = Underway::to(&hub);
    // The shipment gets as far as its index, with its evidence written and not committed.
    let blocker = Database::postgres(&servers.postgres.url()).unwrap();
    blocker.script("BEGIN; LOCK TABLE segments IN EXCLUSIVE MODE").unwrap();
    underway.relay.release();
    wait_until("the shipment is blocked", || blocker.any("SELECT 1 FROM pg_locks WHERE NOT granted", ()).unwrap());
    servers.postgres.crash();
    underway.wait_for_log("is down");
    assert_eq!(hub.owner().get("/api/sessions").verdict(), "503 store_unavailable");
    servers.postgres.restart();
    underway.ends_whole(&hub);
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn of_shipments_that_arrive_at_once_at_two_processes_only_the_bad_ones_fail() {
    let servers = Servers::start();
    let hub = servers.hub();
    grouping::only_the_bad_ones_fail(&[&hub, &servers.hub()]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn deferred_statements_run_in_order_and_one_that_fails_undoes_all() {
    let postgres = Postgres::start();
    let database = Database::postgres(&postgres.url()).unwrap();
    database.script("CREATE TABLE log (id BIGINT PRIMARY KEY, text TEXT); INSERT INTO log VALUES (1, '')").unwrap();
    let append = |text: &str| database.defer("UPDATE log SET text = text || ?", [text]);
    let logged = || database.one("SELECT text FROM log", (), |row| row.get::<String>(0));
    let numbers: Vec<String> = (0..60).map(|number| format!("{number} ")).collect();
    let written = database.write(1, || {
        numbers.iter().try_for_each(|number| append(number))?;
        assert_eq!(logged()?, numbers.concat());
        append("end")
    });
    written.unwrap();

    let insert = "INSERT INTO log VALUES (?, '')";
    let refused = database.write(1, || database.defer(insert, [1_i64]).and_then(|()| append("lost")));
    assert!(refused.unwrap_err().to_string().contains("duplicate key"));
    // The driver cannot encode this one.
    database.write(1, || append("lost").and_then(|()| database.defer(insert, ["two"]))).unwrap_err();
    database
        .write(1, || append("lost").and(Err::<(), _>(longhouse_store::Error::Other("given up".into()))))
        .unwrap_err();
    assert_eq!(logged().unwrap(), numbers.concat() + "end");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_subagent_is_hidden_and_forgotten_with_its_parent() {
    let postgres = Postgres::start();
    let hub = Hub::start(World::new(), vec![("LONGHOUSE_DATABASE", postgres.url())]);
    let laptop = hub.enrolled("laptop");
    Transcript::new("s1").prompt("narwhal").save(&laptop);
    Transcript::new("s9").prompt("wombat").save(&laptop);
    Transcript::new("a1").prompt("wombat").save_under("s9", &laptop);
    laptop.run(&["ship"]);
    hub.json(&["hide", "s9"]);
    let hidden = hub.json(&["sessions", "--all", "--hidden"]);
    assert_eq!([&hidden[0]["hidden"], &hidden[1]["hidden"]], [true, true]);
    hub.json(&["forget", "s9", "--yes"]);
    assert_eq!((hub.json(&["sessions", "--all", "--hidden"]), hub.found("narwhal").len()), (json!([]), 1));
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn nothing_is_acknowledged_while_the_bucket_is_away() {
    let mut servers = Servers::start();
    let hub = servers.hub();
    let laptop = hub.enrolled("laptop");
    Transcript::new("s1").prompt("narwhal").save(&laptop);
    servers.seaweed.stop();
    let ran = laptop.attempt(&["ship"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("cannot be reached"), "{ran:?}");
    assert_eq!(hub.json(&["sessions", "--all"]), json!([]));
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn a_sqlite_host_moves_with_its_owners_tokens_and_machines() {
    let (servers, mut before) = (Servers::start(), Hub::on_sqlite());
    before.world.add_fixture("claude/tools");
    before.world.run(&["sync"]);
    let laptop = before.enrolled("laptop");
    let session = Transcript::new("s1").prompt("narwhal").reply("one").save(&laptop);
    laptop.run(&["ship"]);
    before.administer(&["owner", "add", "leaver"]);
    before.administer(&["owner", "remove", "leaver"]);
    let push_key = before.owner().get("/api/push/key").json();
    let answers = |hub: &Hub| {
        [&["sessions", "--all"][..], &["search", "t*"], &["usage"], &["show", "s1"]].map(|args| hub.json(args))
    };
    let expected = answers(&before);
    before.kill();

    let move_host = |hub: &Hub| hub.world.command(&["--json", "move-host"]).envs(servers.variables()).output().unwrap();
    assert_eq!(answer(&move_host(&before).into())["damage"], json!([]));
    assert!(String::from_utf8_lossy(&move_host(&before).stderr).contains("is not empty"));
    let after = before.restart_with(servers.variables());
    assert_eq!(answers(&after), expected);
    assert_eq!(after.owner().get("/api/push/key").json(), push_key);
    assert_eq!(after.administer(&["owner", "add", "newcomer"])["id"], 3);
    session.reply("ocelot").save(&laptop);
    assert_eq!(laptop.json(&["ship"])["sessions"], 1);
    assert_eq!(after.found("ocelot"), ["laptop s1"]);
}

#[test]
#[ignore = "needs PostgreSQL, SeaweedFS and Claude Code"]
fn a_command_reaches_a_machine_whose_link_another_process_holds() {
    let servers = Servers::start();
    control::a_permission_is_answered(&servers.hub(), &servers.hub());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn several_processes_push_each_notice_once() {
    let postgres = Postgres::start();
    let mut hubs = [(); 3].map(|()| Hub::start(World::new(), vec![("LONGHOUSE_DATABASE", postgres.url())]));
    push::each_is_pushed_once_to_its_owner(&mut hubs, &Database::postgres(&postgres.url()).unwrap());
}
