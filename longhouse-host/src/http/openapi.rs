//! The OpenAPI document. Inputs are described by their types, and answers by `schemas.json`.

use serde_json::{Map, Value, json};

use super::{Access, Route};

pub(crate) fn document(routes: &[Route]) -> serde_json::Result<Value> {
    let mut paths = json!({});
    for route in routes {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    Ok(json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Longhouse Runtime Host",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "An operation's `security` lists the kinds of token that it accepts. Answers may gain fields.",
        },
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": serde_json::from_str::<Value>(include_str!("schemas.json"))?,
        },
    }))
}

fn operation(route: &Route) -> Value {
    let security: Vec<_> =
        route.access.kinds().unwrap_or_default().iter().map(|kind| json!({ "token": [kind] })).collect();
    let mut operation = json!({
        "summary": route.summary,
        "security": security,
        "parameters": parameters(route),
        "responses": {
            "200": { "description": "Done", "content": content(route.returns) },
            "default": { "description": "Refused or failed", "content": content("Error") },
        },
    });
    if matches!(route.access, Access::Local(_)) {
        operation["description"] = json!("Only for the owner of the host.");
    }
    if !route.method.is_safe() {
        operation["requestBody"] = json!({ "content": { "application/json": { "schema": route.input } } });
    }
    operation
}

fn parameters(route: &Route) -> Vec<Value> {
    let names = route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path =
        names.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let fields = route.input["properties"].as_object().filter(|_| route.method.is_safe());
    let in_query = fields.into_iter().flat_map(Map::iter).map(|(name, schema)| {
        let required = route.input["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        json!({ "name": name, "in": "query", "required": required, "description": schema["description"], "schema": schema })
    });
    in_path.chain(in_query).collect()
}

fn content(returns: &str) -> Value {
    let reference = |name: &str| json!({ "$ref": format!("#/components/schemas/{name}") });
    let schema = match returns.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        _ if returns.contains('/') => return json!({ returns: {} }),
        Some(item) => json!({ "type": "array", "items": reference(item) }),
        None => reference(returns),
    };
    json!({ "application/json": { "schema": schema } })
}
