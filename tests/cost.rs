//! Usage, prices and tripwires. Dollars are worked out here from the listed rates.

mod prices;
mod unseen;
mod update;

use serde_json::{Value, json};

use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{Ran, World, fixtures, list, project_root, text};

const MILLION: f64 = 1e6;

fn tokens(input: u64, output: u64) -> Value {
    json!({ "input_tokens": input, "output_tokens": output })
}

fn cached(input: u64, output: u64, read: u64, five_minutes: u64, one_hour: u64) -> Value {
    let mut usage = tokens(input, output);
    usage["cache_read_input_tokens"] = read.into();
    usage["cache_creation_input_tokens"] = (five_minutes + one_hour).into();
    usage["cache_creation"] =
        json!({ "ephemeral_5m_input_tokens": five_minutes, "ephemeral_1h_input_tokens": one_hour });
    usage
}

/// Output of this model costs $15 for a million tokens.
fn spend(transcript: Transcript, at: &str, usd: u64) -> Transcript {
    transcript.prompt("go").spending(at, "claude-sonnet-4-5", tokens(0, usd * 1_000_000 / 15))
}

#[track_caller]
fn assert_usd(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-9, "{found} is not {expected}");
}

fn rows(world: &World, args: &[&str]) -> Vec<(Value, Value)> {
    let rows = list(world.json(&[&["usage"], args].concat())["rows"].take());
    rows.iter().map(|row| (row["key"].clone(), row["cost"]["tracked_usd"].clone())).collect()
}

fn row(key: &str, usd: f64) -> (Value, Value) {
    (key.into(), usd.into())
}

#[test]
fn usage_equals_every_fixtures_figures() {
    for case in fixtures() {
        let world = World::new().with_fixture(&case);
        let expected = std::fs::read(project_root().join("tests/fixtures").join(&case).join("expected.json")).unwrap();
        let expected = list(serde_json::from_slice::<Value>(&expected).unwrap()["sessions"].take());
        let [by_session, by_day] = ["session", "day"].map(|by| list(world.json(&["usage", "--by", by])["rows"].take()));
        for kind in ["input", "output", "cache_read", "cache_write_5m", "cache_write_1h"] {
            let count = |holder: &Value| holder["usage"][kind].as_u64().unwrap_or(0);
            for wanted in expected.iter().filter(|wanted| wanted["usage"].get(kind).is_some()) {
                let found = by_session.iter().find(|row| row["session"]["native_id"] == wanted["native_id"]);
                assert_eq!(found.map_or(0, count), count(wanted), "{case}: {kind}");
            }
            assert_eq!(
                by_day.iter().map(count).sum::<u64>(),
                by_session.iter().map(count).sum::<u64>(),
                "{case}: {kind}"
            );
        }
    }
}

#[test]
fn each_response_has_the_tier_and_the_price_of_its_own_moment() {
    let (before, after) = ("2026-03-12T23:59:59Z", "2026-03-13T00:00:00Z");
    let base =
        |input: f64| (input * 5.0 + 1000.0 * 25.0 + 150_000.0 * 0.5 + 20_000.0 * 6.25 + 10_000.0 * 10.0) / MILLION;
    let long = (20_001.0 * 10.0 + 1000.0 * 37.5 + 150_000.0 * 1.0 + 20_000.0 * 12.5 + 10_000.0 * 20.0) / MILLION;
    // The surcharge on a prompt of over 200,000 tokens ended at `after`.
    let cases = [(before, 20_000, base(20_000.0)), (before, 20_001, long), (after, 20_001, base(20_001.0))];
    let world = World::new();
    for (number, (at, input, usd)) in cases.into_iter().enumerate() {
        let usage = cached(input, 1000, 150_000, 20_000, 10_000);
        let saved =
            Transcript::new(&format!("s{number}")).prompt("go").spending(at, "claude-opus-4-6", usage).save(&world);
        let cost = world.json(&["show", &saved.id])["session"]["cost"].take();
        assert_usd(&cost["tracked_usd"], usd);
        assert_eq!((&cost["actual_usd"], &cost["partial"]), (&Value::Null, &json!(false)));
        assert_eq!(world.json(&["parse", &saved.path()])[0]["session"]["cost"], cost);
    }
    assert_usd(&world.json(&["usage"])["total"]["cost"]["tracked_usd"], cases.iter().map(|case| case.2).sum());
}

