//! Making one change to a file's text, and taking it back after the file has changed in other places.

use longhouse_control::Syntax;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Document;
use super::wanted::{Goal, Policy};
use super::{Obstacle, shell};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    Value {
        syntax: Syntax,
        keys: Vec<String>,
        /// How many of the keys existed.
        depth: usize,
        /// For items that were added to a list, this is an empty list and `value` has only ours.
        previous: Option<Value>,
        value: Value,
    },
    Block {
        previous: Option<String>,
        block: String,
    },
}

/// The new text and what was changed, or `None` if the goal is met. `earlier` are our changes to this file.
pub(super) fn apply(goal: &Goal, text: &str, earlier: &[&Change]) -> Result<Option<(String, Change)>, Obstacle> {
    match goal {
        Goal::Value { syntax, keys, value, policy } => apply_value(*syntax, keys, value, policy, text, earlier),
        Goal::Block(block) => {
            let previous = shell::block_in(text)?;
            let is_ours =
                |change: &&Change| matches!(change, Change::Block { block, .. } if Some(&**block) == previous);
            if previous == Some(block.as_str()) {
                Ok(None)
            } else if previous.is_some() && !earlier.iter().any(is_ours) {
                Err(Obstacle::Theirs("its Longhouse block has been edited; delete the block to get a new one".into()))
            } else {
                let change = Change::Block { previous: previous.map(str::to_owned), block: block.clone() };
                Ok(Some((shell::with_block(text, previous, block), change)))
            }
        }
    }
}

fn apply_value(
    syntax: Syntax,
    keys: &[String],
    wanted: &Value,
    policy: &Policy,
    text: &str,
    earlier: &[&Change],
) -> Result<Option<(String, Change)>, Obstacle> {
    let document = Document::parse(syntax, text)?;
    let current = document.get(keys)?;
    let theirs = before_our_changes(current, keys, earlier);
    let wrong_shape = |shape| Obstacle::Unusable(format!("its `{}` is not {shape}", keys.join(".")));
    let change =
        |previous, value| Change::Value { syntax, keys: keys.to_vec(), depth: document.depth(keys), previous, value };
    let value = match (policy, theirs) {
        _ if current == Some(wanted) && !matches!(policy, Policy::Wrap { .. }) => return Ok(None),
        (Policy::Append, _) => {
            let held = current.map(|list| list.as_array().ok_or_else(|| wrong_shape("a list"))).transpose()?;
            let held = held.cloned().unwrap_or_default();
            let added: Vec<_> =
                wanted.as_array().into_iter().flatten().filter(|it| !held.contains(it)).cloned().collect();
            if added.is_empty() {
                return Ok(None);
            }
            let text = document.with(keys, Some(&[held, added.clone()].concat().into()))?;
            return Ok(Some((text, change(current.map(|_| Value::Array(Vec::new())), added.into()))));
        }
        (Policy::KeepTheirs, Some(_)) => {
            return Err(Obstacle::Theirs(format!("it has a `{}` of your own, which stays", keys.join("."))));
        }
        (Policy::KeepTheirs | Policy::Replace, _) => wanted.clone(),
        (Policy::Wrap { command }, theirs) => {
            let mut setting = theirs.unwrap_or(wanted).as_object().ok_or_else(|| wrong_shape("an object"))?.clone();
            let own = setting.get("command").and_then(Value::as_str).filter(|own| !own.trim().is_empty());
            let Some(command) = shell::status_line(command, own) else { return Ok(None) };
            setting.insert("command".into(), command.into());
            setting.into()
        }
    };
    if current == Some(&value) {
        return Ok(None);
    }
    Ok(Some((document.with(keys, Some(&value))?, change(current.cloned(), value))))
}

/// The person's own value: the current one, or if that is ours, the one that it replaced.
fn before_our_changes<'a>(current: Option<&'a Value>, at: &[String], earlier: &[&'a Change]) -> Option<&'a Value> {
    let mut theirs = current;
    for &change in earlier.iter().rev() {
        if let Change::Value { keys, previous, value, .. } = change
            && keys == at
            && theirs == Some(value)
        {
            theirs = previous.as_ref();
        }
    }
    theirs
}

impl Change {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Value { keys, value, .. } => format!("{} = {value}", keys.join(".")),
            Self::Block { block, .. } => block.trim_end().to_owned(),
        }
    }

    /// The text without this change, or `None` if it is gone already.
    pub(super) fn revert(&self, text: &str) -> Result<Option<String>, Obstacle> {
        let changed = || Obstacle::Theirs("it has been changed since, so remove it yourself if you want to".into());
        match self {
            Self::Block { previous, block } => match shell::block_in(text)? {
                None => Ok(None),
                Some(found) if found == block => Ok(Some(text.replacen(found, previous.as_deref().unwrap_or(""), 1))),
                Some(_) => Err(changed()),
            },
            Self::Value { syntax, keys, depth, previous, value } => {
                let document = Document::parse(*syntax, text)?;
                let Some(current) = document.get(keys)?.filter(|&current| Some(current) != previous.as_ref()) else {
                    return Ok(None);
                };
                let reverted = reverted(previous.as_ref(), value, current);
                if reverted.as_ref() == Some(current) {
                    return if current.is_array() { Ok(None) } else { Err(changed()) };
                }
                // With the value go the tables that we made for it, unless they have gained other keys.
                let mut length = keys.len();
                while reverted.is_none() && length > depth + 1 && document.has_one_key(&keys[..length - 1]) {
                    length -= 1;
                }
                document.with(&keys[..length], reverted.as_ref()).map(Some)
            }
        }
    }
}

/// `current`, with each part that still is as we left it put back as it was.
fn reverted(previous: Option<&Value>, ours: &Value, current: &Value) -> Option<Value> {
    match (previous, ours, current) {
        _ if current == ours => previous.cloned(),
        (_, Value::Array(ours), Value::Array(current)) => {
            let was_there = |item: &Value| previous.and_then(Value::as_array).is_some_and(|list| list.contains(item));
            Some(current.iter().filter(|item| was_there(item) || !ours.contains(item)).cloned().collect())
        }
        (Some(Value::Object(previous)), Value::Object(ours), Value::Object(current)) => {
            let field = |(key, value): (&String, &Value)| match ours.get(key) {
                Some(ours) if ours == value => Some((key.clone(), previous.get(key)?.clone())),
                _ => Some((key.clone(), value.clone())),
            };
            Some(Value::Object(current.iter().filter_map(field).collect()))
        }
        _ => Some(current.clone()),
    }
}
