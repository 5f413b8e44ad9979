//! Reading a turn's state from the output files that its provider writes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use longhouse_core::control::Phase;
use longhouse_core::{MAX_RECORD_BYTES, NativeId, Record, Usage};
use serde_json::Value;

use super::files::TurnClaim;
use super::provider::console_of;
use super::{Progress, TurnUpdate};
use crate::{Driver, Error, Result, store};

const MAX_DIAGNOSTICS: usize = 6;
const MAX_DIAGNOSTIC_CHARS: usize = 300;

/// The lines of a file that is still being written.
struct Lines {
    file: BufReader<File>,
    line: Vec<u8>,
}

impl Lines {
    /// The next whole line. Once the writer is `gone`, a last one needs no newline. One that is too
    /// long to hold is returned in pieces, which do not parse.
    fn next(&mut self, gone: bool) -> Result<Option<Vec<u8>>> {
        let room = (MAX_RECORD_BYTES - self.line.len()) as u64;
        self.file.by_ref().take(room).read_until(b'\n', &mut self.line).map_err(Error::of("the provider's output"))?;
        let is_whole = self.line.ends_with(b"\n") || self.line.len() == MAX_RECORD_BYTES;
        Ok((is_whole || gone && !self.line.is_empty()).then(|| std::mem::take(&mut self.line)))
    }
}

/// What the provider has written, from its first byte.
pub(super) struct Output {
    driver: Arc<dyn Driver>,
    output: Lines,
    errors: Lines,
}

impl Output {
    pub(super) fn open(driver: Arc<dyn Driver>, claim: &TurnClaim) -> Result<Self> {
        let lines = |path| store::open_for_append(path).map(|file| Lines { file: BufReader::new(file), line: vec![] });
        Ok(Self { driver, output: lines(&claim.output)?, errors: lines(&claim.errors)? })
    }

    /// The reports of one more line, or `None` if there is none yet.
    pub(super) fn next(&mut self, gone: bool) -> Result<Option<Vec<TurnUpdate>>> {
        let console = console_of(&*self.driver)?;
        if let Some(line) = self.errors.next(gone)? {
            return Ok(Some(console.read_log(String::from_utf8_lossy(&line).trim()).into_iter().collect()));
        }
        let Some(line) = self.output.next(gone)? else { return Ok(None) };
        let parse = |json: &[u8]| serde_json::from_slice(json).ok().filter(Value::is_object);
        Ok(Some(match parse(&line).or_else(|| parse(&Record::repair_json(&line)?)) {
            Some(value) => console.read(&value),
            None => vec![TurnUpdate::Complaint(String::from_utf8_lossy(&line).into_owned())],
        }))
    }
}

/// The state of a turn, accumulated from its reports.
#[derive(Default)]
pub(super) struct TurnState {
    pub(super) session: Option<NativeId>,
    pub(super) model: Option<String>,
    pub(super) spent: Option<Usage>,
    pub(super) reply: Option<String>,
    /// How the provider said that the turn ended.
    pub(super) reported_end: Option<Result<(), String>>,
    in_tool: bool,
    diagnostics: VecDeque<String>,
}

impl TurnState {
    pub(super) fn add(&mut self, report: TurnUpdate) {
        match report {
            TurnUpdate::Session(native) => self.session = self.session.take().or(Some(native)),
            TurnUpdate::Model(model) => self.model = Some(model),
            TurnUpdate::Working => {
                self.reported_end = None;
                self.in_tool = false;
            }
            TurnUpdate::Progress(Progress::Text { text }) => {
                self.reply = Some(text);
                self.in_tool = false;
            }
            TurnUpdate::Progress(Progress::Tool { .. }) => self.in_tool = true,
            TurnUpdate::Spent(usage) => self.spent = Some(usage),
            TurnUpdate::Completed(reply) => {
                self.reported_end = Some(Ok(()));
                self.reply = reply.or(self.reply.take());
            }
            TurnUpdate::Failed(cause) => self.reported_end = Some(Err(cause)),
            TurnUpdate::Complaint(line) => {
                let line: String = line.chars().filter(|c| !c.is_control()).take(MAX_DIAGNOSTIC_CHARS).collect();
                if line.contains(char::is_alphanumeric) {
                    self.diagnostics.push_back(line.trim().to_owned());
                }
                if self.diagnostics.len() > MAX_DIAGNOSTICS {
                    self.diagnostics.pop_front();
                }
            }
        }
    }

    pub(super) fn phase(&self) -> Phase {
        if self.in_tool { Phase::Executing } else { Phase::Thinking }
    }

    /// Its last diagnostics, to append to an error message.
    pub(super) fn recent_output(&self) -> String {
        if self.diagnostics.is_empty() {
            return String::new();
        }
        let lines: Vec<_> = self.diagnostics.iter().map(String::as_str).collect();
        format!(". It said:\n{}", lines.join("\n"))
    }
}
