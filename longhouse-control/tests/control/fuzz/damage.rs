//! Ways to damage a JSON message.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

/// JSON that a field does not expect.
const ODD_VALUES: &[&str] = &[
    "null",
    "0",
    "1",
    "-1",
    "65535",
    "65536",
    "1e308",
    "true",
    "[]",
    "{}",
    r#""""#,
    r#""\u0000\u001b""#,
    r#""é🛒""#,
    r#""9999-12-30T22:00:00Z""#,
    r#""-009999-01-02T01:59:59Z""#,
];

const FRAGMENTS: &[&str] = &["\"", "\\", "\\ud83d", "\n", "\r", "\0", "\u{feff}", "{", "}", "[", ",", "9"];

#[derive(Clone, Debug)]
pub(super) enum Damage {
    Overwrite(Index, u8),
    Insert(Index, &'static str),
    Cut(Index),
    /// One field gets another value.
    Replace(Index, &'static str),
    /// An unknown field holds a list of about this many bytes.
    Bloat(usize),
    /// An unknown field holds lists nested this deep.
    Nest(usize),
}

pub(super) fn any_damage() -> impl Strategy<Value = Damage> {
    prop_oneof![
        4 => any::<(Index, u8)>().prop_map(|(at, byte)| Damage::Overwrite(at, byte)),
        4 => (any::<Index>(), select(FRAGMENTS)).prop_map(|(at, fragment)| Damage::Insert(at, fragment)),
        3 => any::<Index>().prop_map(Damage::Cut),
        12 => (any::<Index>(), select(ODD_VALUES)).prop_map(|(field, value)| Damage::Replace(field, value)),
        1 => select(&[1 << 10, 1_040_000, 5 << 20, 31 << 20][..]).prop_map(Damage::Bloat),
        1 => select(&[100, 200, 100_000][..]).prop_map(Damage::Nest),
    ]
}

impl Damage {
    /// `message` is a JSON object.
    pub(super) fn applied_to(&self, message: &Value) -> Vec<u8> {
        let mut bytes = message.to_string().into_bytes();
        let length = bytes.len();
        let mut add_field = |value: String| drop(bytes.splice(1..1, format!(r#""extra":{value},"#).into_bytes()));
        match *self {
            Self::Bloat(size) => add_field(format!("[{}0]", "0,".repeat(size / 2))),
            Self::Nest(depth) => add_field("[".repeat(depth) + &"]".repeat(depth)),
            Self::Overwrite(at, byte) => bytes[at.index(length)] = byte,
            Self::Insert(at, fragment) => drop(bytes.splice(at.index(length)..at.index(length), fragment.bytes())),
            Self::Cut(at) => bytes.truncate(at.index(length)),
            Self::Replace(field, value) => {
                let mut changed = message.clone();
                let fields = pointers(message);
                *changed.pointer_mut(field.get::<String>(&fields)).unwrap() = serde_json::from_str(value).unwrap();
                bytes = changed.to_string().into_bytes();
            }
        }
        bytes
    }
}

/// A JSON pointer to `value` itself, and one to each field within it.
fn pointers(value: &Value) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let within = fields.flat_map(|(name, field)| pointers(field).into_iter().map(move |rest| format!("/{name}{rest}")));
    within.chain([String::new()]).collect()
}
