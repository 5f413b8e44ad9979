//! A tool's JSON arguments, as a person would read them.

use serde::{Deserialize, Deserializer};

use super::readable::Fields;
use super::wire::Str;

/// The fields of a JSON object, in their order.
#[derive(Debug, Default)]
pub(crate) struct Arguments<'a>(Vec<(Str<'a>, Str<'a>)>);

impl<'a> Arguments<'a> {
    /// Anything but an object is one nameless argument.
    pub(crate) fn parse(json: &'a str) -> Self {
        serde_json::from_str(json).unwrap_or_else(|_| Self(vec![(Str::default(), unquoted(json))]))
    }

    /// An argument's text: a string without its quotes, and any other value as JSON.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| &**key == name).map(|(_, value)| &**value)
    }

    /// A `name: value` line for each argument, so that search sees words and not escapes.
    pub(crate) fn text(&self) -> String {
        let mut text = String::with_capacity(self.0.iter().map(|(name, value)| name.len() + value.len() + 3).sum());
        for (name, value) in &self.0 {
            let line_break = if text.is_empty() { "" } else { "\n" };
            text.extend([line_break, name, if name.is_empty() { "" } else { ": " }, value]);
        }
        text
    }
}

fn unquoted(json: &str) -> Str<'_> {
    json.starts_with('"').then(|| serde_json::from_str(json).ok()).flatten().unwrap_or(Str(json.into()))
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
