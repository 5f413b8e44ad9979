//! `prices --update`, from a file and from a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::{assert_usd, cached, tokens};
use crate::transcript::Transcript;
use crate::world::{World, list};

const LATER: &str = "2200-01-01T00:00:00Z";

/// Answers one request, and returns its first line.
fn serve(status: &'static str, body: String) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let place = listener.local_addr().unwrap().to_string();
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let mut head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        head.remove(0)
    });
    (place, server)
}

fn offer(input: f64) -> Value {
    json!({ "name": "Any", "cost": { "input": input, "output": 15 } })
}

fn update(world: &World, catalogue: &Value) {
    world.write("api.json", catalogue.to_string());
    world.run(&["prices", "--update", "--from", "api.json"]);
}

/// The tracked cost of a new session with this one response.
fn tracked(world: &World, at: &str, model: &str, usage: Value) -> Value {
    let id = format!("s{}x", world.sessions().len());
    Transcript::new(&id).prompt("go").spending(at, model, usage).save(world);
    world.json(&["show", &id])["session"]["cost"]["tracked_usd"].take()
}

#[test]
fn an_update_prices_a_new_model_with_its_tiers_and_modes() {
    let world = World::new();
    assert_eq!(tracked(&world, LATER, "novel-9", tokens(100_000, 0)), Value::Null);
    let long = json!({ "input": 4, "output": 4 });
    let cost = json!({
        "input": 2, "output": 2, "context_over_200k": long,
        "tiers": [{ "input": 4, "output": 4, "tier": { "type": "context", "size": 272_000.0 } }],
    });
    let model =
        json!({ "cost": cost, "experimental": { "modes": { "fast": { "cost": { "input": 7, "output": 7 } } } } });
    let models = json!({ "novel-9": model, "unpriced": {}, "broken": { "cost": { "input": -1, "output": "x" } } });
    let catalogue =
        json!({ "a-reseller": { "models": { "openai/novel-9": offer(99.0) } }, "openai": { "models": models } });
    let (place, server) = serve("200 OK", catalogue.to_string());

    let sources = world.json(&["prices", "--update", "--from", &format!("http://{place}/api.json?key=secret")]);
    assert!(server.join().unwrap().starts_with("GET /api.json?key=secret "));
    assert_eq!(sources[0]["source"], format!("http://{place}/api.json"));
    assert_eq!((list(sources.clone()).len(), world.json(&["prices"])), (2, sources));
    assert_usd(&world.json(&["usage"])["total"]["cost"]["tracked_usd"], 0.2);
    assert_usd(&tracked(&world, LATER, "novel-9", tokens(250_000, 0)), 0.5);
    assert_usd(&tracked(&world, LATER, "novel-9", tokens(300_000, 0)), 1.2);
    assert_usd(&tracked(&world, LATER, "novel-9-fast", tokens(100_000, 0)), 0.7);
}

#[test]
fn an_update_leaves_earlier_spending_and_what_it_does_not_list_as_they_were() {
    let world = World::new();
    let vendor = json!({ "models": { "claude-sonnet-4-6": offer(4.0), "claude-sonnet-4-5": offer(3.0) } });
    let reseller = json!({ "models": { "gpt-5.5": offer(99.0), "rare-1": offer(6.0), "in-a-plan-1": { "cost": { "input": 0, "output": 0 } } } });
    for _ in 0..2 {
        update(&world, &json!({ "anthropic": vendor, "a-reseller": reseller }));
    }
    update(&world, &json!({ "openai": { "models": { "novel-9": offer(1.0) } } }));

    assert_usd(&tracked(&world, "2026-07-01T00:00:00Z", "claude-sonnet-4-6", tokens(100_000, 0)), 0.3);
    assert_usd(&tracked(&world, LATER, "claude-sonnet-4-6", tokens(100_000, 0)), 0.4);
    assert_usd(&tracked(&world, LATER, "claude-sonnet-4-6", cached(0, 0, 0, 0, 100_000)), 0.8);
    assert_usd(&tracked(&world, LATER, "claude-sonnet-4-5", tokens(300_000, 0)), 1.8);
    assert_usd(&tracked(&world, LATER, "gpt-5.5", tokens(100_000, 0)), 0.5);
    assert_usd(&tracked(&world, LATER, "rare-1", tokens(100_000, 0)), 0.6);
    assert_eq!(tracked(&world, LATER, "in-a-plan-1", tokens(100_000, 0)), Value::Null);

    world.write(
        "p.json",
        json!({ "as_of": "2020-01-01", "models": { "rare-1": { "input": 1, "output": 1 } } }).to_string(),
    );
    world.configure("prices = '~/p.json'");
    assert_usd(&tracked(&world, LATER, "rare-1", tokens(100_000, 0)), 0.1);
}

#[test]
fn a_failed_update_names_its_cause_and_changes_nothing() {
    let world = World::new();
    update(&world, &json!({ "openai": { "models": { "novel-9": offer(1.0) } } }));
    let refused = |from: &str, cause: &str| {
        let ran = world.attempt(&["prices", "--update", "--from", from]);
        assert!(ran.code == Some(1) && ran.stderr.contains(cause) && ran.stderr.contains(from), "{ran:?}");
    };
    for (status, body, cause) in
        [("503 Busy", "", "503"), ("200 OK", "<html>", "the form is"), ("200 OK", "{}", "no model")]
    {
        let (place, server) = serve(status, body.into());
        refused(&format!("http://{place}/api.json"), cause);
        server.join().unwrap();
    }
    refused("absent.json", "No such file");
    assert_eq!(world.attempt(&["prices", "--from", "api.json"]).code, Some(2));
    assert_usd(&tracked(&world, LATER, "novel-9", tokens(100_000, 0)), 0.1);
}

#[test]
fn a_damaged_update_is_reported_and_can_be_made_again() {
    let (world, catalogue) = (World::new(), json!({ "openai": { "models": { "novel-9": offer(1.0) } } }));
    update(&world, &catalogue);
    std::fs::write(world.data_folder().join("prices.json"), "{\"as_of").unwrap();
    assert!(world.run(&["prices"]).stderr.contains("--update"));
    assert_usd(&tracked(&world, LATER, "gpt-5.5", tokens(100_000, 0)), 0.5);
    update(&world, &catalogue);
    assert_usd(&tracked(&world, LATER, "novel-9", tokens(100_000, 0)), 0.1);
}
