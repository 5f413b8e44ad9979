//! A tool call's arguments, in which a value is judged by its name as well as by its text.

use serde_json::{Map, Value};

use super::names::{Certainty, certainty};
use super::values::is_secret_text;
use super::{MASKED, Mask};

/// The fields that hold a pair's name, where another called `value` holds its value.
const NAME_FIELDS: [&str; 4] = ["name", "key", "Name", "Key"];
/// These are recognised only as a whole line.
const HEADERS: [&str; 2] = ["cookie", "authorization"];

impl Mask {
    /// Masks `value`, which the field `name` holds. `found_by_name` collects what only its name showed to be secret.
    pub(super) fn json(&self, name: &str, value: &mut Value, found_by_name: &mut Vec<String>) {
        match value {
            Value::String(text) if certainty(name).is_some_and(|sure| is_secret_text(name, sure, text)) => {
                found_by_name.push(std::mem::replace(text, MASKED.into()));
            }
            Value::String(text) if HEADERS.iter().any(|header| name.to_lowercase().ends_with(header)) => {
                let line = self.text(&format!("{name}: {text}"));
                *text = line.split_once(": ").map_or(MASKED, |(_, value)| value).to_owned();
            }
            Value::String(text) => *text = self.text(text),
            Value::Number(number) if certainty(name) == Some(Certainty::Certain) => {
                found_by_name.push(number.to_string());
                *value = MASKED.into();
            }
            Value::Array(items) => self.list(name, items, found_by_name),
            Value::Object(fields) => self.object(fields, found_by_name),
            _ => {}
        }
    }

    /// The items can be the words of a command, in which a flag names the word after it.
    fn list(&self, name: &str, items: &mut [Value], found_by_name: &mut Vec<String>) {
        let words: Option<Vec<_>> = items.iter().map(|item| item.as_str().filter(|word| !word.contains(' '))).collect();
        let masked = words.map(|words| self.text(&words.join(" "))).unwrap_or_default();
        let masked: Vec<_> = masked.split(' ').collect();
        let is_aligned = masked.len() == items.len();
        let mut flag: Option<String> = None;
        for (place, item) in items.iter_mut().enumerate() {
            let own_flag =
                item.as_str().filter(|word| word.starts_with("--") && !word.contains('=')).map(str::to_owned);
            if is_aligned && masked[place].contains(MASKED) {
                found_by_name.extend(item.as_str().filter(|_| masked[place] == MASKED).map(str::to_owned));
                *item = masked[place].into();
            }
            self.json(flag.as_deref().filter(|_| own_flag.is_none()).unwrap_or(name), item, found_by_name);
            flag = own_flag;
        }
    }

    fn object(&self, fields: &mut Map<String, Value>, found_by_name: &mut Vec<String>) {
        let pair_name = NAME_FIELDS.iter().find_map(|field| fields.get(*field)?.as_str()).map(str::to_owned);
        let is_secret = fields.get("kind").is_some_and(|kind| kind == "Secret");
        for (name, mut value) in std::mem::take(fields) {
            if let ("data" | "stringData", true, Value::Object(data)) = (name.as_str(), is_secret, &mut value) {
                data.values_mut().for_each(|value| self.json("secret", value, found_by_name));
            }
            let judged_as = pair_name.as_ref().filter(|_| name.eq_ignore_ascii_case("value")).unwrap_or(&name);
            self.json(judged_as, &mut value, found_by_name);
            fields.insert(self.text(&name), value);
        }
    }
}
