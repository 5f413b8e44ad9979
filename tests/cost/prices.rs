//! The shipped table, the names of models, and what else bears on a price.

use jiff::Timestamp;
use longhouse_archive::{Cost, Prices, Pricing};
use longhouse_core::{ProviderId, Response, Speed, Usage};
use serde_json::{Value, json};

use super::{assert_usd, tokens};
use crate::transcript::Transcript;
use crate::world::World;

/// Any response, to be changed.
fn response(model: &str, input: u64, output: u64) -> Response {
    static PARSED: std::sync::LazyLock<Response> = std::sync::LazyLock::new(|| {
        let world = World::new();
        let saved = Transcript::new("s1").prompt("go").spending("2026-07-20T12:00:00Z", "m", tokens(1, 1)).save(&world);
        let registry = longhouse_providers::registry(&longhouse_core::Environment::new(world.home()));
        registry.parse(&world.path(saved.path())).unwrap().remove(0).responses.remove(0)
    });
    let mut response = PARSED.clone();
    (response.model, response.usage) = (Some(model.into()), Usage::new(input, output, 0));
    response
}

fn cost(response: Response) -> Cost {
    Pricing::default().cost(&ProviderId::new("claude"), &[response])
}

fn usd(model: &str) -> Option<f64> {
    cost(response(model, 100_000, 10_000)).tracked_usd
}

#[test]
fn every_shipped_price_is_valid_and_found_under_its_own_name() {
    let world = World::new();
    world.write("all.json", Prices::shipped_json());
    Prices::load(&world.path("all.json")).unwrap();
    let table: Value = serde_json::from_str(Prices::shipped_json()).unwrap();
    let models = table["models"].as_object().unwrap();
    assert!(models.len() > 500);
    for (name, listed) in models {
        let mut undated = response(name, 1000, 0);
        undated.at = None;
        let found = cost(undated).tracked_usd.unwrap_or_else(|| panic!("{name} has no price"));
        assert!((found - listed["input"].as_f64().unwrap() / 1000.0).abs() < 1e-9, "{name} is {found}");
    }
    for holder in ["Pydantic", "models.dev", "wakamex", "Berri AI"] {
        assert!(table["notice"].as_str().unwrap().contains(holder), "{holder}");
    }
}

#[test]
fn the_models_that_agents_choose_have_prices() {
    let defaults = ["claude-opus-5-6", "claude-haiku-5-5", "gpt-6.3-astra", "gemini-3.8-flash-high", "composer-2.5"];
    let others = ["glm-5.2", "kimi-k2.5", "MiniMax-M3", "deepseek-v4-flash", "qwen3-coder-plus", "grok-code-fast-1"];
    let copilots = ["claude-sonnet-4.6", "claude-haiku-4.5", "claude-opus-4.6-1m", "gpt-5.3-codex", "gpt-5-mini"];
    let geminis = ["gemini-2.5-pro", "gemini-3-flash-preview", "gemini-3.1-pro-preview-customtools"];
    let qwens = ["qwen3.5-plus", "qwen3-max-2026-01-23", "Qwen/Qwen3-Coder-480B-A35B-Instruct"];
    for model in defaults.into_iter().chain(others).chain(copilots).chain(geminis).chain(qwens) {
        assert!(usd(model) > Some(0.0), "{model}");
    }
}

