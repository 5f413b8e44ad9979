//! A settings file in any syntax, read as JSON values and edited with its comments and layout kept.

use longhouse_control::Syntax;
use serde_json::Value;

use super::{Obstacle, json, toml};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct Document<'a> {
    syntax: Syntax,
    mark: &'static str,
    text: &'a str,
    root: Value,
}

impl<'a> Document<'a> {
    pub(super) fn parse(syntax: Syntax, text: &'a str) -> Result<Self, Obstacle> {
        let (mark, text) = text.strip_prefix(BYTE_ORDER_MARK).map_or(("", text), |rest| (BYTE_ORDER_MARK, rest));
        let root = read(syntax, text)
            .map_err(|why| Obstacle::Unusable(format!("it has a syntax error: {why}; mend that and run this again")))?;
        Ok(Self { syntax, mark, text, root })
    }

    /// The value under `keys`. Fails if something on the way to it cannot hold keys.
    pub(super) fn get(&self, keys: &[String]) -> Result<Option<&Value>, Obstacle> {
        let mut value = &self.root;
        for (depth, key) in keys.iter().enumerate() {
            let place = if depth == 0 { "content".into() } else { format!("`{}`", keys[..depth].join(".")) };
            let fields =
                value.as_object().ok_or_else(|| Obstacle::Unusable(format!("its {place} is not an object")))?;
            let Some(inner) = fields.get(key) else { return Ok(None) };
            value = inner;
        }
        Ok(Some(value))
    }

    /// How many of `keys` exist.
    pub(super) fn depth(&self, keys: &[String]) -> usize {
        (1..=keys.len()).take_while(|&length| matches!(self.get(&keys[..length]), Ok(Some(_)))).count()
    }

    pub(super) fn has_one_key(&self, keys: &[String]) -> bool {
        matches!(self.get(keys), Ok(Some(Value::Object(fields))) if fields.len() == 1)
    }

    /// The text with `value` under `keys`, or with nothing there.
    ///
    /// The result is read again, and refused unless it differs in just that. A repeated key is one cause.
    pub(super) fn with(&self, keys: &[String], value: Option<&Value>) -> Result<String, Obstacle> {
        let edited = match self.syntax {
            Syntax::Toml => toml::edit(self.text, keys, value),
            syntax => json::edit(self.text, syntax, keys, value),
        };
        let mut expected = self.root.clone();
        if let Some((last, parents)) = keys.split_last() {
            let parent = parents.iter().fold(&mut expected, |parent, key| &mut parent[key]);
            match value {
                Some(value) => parent[last] = value.clone(),
                None => drop(parent.as_object_mut().and_then(|fields| fields.remove(last))),
            }
        }
        let is_expected = |text: &String| read(self.syntax, text).is_ok_and(|root| pruned(root) == pruned(expected));
        match edited {
            Some(edited) if is_expected(&edited) => Ok(format!("{}{edited}", self.mark)),
            _ => Err(Obstacle::Unusable("it cannot be edited safely; make this change yourself".into())),
        }
    }
}

fn read(syntax: Syntax, text: &str) -> Result<Value, String> {
    if syntax == Syntax::Toml { toml::read(text) } else { json::read(text, syntax) }
}

/// Without its empty objects, since a TOML table that has no header goes with its last key.
fn pruned(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let fields = fields.into_iter().map(|(key, value)| (key, pruned(value)));
    Value::Object(fields.filter(|(_, value)| value.as_object().is_none_or(|fields| !fields.is_empty())).collect())
}
