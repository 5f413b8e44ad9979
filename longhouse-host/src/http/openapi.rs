//! The OpenAPI document, generated from the types of the routes' requests and responses.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::route::path_fields;
use super::{Access, ApiError, Content, Route};

pub(crate) fn document(routes: &[Route]) -> Value {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    for route in routes {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut generator);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Longhouse Runtime Host",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "An operation's `security` lists the kinds of token that it accepts. Answers may gain fields.",
        },
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": generator.take_definitions(true),
        },
    })
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let security: Vec<_> =
        route.access.kinds().unwrap_or_default().iter().map(|kind| json!({ "token": [kind] })).collect();
    let mut operation = json!({
        "summary": route.summary,
        "security": security,
        "parameters": parameters(route),
        "responses": {
            "200": { "description": "Done", "content": content(route.content, generator) },
            "default": { "description": "Refused or failed", "content": content(Content::json::<ApiError>(), generator) },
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
    let in_path = path_fields(route.path)
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let fields = route.input["properties"].as_object().filter(|_| route.method.is_safe());
    let in_query = fields.into_iter().flat_map(Map::iter).map(|(name, schema)| {
        let required = route.input["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let mut parameter = json!({ "name": name, "in": "query", "required": required, "schema": schema });
        if let Some(description) = schema.get("description") {
            parameter["description"] = description.clone();
        }
        if schema["type"] == "array" {
            parameter["explode"] = false.into();
        }
        parameter
    });
    in_path.chain(in_query).collect()
}

fn content(content: Content, generator: &mut SchemaGenerator) -> Value {
    match content {
        Content::Json(schema) => json!({ "application/json": { "schema": schema(generator) } }),
        Content::MediaType(media_type) => json!({ media_type: {} }),
    }
}
