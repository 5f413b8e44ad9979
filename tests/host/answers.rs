//! The OpenAPI document describes what the routes really answer.

use serde_json::{Value, json};

use super::routes::{Subject, routes};
use super::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{World, text};

/// The table's requests to these are refused, so it is their errors that are checked.
const REFUSED: &[&str] = &[
    "GET /signin",
    "GET /api/sessions/{id}/wait",
    "POST /api/sessions/{id}/send",
    "POST /api/sessions/{id}/steer",
    "POST /api/sessions/{id}/interrupt",
    "POST /api/sessions/{id}/terminate",
    "POST /api/sessions/{id}/resume",
    "POST /api/launch",
    "POST /api/run",
    "POST /api/run/report",
    "GET /api/agents/provider-capability-proofs/blobs/{sha256}",
    "POST /api/link/v1/shipments",
    "POST /api/link/v1/evidence",
    "POST /api/sessions/{id}/tokens",
];

/// Knows the keywords that the document uses. A field that a schema leaves out is a fault too.
fn faults(document: &Value, schema: &Value, value: &Value, at: &str) -> Vec<String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return faults(document, document.pointer(&reference[1..]).expect(reference), value, at);
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().map(|choice| faults(document, choice, value, at)).min_by_key(Vec::len).unwrap();
    }
    let is = |kind: &Value| match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => kind == "number" || kind == "integer" && !number.is_f64(),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    };
    if !schema["type"].as_array().map_or_else(|| is(&schema["type"]), |kinds| kinds.iter().any(is)) {
        return vec![format!("{at} is not {}: {value}", schema["type"])];
    }
    let within = |schema, value, name: &str| faults(document, schema, value, &format!("{at}.{name}"));
    match value {
        Value::Array(items) => items.iter().flat_map(|item| within(&schema["items"], item, "[]")).collect(),
        Value::Object(fields) => {
            let required = schema["required"].as_array().into_iter().flatten().map(text);
            let missing = required.filter(|name| !fields.contains_key(name)).map(|name| format!("{at} lacks {name}"));
            let of_field = |(name, field): (&String, _)| match schema["properties"]
                .get(name)
                .or(schema.get("additionalProperties"))
            {
                Some(Value::Bool(true)) => Vec::new(),
                Some(schema) => within(schema, field, name),
                None => vec![format!("{at}.{name} is not described: {field}")],
            };
            fields.iter().flat_map(of_field).chain(missing).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_answer_has_the_shape_that_is_documented() {
    let world = World::new().with_fixture("codex/tools").with_fixture("cursor/store-gaps");
    world.configure("[tripwires]\nsession_usd = 0.00001\nday_usd = 0.00001\n");
    let leak = Transcript::new("leak").in_folder(world.home().as_str()).prompt("Fix the leak");
    leak.file_tool("Edit", "/srv/pool.rs").reply("The leak is fixed.").save(&world);
    Transcript::new("helper").prompt("Look").save_under("leak", &world);
    let host = Served::start(&world);
    let [owner, machine, publisher] =
        ["owner", "machine --read-all", "publisher"].map(|kind| host.caller(&token(&world, kind)));
    let document = owner.get("/api/openapi.json").json();
    let bundle = super::proofs::bundle(1);
    publisher.post("/api/internal/provider-capability-proofs", &bundle).json();
    let spare = text(&owner.post("/api/tokens", json!({ "kind": "machine" })).json()["id"]);

    let (mut found, mut refused) = (Vec::new(), Vec::new());
    for route in routes() {
        let (caller, input) = match route.access[..] {
            [_, "publisher"] => (&publisher, &*bundle),
            ["machine"] => (&machine, route.example),
            _ => (&owner, route.example),
        };
        let answer = route.call(caller, Subject { session: "leak", machine: "laptop", token: &spare }, input);
        let responses = &document["paths"][route.path][route.method.to_lowercase()]["responses"];
        let described = &responses[if answer.status == 200 { "200" } else { "default" }]["content"];
        if let Some(schema) = described["application/json"].get("schema") {
            found.extend(faults(&document, schema, &serde_json::from_str(&answer.text).unwrap(), &route.name()));
        }
        refused.extend((answer.status != 200).then(|| route.name()));
    }
    found.dedup();
    assert!(found.is_empty(), "longhouse-host/src/http/schemas.json differs:\n{}", found.join("\n"));
    assert_eq!(refused, REFUSED);

    for name in document.to_string().split("#/components/schemas/").skip(1).map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document["components"]["schemas"][name].is_object(), "schemas.json lacks {name}");
    }
}
