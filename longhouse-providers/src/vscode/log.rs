//! Replays a chat's `.jsonl` file: a snapshot, and then changes to it, each at a path of keys and indexes.

use serde_json::Value;

use crate::common::json;

const SNAPSHOT: u64 = 0;
const SET: u64 = 1;
/// Cuts a list at the index `i`, if there is one, and then adds the items of `v`.
const PUSH: u64 = 2;
const DELETE: u64 = 3;

/// A chat as its file leaves it.
#[derive(Default)]
pub(super) struct Replayed {
    pub(super) chat: Value,
    /// The requests that a change cut off, each with the index that it had.
    pub(super) undone: Vec<(usize, Value)>,
    /// The numbers of the lines that could not be applied, from 1.
    pub(super) bad_lines: Vec<usize>,
}

pub(super) fn replay(log: &[u8]) -> Replayed {
    let mut replayed = Replayed::default();
    let lines = log.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    for (number, line) in (1..).zip(lines) {
        let applied = json::parse(line).ok().and_then(|change| replayed.apply(change));
        // A line that has not ended is still being written.
        if applied.is_none() && line.ends_with(b"\n") {
            replayed.bad_lines.push(number);
        }
    }
    replayed
}

impl Replayed {
    fn apply(&mut self, mut change: Value) -> Option<()> {
        let kind = change["kind"].as_u64()?;
        let value = change["v"].take();
        if kind == SNAPSHOT {
            return value.is_object().then(|| self.chat = value);
        }
        let path = change["k"].as_array()?;
        let target = path.iter().try_fold(&mut self.chat, child)?;
        match kind {
            SET | DELETE => *target = value,
            PUSH => {
                if target.is_null() {
                    *target = Value::Array(Vec::new());
                }
                let list = target.as_array_mut()?;
                let kept = change["i"].as_u64().and_then(|index| usize::try_from(index).ok());
                let kept = kept.map_or(list.len(), |kept| kept.min(list.len()));
                let cut = list.split_off(kept);
                if let Value::Array(items) = value {
                    list.extend(items);
                }
                if *path == ["requests"] {
                    self.undone.extend((kept..).zip(cut));
                }
            }
            _ => return None,
        }
        Some(())
    }
}

/// An object gains the field if it lacks it.
fn child<'a>(parent: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    match (parent, key) {
        (Value::Object(fields), Value::String(name)) => Some(fields.entry(name).or_insert(Value::Null)),
        (Value::Array(items), index) => items.get_mut(usize::try_from(index.as_u64()?).ok()?),
        _ => None,
    }
}