#[test]
fn a_response_at_four_in_the_morning_falls_on_the_users_day() {
    let world = World::new();
    spend(Transcript::new("s1"), "2026-06-01T04:00:00Z", 3).save(&world);
    for (zone, day, week, month) in [
        ("America/Los_Angeles", "2026-05-31", "2026-W22", "2026-05"),
        ("America/New_York", "2026-06-01", "2026-W23", "2026-06"),
        ("Asia/Tokyo", "2026-06-01", "2026-W23", "2026-06"),
    ] {
        for (by, key) in [("day", day), ("week", week), ("month", month)] {
            let args = ["usage", "--json", "--by", by, "--since", day, "--until", day];
            let ran = Ran::from(world.command(&args).env("TZ", zone).output().unwrap());
            assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["rows"][0]["key"], key, "{zone}");
        }
    }
}

fn two_projects() -> World {
    let world = World::new();
    spend(spend(Transcript::new("s1"), "2026-03-01T23:59:59Z", 3), "2026-03-02T00:00:00Z", 6).save(&world);
    spend(Transcript::new("s2").in_folder("/srv/=cmd,x"), "2026-03-02T12:00:00Z", 12).save(&world);
    world
}

#[test]
fn filters_apply_to_each_response_and_a_limit_only_to_the_rows() {
    let world = two_projects();
    assert_eq!(rows(&world, &[]), [row("2026-03-01", 3.0), row("2026-03-02", 18.0)]);
    assert_eq!(rows(&world, &["--by", "project"]), [row("=cmd,x", 12.0), row("shop", 9.0)]);
    assert_eq!(rows(&world, &["--by", "project", "--until", "2026-03-01"]), [row("shop", 3.0)]);
    assert_eq!(rows(&world, &["--by", "provider", "--project", "shop", "--since", "2026-03-02"]), [row("claude", 6.0)]);
    assert_eq!(rows(&world, &["--provider", "codex"]), []);
    assert_eq!(rows(&world, &["--limit", "1"]), [row("2026-03-02", 18.0)]);
    assert_usd(&world.json(&["usage", "--limit", "1"])["total"]["cost"]["tracked_usd"], 21.0);
}

#[test]
fn usage_follows_appends_and_outlasts_its_source_and_a_rebuild() {
    let world = World::new();
    let first = spend(Transcript::new("s1"), "2026-03-01T12:00:00Z", 3).save(&world);
    assert_eq!(rows(&world, &[]), [row("2026-03-01", 3.0)]);
    let second = spend(first, "2026-03-01T13:00:00Z", 6).amend("timestamp", Value::Null).save(&world);
    let both = [(Value::Null, json!(6.0)), row("2026-03-01", 3.0)];
    assert_eq!(rows(&world, &[]), both);
    std::fs::remove_file(world.path(second.path())).unwrap();
    world.run(&["rebuild"]);
    assert_eq!(rows(&world, &[]), both);
    assert_eq!(rows(&world, &["--since", "2000-01-01"]), both[1..]);
}

#[test]
fn an_unlisted_model_or_rate_is_unpriced_and_makes_the_total_partial() {
    let world = two_projects();
    let at = "2026-03-03T00:00:00Z";
    Transcript::new("s3").prompt("go").spending(at, "mystery-1", tokens(700, 0)).save(&world);
    // This model has no price for writing to the cache.
    Transcript::new("s4").prompt("go").spending(at, "gpt-5", cached(0, 100_000, 0, 50, 0)).save(&world);
    let report = world.json(&["usage", "--by", "model"]);
    assert_eq!(
        report["total"]["cost"],
        json!({ "tracked_usd": 22.0, "actual_usd": null, "partial": true, "actual_partial": false })
    );
    assert_eq!(
        (&report["total"]["unpriced_tokens"], &report["unpriced_models"]),
        (&json!(750), &json!(["gpt-5", "mystery-1"]))
    );
    assert_eq!(world.json(&["show", "s3"])["session"]["cost"]["tracked_usd"], Value::Null);
    insta::assert_snapshot!(world.run(&["usage", "--by", "model"]).stdout);
}

