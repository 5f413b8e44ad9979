//! The `--settings` of a run. Claude Code reads only the last, so all of them are merged into one.

use camino::Utf8Path;
use longhouse_control::{Error, Result};
use serde_json::{Value, json};

const FLAG: &str = "--settings";

/// Takes every `--settings`, which is JSON or a file's name, out of `args`. Returns them as one, if
/// there were any: lists are joined, so that no rule is lost, and otherwise the later value stands.
pub(in crate::claude) fn take(args: &mut Vec<String>, cwd: &Utf8Path) -> Result<Option<Value>> {
    let mut merged = None;
    let is_flag = |arg: &String| arg.split('=').next() == Some(FLAG);
    while let Some(at) = args.iter().take_while(|arg| *arg != "--").position(is_flag) {
        let given = match args.remove(at).split_once('=') {
            Some((_, attached)) => attached.to_owned(),
            None if at < args.len() => args.remove(at),
            None => return Err(Error::Failed(format!("{FLAG} needs a value"))),
        };
        merge(merged.get_or_insert(json!({})), read(&given, cwd)?);
    }
    Ok(merged)
}

fn read(given: &str, cwd: &Utf8Path) -> Result<Value> {
    let text = if given.trim_start().starts_with('{') {
        given.to_owned()
    } else {
        std::fs::read_to_string(cwd.join(given)).map_err(Error::of(format!("{FLAG} {given}")))?
    };
    serde_json::from_str(&text).map_err(Error::of(format!("{FLAG} is not JSON")))
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
