//! Takes Cursor's own key material out of a chat's rows, before anything is kept.

use serde_json::{Value, json};

use crate::common::json;

/// How the names of such fields end. `toolCallBinary` is an encoded copy of a call, with any key that the call has.
const SECRET_NAMES: [&str; 7] =
    ["EncryptionKey", "TransformSeed", "toolCallBinary", "apiKey", "accessToken", "refreshToken", "secretKey"];
/// The field whose text is JSON of Cursor's own making. Other texts are the conversation, and stay as they are.
const NESTED_JSON: &str = "params";

/// A row's value as it is kept. One that is not a JSON object becomes `{"unreadable": text}`, and loses its text
/// too if that may hold a key.
pub(super) fn without_keys(stored: &[u8]) -> Value {
    match json::parse(stored) {
        Ok(mut value @ Value::Object(_)) => {
            remove_keys(&mut value);
            value
        }
        _ => {
            let text = String::from_utf8_lossy(stored);
            json!({"unreadable": if may_hold_key(&text) { "" } else { &*text }})
        }
    }
}

fn remove_keys(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !SECRET_NAMES.iter().any(|secret| name.ends_with(secret)));
            for (name, field) in fields {
                match field {
                    Value::String(text) if name == NESTED_JSON && may_hold_key(text) => {
                        *text = without_keys(text.as_bytes()).to_string();
                    }
                    _ => remove_keys(field),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(remove_keys),
        _ => {}
    }
}

fn may_hold_key(text: &str) -> bool {
    SECRET_NAMES.iter().any(|secret| text.contains(secret))
}
