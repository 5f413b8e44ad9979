//! Edits of JSON and JSONC that touch only the values that differ.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use longhouse_control::Syntax;
use serde_json::{Value, json};

fn parse(text: &str, syntax: Syntax) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_comments: syntax == Syntax::Jsonc,
        allow_trailing_commas: syntax == Syntax::Jsonc,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text, &options).map_err(|error| error.to_string())
}

/// A text with no value counts as an empty object.
pub(super) fn read(text: &str, syntax: Syntax) -> Result<Value, String> {
    match parse(text, syntax)?.value() {
        Some(value) => value.to_serde_value().ok_or_else(|| "a value cannot be read".into()),
        None => Ok(json!({})),
    }
}

pub(super) fn edit(text: &str, syntax: Syntax, keys: &[String], value: Option<&Value>) -> Option<String> {
    let root = parse(text, syntax).ok()?;
    let (last, parents) = keys.split_last()?;
    let mut parent = root.object_value_or_create()?;
    for key in parents {
        parent = parent.object_value_or_create(key)?;
    }
    match value {
        Some(value) => set(&parent, last, value),
        None => parent.get(last)?.remove(),
    }
    Some(root.to_string())
}

fn set(parent: &CstObject, key: &str, value: &Value) {
    let Some(property) = parent.get(key) else {
        parent.append(key, input(value));
        return;
    };
    if let (Some(object), Value::Object(fields)) = (property.object_value(), value) {
        for held in object.properties() {
            if held.decoded_name().is_some_and(|name| !fields.contains_key(&name)) {
                held.remove();
            }
        }
        fields.iter().for_each(|(key, value)| set(&object, key, value));
    } else if let (Some(list), Value::Array(items)) = (property.array_value(), value) {
        for held in list.elements() {
            if held.to_serde_value().is_some_and(|held| !items.contains(&held)) {
                held.remove();
            }
        }
        for item in items.iter().skip(list.elements().len()) {
            list.append(input(item));
        }
    }
    if property.value().and_then(|held| held.to_serde_value()).as_ref() != Some(value) {
        property.set_value(input(value));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
