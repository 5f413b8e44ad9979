//! Looking up a tool call's JSON arguments by name.

use serde::{Deserialize, Deserializer};

use super::wire::{Fields, Str};

/// The fields of a JSON object, in their order.
#[derive(Debug, Default)]
pub struct Arguments<'a>(Vec<(Str<'a>, Str<'a>)>);

impl<'a> Arguments<'a> {
    /// Never fails: anything but a JSON object becomes one argument whose name is empty.
    pub fn parse(json: &'a str) -> Self {
        serde_json::from_str(json).unwrap_or_else(|_| Self(vec![(Str::default(), unquoted(json))]))
    }

    /// An argument's text: a string without its quotes, and any other value as JSON.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| &**key == name).map(|(_, value)| &**value)
    }

    /// Returns a `name: value` line for each argument, with strings unescaped. Nested values stay JSON;
    /// [`readable::arguments`](super::readable::arguments) indents them instead.
    pub fn text(&self) -> String {
        let mut text = String::with_capacity(self.0.iter().map(|(name, value)| name.len() + value.len() + 3).sum());
        for (name, value) in &self.0 {
            if !text.is_empty() {
                text.push('\n');
            }
            if !name.is_empty() {
                text.extend([name, ": "]);
            }
            text.push_str(value);
        }
        text
    }
}

fn unquoted(json: &str) -> Str<'_> {
    if json.starts_with('"')
        && let Ok(text) = serde_json::from_str(json)
    {
        return text;
    }
    Str(json.into())
}

impl<'de: 'a, 'a> Deserialize<'de> for Arguments<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Fields(fields) = Fields::deserialize(deserializer)?;
        Ok(Self(fields.into_iter().map(|(name, value)| (name, unquoted(value.get()))).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::Arguments;

    #[test]
    fn arguments_keep_their_order_and_lose_their_escapes() {
        assert_eq!(Arguments::parse(r#"{"z":"a\nb","a":[1]}"#).text(), "z: a\nb\na: [1]");
        assert_eq!(Arguments::parse("not json").text(), "not json");
    }
}