#[test]
fn actual_cost_follows_the_billing_setting_or_else_the_providers_own_figure() {
    let world = two_projects().with_fixture("opencode/plain");
    let cost = |provider| world.json(&["usage", "--provider", provider])["total"]["cost"].take();
    let database = rusqlite::Connection::open(world.path(".local/share/opencode/opencode.db")).unwrap();
    let recorded: f64 = database.query_row("SELECT sum(data ->> 'cost') FROM message", [], |row| row.get(0)).unwrap();
    assert!(recorded > 0.0);
    assert_usd(&cost("opencode")["actual_usd"], recorded);
    assert_eq!((&cost("claude")["actual_usd"], &cost("claude")["actual_partial"]), (&Value::Null, &json!(false)));
    let both = world.json(&["usage"])["total"]["cost"].take();
    assert_usd(&both["actual_usd"], recorded);
    assert_eq!(both["actual_partial"], true);
    assert!(world.run(&["show", "s1"]).stdout.contains("$9.00 at list price; actual cost unknown"));

    world.configure("billing = { claude = 'api', opencode = 'subscription' }");
    assert_usd(&cost("opencode")["actual_usd"], 0.0);
    assert_usd(&cost("claude")["actual_usd"], 21.0);
    world.configure("billing.opencode = 'api'");
    assert_eq!((&cost("opencode")["actual_usd"], &cost("opencode")["actual_partial"]), (&Value::Null, &json!(true)));
}

#[test]
fn cursor_is_a_subscription_unless_the_setting_says_otherwise() {
    let world = World::new().with_fixture("cursor/transcript-only");
    let cost = || world.json(&["usage"])["total"]["cost"].take();
    assert_eq!((&cost()["actual_usd"], &cost()["actual_partial"]), (&json!(0.0), &json!(false)));
    world.configure("billing.cursor = 'api'");
    assert_eq!((&cost()["actual_usd"], &cost()["actual_partial"]), (&cost()["tracked_usd"], &cost()["partial"]));
}

#[test]
fn estimated_counts_say_so() {
    let world = World::new().with_fixture("cursor/transcript-only");
    assert_eq!(world.json(&["usage"])["total"]["usage_tier"], "estimated");
    assert!(world.run(&["usage"]).stdout.contains("estimated from the number of characters"));
}

#[test]
fn a_newer_table_is_asked_first_and_the_shipped_one_can_be_its_start() {
    let world = two_projects();
    Transcript::new("s3").prompt("go").spending("2026-03-03T00:00:00Z", "mystery-1", tokens(0, 1_000_000)).save(&world);
    let mut table: Value = serde_json::from_str(&world.run(&["prices", "--table"]).stdout).unwrap();
    (table["as_of"], table["models"]["claude-sonnet-4-5"]["output"]) = ("2027-01-02".into(), 30.into());
    world.write("prices.json", table.to_string());
    world.configure("prices = '~/prices.json'");
    assert_eq!(rows(&world, &["--by", "model"])[0], row("claude-sonnet-4-5", 42.0));

    let models = json!({ "mystery": { "input": 1, "output": 2 } });
    world.write(
        "prices.json",
        json!({ "as_of": "2027-01-02", "models": models, "aliases": { "mystery-1": "mystery" } }).to_string(),
    );
    assert_eq!(rows(&world, &["--by", "model"]), [row("claude-sonnet-4-5", 21.0), row("mystery-1", 2.0)]);
    let said = world.run(&["prices"]).stdout;
    assert!(
        ["2027-01-02", "genai-prices", "Copyright (c) 2025 models.dev"].iter().all(|fact| said.contains(fact)),
        "{said}"
    );
}