#[test]
fn a_model_costs_the_same_under_each_of_its_spellings() {
    for (spelling, listed) in [
        ("anthropic/Claude-Sonnet-4.5", "claude-sonnet-4-5"),
        ("claude-opus-4-6[1m]", "claude-opus-4-6"),
        ("claude-opus-4-1@20250805", "claude-opus-4-1"),
        ("claude-opus-4-20250514", "claude-opus-4-0"),
        ("claude-opus-4-6@default", "claude-opus-4-6"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        ("claude-3-5-haiku-20241022", "claude-3-5-haiku-latest"),
        ("publishers/anthropic/models/claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("global.anthropic.claude-opus-4-6-v1[1m]", "claude-opus-4-6"),
        ("us-gov.anthropic.claude-sonnet-4-20250514-v1:0:200k", "claude-sonnet-4-0"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-5-20251101-v1:0", "claude-opus-4-5"),
        ("openai.gpt-oss-120b-1:0", "gpt-oss-120b"),
        ("us.deepseek.r1-v1:0", "deepseek-r1"),
        ("openrouter/anthropic/claude-4.6-opus-20260205", "claude-opus-4-6"),
        ("claude-4.6-opus-high-thinking", "claude-opus-4-6"),
        ("z-ai/glm-4.6:exacto", "glm-4.6"),
        ("accounts/fireworks/models/kimi-k2p5", "kimi-k2.5"),
        ("kimi-code/k3-256k", "kimi-k3"),
        ("grok-4.6-build", "grok-4.6"),
        ("gpt-5.1-codex-high", "gpt-5.1-codex"),
        ("gpt-5.4-mini-2026-03-17", "gpt-5.4-mini"),
        ("Gemini 3.5 Flash (High)", "gemini-3.5-flash"),
        ("gemini-3-pro-low", "gemini-3-pro-preview"),
    ] {
        assert_eq!(usd(spelling), Some(usd(listed).unwrap()), "{spelling}");
    }
    assert_eq!(usd("z-ai/glm-4.6:free"), Some(0.0));
    // This date has a price of its own.
    assert!(usd("gpt-4o-2024-05-13") > usd("gpt-4o"));
}

#[test]
fn a_name_never_takes_the_price_of_another_version() {
    let versions = ["gpt-5.99", "gpt-5-99-2026-01-01", "claude-opus-4-99", "us.anthropic.claude-opus-4-99-v1:0"];
    let relatives = ["claude-4.99-opus", "claude-opus-5-6-1", "glm-5.2-air", "kimi-k2-1231", "glm-5-v2", "gpt-5:7b"];
    let vague =
        ["gpt", "claude", "claude-", "opus", "auto", "router", "claude-haiku-4-5-fast", "x-free", "\"", "", "é.é"];
    for model in versions.into_iter().chain(relatives).chain(vague) {
        assert_eq!(usd(model), None, "{model}");
    }
}

#[test]
fn each_service_tier_has_its_own_price() {
    let at_speed = |model, speed| {
        let mut response = response(model, 100_000, 10_000);
        response.speed = speed;
        let cost = cost(response);
        (cost.tracked_usd, cost.partial)
    };
    assert_eq!(at_speed("claude-opus-4-8", Speed::Standard), (Some(0.75), false));
    assert_eq!(at_speed("claude-opus-4-8", Speed::Fast), (Some(1.5), false));
    assert_eq!(at_speed("gpt-5.5", Speed::Fast), (Some(2.0), false));
    assert_eq!(at_speed("gpt-5.5", Speed::Flex), (Some(0.4), false));
    assert_eq!(at_speed("gpt-5.5-high-fast", Speed::Standard), (Some(2.0), false));
    // With no listed price, a fast tier costs at least the standard one, and of a cheap tier nothing is known.
    assert_eq!(at_speed("claude-haiku-4-5", Speed::Fast), (Some(0.15), true));
    assert_eq!(at_speed("glm-5.2", Speed::Flex), (None, true));
}

#[test]
fn a_search_is_charged_or_else_marks_the_cost_partial() {
    let searching = |model| {
        let mut response = response(model, 100_000, 0);
        response.searches = 3;
        let cost = cost(response);
        (cost.tracked_usd, cost.partial)
    };
    assert_eq!(searching("claude-opus-4-8"), (Some(0.53), false));
    assert_eq!(searching("glm-5.2"), (Some(0.14), true));
}

#[test]
fn a_long_prompt_costs_more_only_past_the_vendors_own_threshold() {
    let in_april = |model, input| {
        let mut response = response(model, input, 1000);
        response.at = "2026-04-11T10:00:00Z".parse().ok();
        cost(response).tracked_usd
    };
    assert_eq!(in_april("gpt-5.4", 272_000), Some(0.695));
    assert_eq!(in_april("gpt-5.4", 300_000), Some(1.5225));
    assert_eq!(in_april("claude-sonnet-4-20250514", 300_000), Some(1.8225));
    assert_eq!(in_april("claude-opus-4-6", 300_000), Some(1.525));
}

#[test]
fn peak_hours_cost_more_on_working_days() {
    let at = |time: &str| {
        let mut response = response("deepseek-v4-flash", 1_000_000, 0);
        response.at = Some(time.parse::<Timestamp>().unwrap());
        cost(response).tracked_usd.unwrap()
    };
    let (monday, sunday, holiday) = ("2026-10-12", "2026-10-11", "2026-10-05");
    assert_eq!([monday, sunday, holiday].map(|day| at(&format!("{day}T02:00:00Z"))), [0.3, 0.15, 0.15]);
    assert_eq!(at("2026-10-12T04:00:00Z"), 0.15);
}

#[test]
fn a_price_file_may_have_a_size_as_a_float_and_a_plain_date() {
    let world = World::new();
    for (id, at, input) in [
        ("old", "2026-02-28T23:59:59Z", 1000),
        ("new", "2026-03-01T00:00:00Z", 1000),
        ("long", "2026-03-01T00:00:00Z", 300_000),
    ] {
        Transcript::new(id).prompt("go").spending(at, "own-1", tokens(input, 0)).save(&world);
    }
    let price = json!({
        "input": 2, "output": 2,
        "tiers": [{ "above": 200_000.0, "input": 10, "output": 10 }],
        "earlier": [{ "until": "2026-03-01", "input": 1, "output": 1 }],
    });
    world.write("p.json", json!({ "as_of": "2027-01-02", "models": { "own-1": price } }).to_string());
    world.configure("prices = '~/p.json'");
    for (id, usd) in [("old", 0.001), ("new", 0.002), ("long", 3.0)] {
        assert_usd(&world.json(&["show", id])["session"]["cost"]["tracked_usd"], usd);
    }
}
