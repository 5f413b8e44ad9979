//! Changes that keep enough of an input's shape to get past its first check.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::seeded::{Pick, any_size};

#[rustfmt::skip]
pub(super) const ODD_TEXTS: &[&str] = &[
    "", " ", "\n", "\r\n", "\0", "\u{feff}", "\x1b[", "\x1b]0;", "é", "e\u{301}", "\u{301}", "İ", "ß", "ﬃ", "ﷺ", "漢", "ｶﾞ", "한",
    "🛒", "\u{200d}", "\u{202e}", "\"", "“", "*", "\\", "/", "..", "../..", "%", "%ff", "<", ">", "</", "`", "{", "[", "_", "-", ":",
    "file://", "0000-01-01T00:00:00Z", "9999-12-30T22:00:00Z", "-009999-01-02T01:59:59Z", "1970-01-01T00:00:00Z",
    "18446744073709551616", "-1", "NaN",
];

#[rustfmt::skip]
const ODD_NUMBERS: &[u64] = &[
    0, 1, 2, 255, 65_536, u32::MAX as u64, 1 << 32, 253_402_207_200, 253_402_207_200_000, 1 << 53, i64::MAX as u64, 1 << 63, u64::MAX,
];

pub(super) fn bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + any_size(rng, 10));
    let put = match rng.u8(..6) {
        0 => return bytes.truncate(start),
        1 => Vec::new(),
        2 => bytes[start..end].iter().map(|_| rng.u8(..)).collect(),
        3 => bytes[start..end].repeat(any_size(rng, 8)),
        4 => vec![*[0, 0xff, b'[', b'\n'].pick(rng); end - start],
        _ => ODD_TEXTS.pick(rng).as_bytes().to_vec(),
    };
    bytes.splice(start..end, put);
}

pub(super) fn text(rng: &mut Rng, text: &mut String) {
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = text.floor_char_boundary(start + any_size(rng, 7));
    let odd = ODD_TEXTS.pick(rng);
    match rng.u8(..6) {
        0 => text.truncate(start),
        1 => text.replace_range(..start, ""),
        2 => *text = (*odd).to_owned(),
        3 => text.insert_str(start, &odd.repeat(any_size(rng, 10))),
        4 => text.insert_str(start, &text[start..end].repeat(any_size(rng, 8))),
        _ => text.replace_range(start..end, odd),
    }
}

pub(super) fn number(rng: &mut Rng, was: u64) -> u64 {
    if rng.u8(..3) == 0 { was.wrapping_add_signed(rng.i64(-2..=2)) } else { *ODD_NUMBERS.pick(rng) }
}

/// A file of JSON lines, or one of any other kind.
pub(super) fn file(rng: &mut Rng, content: &mut Vec<u8>) {
    if let Ok(mut whole) = serde_json::from_slice::<Value>(content)
        && rng.u8(..10) > 0
    {
        let donor = whole.clone();
        json(rng, &mut whole, &donor);
        *content = format!("{whole}\n").into_bytes();
        return;
    }
    let mut lines: Vec<_> = content.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
    if lines.is_empty() {
        return bytes(rng, content);
    }
    let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    let parse = |line: &[u8]| serde_json::from_slice::<Value>(line).ok();
    match (rng.u8(..12), parse(&lines[at])) {
        (0, _) => drop(lines.remove(at)),
        (1, _) => lines.swap(at, other),
        (2, _) => lines.insert(other, lines[at].clone()),
        (3, _) | (_, None) => bytes(rng, &mut lines[at]),
        (_, Some(mut record)) => {
            json(rng, &mut record, &parse(&lines[other]).unwrap_or_default());
            lines[at] = format!("{record}\n").into_bytes();
        }
    }
    *content = lines.concat();
}

