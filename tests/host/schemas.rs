//! Holds answers to the schemas in a host's OpenAPI document.

use std::collections::{BTreeMap, BTreeSet};

use boon::{Compiler, SchemaIndex};
use serde_json::{Value, json};

use super::served::Caller;

const LOCATION: &str = "urn:openapi";

pub(crate) struct Schemas {
    compiled: boon::Schemas,
    /// By route, as in `GET /api/sessions`.
    responses: BTreeMap<String, Responses>,
}

struct Responses {
    /// `None` if a success is not JSON.
    success: Option<SchemaIndex>,
    failure: SchemaIndex,
}

impl Schemas {
    pub(crate) fn of(reader: &Caller) -> Self {
        let mut document = reader.get("/api/openapi.json").json();
        let original = document.clone();
        forbid_undescribed_fields(&mut document, &original);
        let mut compiler = Compiler::new();
        compiler.enable_format_assertions();
        compiler.add_resource(LOCATION, document).unwrap();

        let (mut compiled, mut responses) = (boon::Schemas::new(), BTreeMap::new());
        for (path, methods) in original["paths"].as_object().unwrap() {
            for method in methods.as_object().unwrap().keys() {
                let mut compile = |status| {
                    let path = path.replace('/', "~1");
                    let pointer = format!("/paths/{path}/{method}/responses/{status}/content/application~1json/schema");
                    original.pointer(&pointer)?;
                    let fragment = pointer.replace('{', "%7B").replace('}', "%7D");
                    Some(compiler.compile(&format!("{LOCATION}#{fragment}"), &mut compiled).unwrap())
                };
                let (success, failure) = (compile("200"), compile("default").unwrap());
                responses.insert(format!("{} {path}", method.to_uppercase()), Responses { success, failure });
            }
        }
        Self { compiled, responses }
    }

    pub(crate) fn routes(&self) -> BTreeSet<String> {
        self.responses.keys().cloned().collect()
    }

    pub(crate) fn answers_with_json(&self, route: &str) -> bool {
        self.responses[route].success.is_some()
    }

    fn fault(&self, route: &str, succeeded: bool, answer: &Value) -> Option<String> {
        let responses = &self.responses[route];
        let schema = if succeeded { responses.success? } else { responses.failure };
        self.compiled.validate(answer, schema).err().map(|error| format!("{error:#}"))
    }

    #[track_caller]
    pub(crate) fn check(&self, route: &str, succeeded: bool, answer: &Value) {
        if let Some(fault) = self.fault(route, succeeded, answer) {
            panic!("{route} does not answer as documented: {fault:.3000}\n{:.3000}", answer.to_string());
        }
    }
}

/// The document lets answers gain fields. These tests do not, so that it cannot leave one out.
fn forbid_undescribed_fields(value: &mut Value, document: &Value) {
    let Value::Object(keywords) = value else {
        value.as_array_mut().into_iter().flatten().for_each(|item| forbid_undescribed_fields(item, document));
        return;
    };
    for (keyword, content) in keywords {
        let whole_values: Vec<&mut Value> = match (keyword.as_str(), content) {
            ("properties", Value::Object(fields)) => fields.values_mut().collect(),
            ("prefixItems", Value::Array(items)) => items.iter_mut().collect(),
            ("schema" | "items" | "additionalProperties", schema) => vec![schema],
            (_, other) => {
                forbid_undescribed_fields(other, document);
                continue;
            }
        };
        for schema in whole_values {
            forbid_undescribed_fields(schema, document);
            if names_fields(schema, document) {
                schema["unevaluatedProperties"] = false.into();
            }
        }
    }
}

fn names_fields(schema: &Value, document: &Value) -> bool {
    let referred = schema["$ref"].as_str().map(|reference| document.pointer(&reference[1..]).expect(reference));
    let branches = ["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    schema["properties"].is_object() || branches.chain(referred).any(|inner| names_fields(inner, document))
}

#[test]
fn a_missing_mistyped_or_undescribed_field_is_a_fault() {
    let world = crate::world::World::new().with_fixture("claude/plain");
    let deployment = crate::backends::Deployment::of(&world);
    let (schemas, sessions) = (Schemas::of(&deployment.owner), deployment.owner.get("/api/sessions").json());
    let is_a_fault = |change: fn(&mut Value)| {
        let mut changed = sessions.clone();
        change(&mut changed[0]);
        schemas.fault("GET /api/sessions", true, &changed).is_some()
    };
    assert!(!is_a_fault(|_| {}));
    assert!(is_a_fault(|session| drop(session.as_object_mut().unwrap().remove("id"))));
    assert!(is_a_fault(|session| session["started_at"] = json!("yesterday")));
    assert!(is_a_fault(|session| session["undescribed"] = json!(1)));
    assert!(is_a_fault(|session| session["usage"]["undescribed"] = json!(1)));
}
