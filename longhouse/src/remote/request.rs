//! An operation as the path, query and body of an HTTP request.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::TimeZone;
use longhouse_control::random_uuid;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::{Operation, Result};

pub(super) struct Encoded {
    pub(super) target: String,
    pub(super) body: Vec<u8>,
    /// The name under which it can be repeated, if it is a command that takes one.
    pub(super) request_id: Option<String>,
}

impl Encoded {
    pub(super) fn new<R: Operation>(request: &R) -> Result<Self> {
        let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(request)?)?;
        if let Some(unset @ Value::Null) = fields.get_mut("request_id") {
            *unset = random_uuid()?.into();
        }
        if let Some(unset @ Value::Null) = fields.get_mut("zone") {
            *unset = own_zone().into();
        }
        fields.retain(|_, value| !value.is_null());
        let request_id = fields.get("request_id").map(text);

        // An empty segment would lead to another route.
        if R::PATH.contains("{id}") {
            require_id(fields.get("id").and_then(Value::as_str).unwrap_or_default())?;
        }
        let segments = R::PATH.split('/').map(|segment| match segment.strip_prefix('{') {
            Some(name) => {
                let value = fields.remove(name.trim_end_matches('}')).unwrap_or_default();
                utf8_percent_encode(&text(&value), NON_ALPHANUMERIC).to_string()
            }
            None => segment.to_owned(),
        });
        let path = segments.collect::<Vec<_>>().join("/");
        if R::METHOD != "GET" {
            return Ok(Self { target: path, body: serde_json::to_vec(&fields)?, request_id });
        }
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(fields.iter().map(|(name, value)| (name, text(value))));
        Ok(Self { target: format!("{path}?{}", query.finish()), body: Vec::new(), request_id })
    }
}

/// Fails for the empty id as an archive does.
pub(super) fn require_id(id: &str) -> Result<()> {
    if id.is_empty() {
        return Err(longhouse_archive::Error::NotFound(String::new()).into());
    }
    Ok(())
}

/// A value as a query has it. The items of a list go between commas.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// A zone that has neither a name nor a rule goes as its present offset.
fn own_zone() -> String {
    let zone = TimeZone::system();
    let written = DateTimePrinter::new().time_zone_to_string(&zone).ok().filter(|_| !zone.is_unknown());
    written.unwrap_or_else(|| zone.to_offset(Timestamp::now()).to_string())
}