#[test]
fn a_mistake_in_the_settings_or_the_prices_is_named_with_what_is_accepted() {
    let world = World::new();
    let refused = |wanted: &[&str]| {
        let ran = world.attempt(&["usage"]);
        assert!(ran.code == Some(1) && wanted.iter().all(|words| ran.stderr.contains(words)), "{wanted:?}: {ran:?}");
    };
    for (settings, wanted) in [
        ("price = 1", ["`price`", "`prices`"]),
        ("billing.cloud = 'api'", ["billing.cloud", "claude, codex"]),
        ("billing.claude = 'free'", ["`free`", "`subscription` or `api`"]),
        ("tripwires.week_usd = 1", ["`week_usd`", "`day_usd`"]),
        ("tripwires.day_usd = -1", ["-1", "not negative"]),
        ("tripwires.day_usd = '$5'", ["$5", "such as 20"]),
        ("exclude = ['secret']", ["is relative", "/ or ~/"]),
        ("exclude = ['~/clients/*']", ["has a wildcard", "in full"]),
        ("prices = '~/p.json'", ["p.json", "No such file"]),
    ] {
        world.configure(settings);
        refused(&wanted);
    }
    let table = |price: &str| format!(r#"{{"as_of": "2027-01-02", "models": {{"m": {price}}}}}"#);
    for (prices, wanted) in [
        ("prices".into(), "line 1"),
        (r#"{"models": {}}"#.into(), "`as_of`"),
        (table(r#"{"input": 1}"#), "`output`"),
        (table(r#"{"input": -1, "output": 1}"#), "-1 is not a price"),
        (table(r#"{"input": 1, "output": 1, "cached": 1}"#), "`cache_read`"),
        (table(r#"{"input": 1, "output": 1, "tiers": [{"input": 2, "output": 2}]}"#), "`above`"),
        (table(r#"{"input": 1, "output": 1, "tiers": [{"above": 0.5, "input": 2, "output": 2}]}"#), "whole number"),
        (table(r#"{"input": 1, "output": 1, "earlier": [{"until": "May", "input": 2, "output": 2}]}"#), "2027-01-01"),
    ] {
        world.write("p.json", prices);
        refused(&["p.json", wanted, "the form is"]);
    }
    world.configure("");
    let ran = world.attempt(&["usage", "--since", "2026-02-30"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("give a date"), "{ran:?}");
}

#[test]
fn settings_and_prices_may_have_a_bom_and_crlf() {
    let world = World::new();
    world.configure("\u{feff}prices = '~/p.json'\r\n");
    world.write("p.json", "\u{feff}{\"as_of\": \"2027-01-02\",\r\n\"models\": {}}\r\n");
    assert_eq!(world.json(&["prices"])[0]["as_of"], "2027-01-02");
}

#[test]
fn usage_fits_a_narrow_terminal_and_keeps_its_dollars() {
    let world = two_projects();
    let terminal = Terminal::start(&world.command(&["usage", "--by", "model"]), 24, 60);
    let screen = terminal.wait_for("billing.PROVIDER");
    assert!(screen.lines().all(|line| line.chars().count() <= 60), "{screen}");
    assert!(screen.lines().any(|line| line.starts_with("claude-sonnet-4-5") && line.contains("$21.00")), "{screen}");
}

#[test]
fn an_export_marks_a_partial_price() {
    let world = World::new();
    let at = "2026-03-01T12:00:00Z";
    spend(Transcript::new("s1"), at, 3).prompt("go").spending(at, "mystery-1", tokens(700, 0)).save(&world);
    assert!(world.run(&["export", "s1"]).stdout.contains("at least $3.00"));
}

#[test]
fn a_name_in_csv_stays_text() {
    let csv = two_projects().run(&["usage", "--by", "project", "--csv"]).stdout;
    let lines: Vec<_> = csv.lines().collect();
    assert_eq!(
        lines[1..],
        ["\"'=cmd,x\",0,800000,0,0,0,1,reported,12,,false,false", "shop,0,600000,0,0,0,2,reported,9,,false,false"]
    );
    assert_eq!(lines[0].split(',').count(), lines[2].split(',').count());
}

#[test]
fn a_tripwire_trips_only_past_its_limit_and_tells_a_script_by_status() {
    let world = two_projects();
    spend(Transcript::new("a1"), "2026-03-03T12:00:00Z", 6).save_under("s1", &world);
    let check = |settings: &str, filter: &[&str]| {
        world.configure(settings);
        let ran = world.attempt(&[&["tripwires", "--json"], filter].concat());
        let trips = list(serde_json::from_str(&ran.stdout).unwrap());
        assert_eq!(ran.code, Some(if trips.is_empty() { 0 } else { 3 }), "{ran:?}");
        let subject = |trip: &Value| text(trip.get("day").unwrap_or(&trip["session"]["native_id"]));
        trips.iter().map(|trip| format!("{} {}", subject(trip), trip["cost"]["tracked_usd"])).collect::<Vec<_>>()
    };
    let march = ["--since", "2026-03-01"];
    assert_eq!(check("", &march), [""; 0]);
    assert_eq!(check("tripwires = { day_usd = 18, session_usd = 15 }", &march), [""; 0]);
    let limits = "tripwires = { day_usd = 17.99, session_usd = 11 }";
    assert_eq!(check(limits, &march), ["2026-03-02 18.0", "s1 15.0", "s2 12.0"]);
    // A day and a session are measured whole, wherever the filter cuts them.
    assert_eq!(check(limits, &["--since", "2026-03-02T06:00:00Z"]), check(limits, &march));
    assert_eq!(check(limits, &["--since", "2026-03-03"]), ["s1 15.0"]);

    assert_eq!(check(limits, &[]), [""; 0]);
    spend(Transcript::new("s9"), "2200-01-01T00:00:00Z", 12).save(&world);
    assert_eq!(check(limits, &[]), ["s9 12.0"]);
    assert!(world.attempt(&["tripwires"]).stdout.contains("$12.00  $11.00  session "));
}
