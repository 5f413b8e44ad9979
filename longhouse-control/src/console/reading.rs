//! Projecting a turn from the files that its provider writes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use longhouse_core::control::Phase;
use longhouse_core::{MAX_RECORD_BYTES, NativeId, Record, Usage};
use serde_json::Value;

use super::files::TurnClaim;
use super::{Console, Progress, Report};
use crate::{Error, Result, store};

const COMPLAINTS_KEPT: usize = 6;
const COMPLAINT_CHARS: usize = 300;

/// The lines of a file that is still being written.
struct Lines {
    file: BufReader<File>,
    line: Vec<u8>,
}

impl Lines {
    /// The next whole line. Once the writer is `gone`, a last one needs no newline. One that is too
    /// long to hold comes in pieces, which mean nothing.
    fn next(&mut self, gone: bool) -> Result<Option<Vec<u8>>> {
        let room = (MAX_RECORD_BYTES - self.line.len()) as u64;
        self.file.by_ref().take(room).read_until(b'\n', &mut self.line).map_err(Error::of("the provider's output"))?;
        let is_whole = self.line.ends_with(b"\n") || self.line.len() == MAX_RECORD_BYTES;
        Ok((is_whole || gone && !self.line.is_empty()).then(|| std::mem::take(&mut self.line)))
    }
}

/// What the provider has written, from its first byte.
pub(super) struct Output {
    console: &'static dyn Console,
    output: Lines,
    errors: Lines,
}

impl Output {
    pub(super) fn open(console: &'static dyn Console, claim: &TurnClaim) -> Result<Self> {
        let lines = |path| store::open_for_append(path).map(|file| Lines { file: BufReader::new(file), line: vec![] });
        Ok(Self { console, output: lines(&claim.output)?, errors: lines(&claim.errors)? })
    }

    /// The reports of one more line, or `None` if there is none yet.
    pub(super) fn next(&mut self, gone: bool) -> Result<Option<Vec<Report>>> {
        if let Some(line) = self.errors.next(gone)? {
            return Ok(Some(self.console.read_log(String::from_utf8_lossy(&line).trim()).into_iter().collect()));
        }
        let Some(line) = self.output.next(gone)? else { return Ok(None) };
        let parse = |json: &[u8]| serde_json::from_slice(json).ok().filter(Value::is_object);
        Ok(Some(match parse(&line).or_else(|| parse(&Record::mend(&line)?)) {
            Some(value) => self.console.read(&value),
            None => vec![Report::Complaint(String::from_utf8_lossy(&line).into_owned())],
        }))
    }
}

/// What the reports so far come to.
#[derive(Default)]
pub(super) struct Account {
    pub(super) session: Option<NativeId>,
    pub(super) model: Option<String>,
    pub(super) spent: Option<Usage>,
    pub(super) reply: Option<String>,
    /// The provider's own word on how the turn ended.
    pub(super) verdict: Option<Result<(), String>>,
    in_tool: bool,
    complaints: VecDeque<String>,
}

impl Account {
    pub(super) fn add(&mut self, report: Report) {
        match report {
            Report::Session(native) => self.session = self.session.take().or(Some(native)),
            Report::Model(model) => self.model = Some(model),
            Report::Working => (self.verdict, self.in_tool) = (None, false),
            Report::Progress(Progress::Text { text }) => (self.reply, self.in_tool) = (Some(text), false),
            Report::Progress(Progress::Tool { .. }) => self.in_tool = true,
            Report::Spent(usage) => self.spent = Some(usage),
            Report::Completed(reply) => (self.verdict, self.reply) = (Some(Ok(())), reply.or(self.reply.take())),
            Report::Failed(cause) => self.verdict = Some(Err(cause)),
            Report::Complaint(line) => {
                let line: String = line.chars().filter(|c| !c.is_control()).take(COMPLAINT_CHARS).collect();
                self.complaints.extend(line.contains(char::is_alphanumeric).then(|| line.trim().to_owned()));
                self.complaints.drain(..self.complaints.len().saturating_sub(COMPLAINTS_KEPT));
            }
        }
    }

    pub(super) fn phase(&self) -> Phase {
        if self.in_tool { Phase::Executing } else { Phase::Thinking }
    }

    /// Its last complaints, to follow an error message.
    pub(super) fn last_words(&self) -> String {
        let opening = if self.complaints.is_empty() { "" } else { ". It said:" };
        self.complaints.iter().fold(opening.to_owned(), |all, line| format!("{all}\n{line}"))
    }
}
