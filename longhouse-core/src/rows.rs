//! Evidence from stores whose records change in place, kept as a log that only grows.
//!
//! Each line of the log is `{"key":…,"row":…}`. A row that has vanished gets a line with `null`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// One record of a database or a folder of small files, as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    key: String,
    line: Vec<u8>,
}

impl Row {
    /// A row whose `key` is unique within its part and stays the same when the row changes.
    ///
    /// The renderer gets `value` back as JSON. Put text that must stay exact in a JSON string.
    ///
    /// # Panics
    /// If `value` cannot be serialised to JSON, such as a map whose keys are not text.
    pub fn new(key: impl Into<String>, value: &impl Serialize) -> Self {
        #[derive(Serialize)]
        struct Line<'a, T> {
            key: &'a str,
            row: T,
        }
        let key = key.into();
        let mut line = serde_json::to_vec(&Line { key: &key, row: value }).expect("a row serialises to JSON");
        // A raw value can hold line breaks, though only between tokens.
        line.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
        Self { key, line }
    }

    /// Its key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Its line in a log, without the line ending.
    pub(crate) fn line(&self) -> &[u8] {
        &self.line
    }
}

/// The length of a part's log in bytes. A log only grows, so this names one state of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEnd(pub u64);

/// The last version of each row in a log. A [`RecordSink`](crate::RecordSink) uses it to find what changed.
#[derive(Clone, Debug, Default)]
pub struct RowLog {
    present: BTreeMap<String, blake3::Hash>,
}

impl RowLog {
    /// Takes in the next whole lines of the log.
    pub fn replay(&mut self, lines: &[u8]) {
        for line in lines.split(|byte| *byte == b'\n') {
            match Version::parse(line) {
                Some(Version { key, row: Some(_) }) => self.present.insert(key.into_owned(), blake3::hash(line)),
                Some(Version { key, row: None }) => self.present.remove(&*key),
                None => None,
            };
        }
    }

    /// The lines to append so that the log ends with exactly these rows present.
    pub fn changes(mut self, rows: &[Row]) -> Vec<u8> {
        let mut lines = Vec::new();
        let mut append = |row: &Row| {
            lines.extend_from_slice(&row.line);
            lines.push(b'\n');
        };
        for row in rows {
            if self.present.remove(&row.key) != Some(blake3::hash(&row.line)) {
                append(row);
            }
        }
        for vanished in self.present.into_keys() {
            append(&Row::new(vanished, &()));
        }
        lines
    }
}

/// One line of the log.
#[derive(Deserialize)]
pub(crate) struct Version<'a> {
    #[serde(borrow)]
    pub(crate) key: Cow<'a, str>,
    #[serde(borrow)]
    pub(crate) row: Option<&'a RawValue>,
}

impl<'a> Version<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// Stands in for an offset, which in a log would depend on when imports ran.
    pub(crate) fn position(line: &[u8]) -> u64 {
        blake3::hash(line).as_bytes()[..6].iter().fold(0, |position, byte| position << 8 | u64::from(*byte))
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.row.map_or(&[], |row| row.get().as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(log: &str, rows: &[(&str, u8)]) -> String {
        let mut replayed = RowLog::default();
        replayed.replay(log.as_bytes());
        let rows: Vec<_> = rows.iter().map(|(key, value)| Row::new(*key, value)).collect();
        String::from_utf8(replayed.changes(&rows)).unwrap()
    }

    #[test]
    fn only_differences_are_logged() {
        let mut log = changes("", &[("a", 1), ("b", 1), ("c", 1)]);
        let second = changes(&log, &[("a", 1), ("b", 2)]);
        assert_eq!(second, "{\"key\":\"b\",\"row\":2}\n{\"key\":\"c\",\"row\":null}\n");
        log += &second;
        assert_eq!(changes(&log, &[("a", 1), ("b", 2)]), "");
        assert_eq!(changes(&log, &[("a", 1), ("b", 2), ("c", 1)]), "{\"key\":\"c\",\"row\":1}\n");
    }
}