/// Changes one node. Taking a node of `donor` makes cycles of ids, and puts one type in another's shape.
pub(super) fn json(rng: &mut Rng, root: &mut Value, donor: &Value) {
    let (ours, theirs) = (pointers(root, ""), pointers(donor, ""));
    let place = ours.pick(rng);
    let node = root.pointer_mut(place).unwrap();
    match (rng.u8(..10), node) {
        (0, node) => *node = [json!(null), json!([]), json!({}), json!(""), json!(-1), json!(1e308)].pick(rng).clone(),
        (1, node) => *node = donor.pointer(theirs.pick(rng)).unwrap().clone(),
        (2, node) => *node = donor.pointer(place).cloned().unwrap_or_default(),
        (3 | 4, Value::String(own)) => {
            let alike = theirs.iter().filter_map(|place| donor.pointer(place)?.as_str());
            let alike: Vec<_> = alike.filter(|other| other.len() == own.len()).collect();
            *own = rng.choice(alike).unwrap_or_default().to_owned();
        }
        (_, Value::String(own)) => match serde_json::from_str(own) {
            Ok(mut inner @ (Value::Object(_) | Value::Array(_))) => {
                json(rng, &mut inner, donor);
                *own = inner.to_string();
            }
            _ => text(rng, own),
        },
        (_, Value::Number(own)) => *own = number(rng, own.as_u64().unwrap_or(0)).into(),
        (_, Value::Bool(own)) => *own = !*own,
        (_, Value::Array(items)) if !items.is_empty() => {
            let item = items.remove(rng.usize(..items.len()));
            items.extend(std::iter::repeat_n(item, rng.usize(..4)));
        }
        (_, Value::Object(fields)) => drop(rng.choice(fields.keys().cloned()).map(|name| fields.remove(&name))),
        (_, node) => *node = json!(number(rng, 0)),
    }
}

fn pointers(value: &Value, own: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        _ => Vec::new(),
    };
    children.iter().flat_map(|(step, child)| pointers(child, &format!("{own}/{step}"))).chain([own.into()]).collect()
}

/// Changes one field of a protobuf message, at any depth, and mends the lengths around it. `names`
/// are the bytes by which messages refer to each other.
pub(super) fn protobuf(rng: &mut Rng, message: &mut Vec<u8>, names: &[Vec<u8>]) {
    let Some(mut fields) = fields_of(message).filter(|fields| !fields.is_empty() && rng.u8(..10) > 0) else {
        return file(rng, message);
    };
    let at = rng.usize(..fields.len());
    let (tag, value) = &mut fields[at];
    match (rng.u8(..10), *tag & 7) {
        (0, _) => drop(fields.remove(at)),
        (1, _) => fields.extend(vec![fields[at].clone(); any_size(rng, 8)]),
        (2, _) => *tag = rng.u64(1..30) << 3 | *tag & 7,
        (3, 2) if !names.is_empty() => value.clone_from(names.pick(rng)),
        (4, 2) => (0..any_size(rng, 11)).for_each(|_| *value = encoded(*tag, value)),
        (_, 2) => protobuf(rng, value, names),
        (_, 0) => *value = varint(number(rng, value[0].into())),
        _ => value.fill(0xff),
    }
    *message = fields.iter().flat_map(|(tag, value)| encoded(*tag, value)).collect();
}

fn fields_of(mut rest: &[u8]) -> Option<Vec<(u64, Vec<u8>)>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let (tag, after) = unsigned_varint::decode::u64(rest).ok()?;
        let (length, after) = match tag & 7 {
            0 => (after.iter().position(|byte| *byte < 0x80)? + 1, after),
            1 => (8, after),
            2 => unsigned_varint::decode::usize(after).ok()?,
            5 => (4, after),
            _ => return None,
        };
        rest = after;
        fields.push((tag, rest.split_off(..length)?.to_vec()));
    }
    Some(fields)
}

fn encoded(tag: u64, value: &[u8]) -> Vec<u8> {
    let length = if tag & 7 == 2 { varint(value.len() as u64) } else { Vec::new() };
    [&varint(tag), &length, value].concat()
}

fn varint(number: u64) -> Vec<u8> {
    unsigned_varint::encode::u64(number, &mut unsigned_varint::encode::u64_buffer()).to_vec()
}
