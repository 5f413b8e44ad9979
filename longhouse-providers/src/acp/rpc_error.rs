//! The `error` of a JSON-RPC response, for a person.

use serde_json::Value;

/// Agents put the cause in `message` or in `data`, and some give the model server's HTTP status as `code`.
pub(super) fn describe(error: &Value) -> String {
    let mut text = error["message"].as_str().unwrap_or("no cause was given").to_owned();
    let data = &error["data"];
    if let Some(detail) = [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str)
        && !text.contains(detail)
    {
        text = format!("{text}: {detail}");
    }
    match error["code"].as_u64() {
        Some(status @ 400..600) => format!("status {status}: {text}"),
        _ => text,
    }
}
