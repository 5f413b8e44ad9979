//! Edits of TOML that keep its comments, order and line ends.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// The error names the line and does not quote it, since it could hold a credential.
pub(super) fn read(text: &str) -> Result<Value, String> {
    ::toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{} on line {}", error.message().trim_end(), before.matches('\n').count() + 1)
    })
}

pub(super) fn edit(text: &str, keys: &[String], value: Option<&Value>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let (last, parents) = keys.split_last()?;
    let mut parent: &mut dyn TableLike = document.as_table_mut();
    for key in parents {
        if !parent.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            parent.insert(key, Item::Table(table));
        }
        parent = parent.get_mut(key)?.as_table_like_mut()?;
    }
    match (value.map(inline), parent.get_mut(last)) {
        (None, _) => drop(parent.remove(last)),
        (Some(new), Some(Item::Value(held))) => {
            let decor = held.decor().clone();
            *held = new?;
            *held.decor_mut() = decor;
        }
        (Some(new), _) => {
            let item = match new? {
                toml_edit::Value::InlineTable(table) => Item::Table(table.into_table()),
                other => Item::Value(other),
            };
            parent.insert(last, item);
        }
    }
    let mut edited = document.to_string();
    // A comment is attached to what follows it, and would go with that.
    let is_lost = |line: &&str| line.trim_start().starts_with('#') && !edited.contains(*line);
    let lost: Vec<_> = text.lines().filter(is_lost).collect();
    edited.extend(lost.into_iter().flat_map(|line| [line, "\n"]));
    Some(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

/// `None` for a null, which TOML lacks.
fn inline(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map(Into::into).or_else(|| number.as_f64().map(Into::into))?,
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(inline).collect::<Option<toml_edit::Array>>()?.into(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| Some((key.as_str(), inline(value)?)));
            fields.collect::<Option<toml_edit::InlineTable>>()?.into()
        }
    })
}
