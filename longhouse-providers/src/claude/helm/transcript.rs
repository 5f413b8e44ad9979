//! Follows the end of the transcript, for the proof that a prompt joined the conversation.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use camino::Utf8PathBuf;
use longhouse_core::control::LastTurn;
use serde::Deserialize;
use serde_json::Value;

use super::outcome;

/// No prompt of ours is near this long, so a longer record is passed over unread.
const MAX_LINE_BYTES: u64 = 512 << 10;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Written {
    Prompt(String),
    /// A slash or shell command. No hook reports one.
    Command,
    /// Nor does any report an interrupt.
    Interrupted,
    /// The error that ended a turn.
    Failed(LastTurn),
    TurnEnd,
}

#[derive(Debug)]
pub(super) struct Tail {
    pub(super) path: Utf8PathBuf,
    offset: u64,
}

#[derive(Deserialize)]
struct Kind<'a> {
    #[serde(rename = "type")]
    name: &'a str,
    subtype: Option<&'a str>,
    #[serde(rename = "isApiErrorMessage")]
    is_error: Option<bool>,
}

impl Tail {
    /// Begins at the present end. A new session has no file yet.
    pub(super) fn new(path: Utf8PathBuf) -> Self {
        Self { offset: path.metadata().map_or(0, |file| file.len()), path }
    }

    /// What has been written since the last call. A text that `is_ours` is a prompt, whatever it looks like.
    pub(super) fn read(&mut self, is_ours: &dyn Fn(&str) -> bool) -> Vec<Written> {
        let mut written = Vec::new();
        // A file that cannot be read proves nothing, and the input stays unconfirmed.
        self.read_into(&mut written, is_ours).ok();
        written
    }

    fn read_into(&mut self, written: &mut Vec<Written>, is_ours: &dyn Fn(&str) -> bool) -> io::Result<()> {
        let mut file = BufReader::new(File::open(&self.path)?);
        self.offset = file.seek(SeekFrom::Start(self.offset.min(file.get_ref().metadata()?.len())))?;
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if length < MAX_LINE_BYTES && !line.ends_with(b"\n") {
                return Ok(());
            }
            self.offset += length;
            written.extend(meaning(&line, is_ours));
        }
    }
}

fn meaning(line: &[u8], is_ours: &dyn Fn(&str) -> bool) -> Vec<Written> {
    match serde_json::from_slice(line) {
        Ok(Kind { name: "user" | "attachment", .. } | Kind { subtype: Some("local_command"), .. }) => {
            let meaning = |text: String| if is_ours(&text) { Written::Prompt(text) } else { classify(text) };
            texts(line).into_iter().map(meaning).collect()
        }
        Ok(Kind { is_error: Some(true), .. }) => {
            let record: Value = serde_json::from_slice(line).unwrap_or_default();
            vec![Written::Failed(outcome::failure(record["error"].as_str().unwrap_or_default(), &texts(line).concat()))]
        }
        Ok(Kind { subtype: Some("stop_hook_summary" | "turn_duration"), .. }) => vec![Written::TurnEnd],
        _ => Vec::new(),
    }
}

fn texts(line: &[u8]) -> Vec<String> {
    let record: Value = serde_json::from_slice(line).unwrap_or_default();
    let content = match record["type"].as_str() {
        // A prompt that joins a running turn never gets a `user` record.
        _ if record["attachment"]["type"] == "queued_command" => &record["attachment"]["prompt"],
        Some("system") => &record["content"],
        _ => &record["message"]["content"],
    };
    match content {
        Value::String(text) => vec![text.clone()],
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str().map(str::to_owned)).collect(),
        _ => Vec::new(),
    }
}

fn classify(text: String) -> Written {
    match text {
        _ if text.starts_with("[Request interrupted by user") => Written::Interrupted,
        _ if text.starts_with("<command-") || text.starts_with("<bash-input>") => Written::Command,
        _ => Written::Prompt(text),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_whole_new_prompts_count() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let user = |text: &str| format!("{{\"type\":\"user\",\"message\":{{\"content\":\"{text}\"}}}}\n");
        write!(file, "{}", user("before")).unwrap();
        let mut tail = Tail::new(Utf8PathBuf::try_from(file.path().to_owned()).unwrap());
        writeln!(file, r#"{{"type":"api-request-blob","message":{{"content":"a copy"}}}}"#).unwrap();
        write!(file, "{}{}", user(&"x".repeat(1 << 20)), user("typed")).unwrap();
        write!(file, r#"{{"type":"attachment","attachment":{{"type":"queued_command","prompt":"steered"}}}}"#).unwrap();
        assert_eq!(tail.read(&|_| false), [Written::Prompt("typed".into())]);
        writeln!(file).unwrap();
        assert_eq!(tail.read(&|_| false), [Written::Prompt("steered".into())]);
        writeln!(file, r#"{{"type":"system","subtype":"turn_duration"}}"#).unwrap();
        assert_eq!(tail.read(&|_| false), [Written::TurnEnd]);
    }
}
