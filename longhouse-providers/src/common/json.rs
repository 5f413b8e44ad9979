//! JSON that is read without a type, in which a field that is absent or odd counts as empty.

use longhouse_core::Record;
use serde_json::Value;

/// The string, or `""` for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of the array, or none for any other value.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Parses JSON, with any broken characters in it replaced.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|error| serde_json::from_slice(&Record::repair_json(bytes).ok_or(error)?))
}

/// Each record on a line of its own.
pub fn json_lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}
