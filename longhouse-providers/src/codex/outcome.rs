//! How a tool call went. An output has no error flag, so that is read from the header that leads it.

use serde::Deserialize;

/// How the output of a call begins if its turn was interrupted.
pub(super) const ABORTED: &str = "aborted by user";
/// How the harness begins an output when the tool itself could not do its work.
const FAILURES: &[&str] = &[
    ABORTED,
    "apply_patch verification failed",
    "unsupported call",
    "unsupported custom tool call",
    "failed to parse function arguments",
    "failed in sandbox",
    "execution error",
    "exec_command failed",
    "write_stdin failed",
    "exec command rejected",
    "patch rejected",
    "collab spawn failed",
    "tool call error",
    "resources/list failed",
    "resources/read failed",
];
/// How the lines of a header begin that say nothing of the outcome.
const MEASUREMENTS: [&str; 5] =
    ["Chunk ID: ", "Wall time", "Duration: ", "Original token count: ", "Total output lines: "];

#[derive(Default)]
pub(super) struct Outcome {
    /// The output, without its header.
    pub(super) text: String,
    pub(super) failed: bool,
    /// Whether Codex reported that it was not approved.
    pub(super) declined: bool,
    pub(super) exit_code: Option<i64>,
    /// What a later call names to go on with work that has not ended.
    pub(super) running: Option<String>,
}

/// Older versions wrap a command's output in JSON text.
#[derive(Deserialize)]
struct Wrapped {
    output: String,
    metadata: Exit,
}

#[derive(Deserialize)]
struct Exit {
    exit_code: i64,
}

/// The handle of a shell command that is still running.
pub(super) fn process_handle(id: impl std::fmt::Display) -> String {
    format!("process {id}")
}

/// The handle of a script that is still running.
pub(super) fn cell_handle(id: &str) -> String {
    format!("cell {id}")
}

impl Outcome {
    pub(super) fn of(mut text: String) -> Self {
        if text.starts_with('{')
            && let Ok(Wrapped { output, metadata }) = serde_json::from_str(&text)
        {
            return Self { text: output, exit_code: Some(metadata.exit_code), ..Self::default() };
        }
        let mut outcome = Self::default();
        let mut body = outcome.read_header(&text);
        // A patch that Codex took out of a shell command has its own header, within the shell's.
        if text.starts_with("Wall time") && outcome.exit_code.is_none() && body.starts_with("Exit code: ") {
            body = outcome.read_header(body);
        }
        text.drain(..text.len() - body.len());
        Self { text, ..outcome }
    }

    /// Whether the call was refused, by the person or by the approval policy.
    pub(super) fn is_denial(&self) -> bool {
        let text = self.text.strip_prefix("Script error:\n").unwrap_or(&self.text);
        let is_rejection = ["exec command rejected", "patch rejected"].iter().any(|start| text.starts_with(start));
        let is_own_failure = FAILURES.iter().any(|start| text.starts_with(start));
        self.declined || self.failed && (is_rejection || is_own_failure && text.contains("rejected by user"))
    }

    /// Takes in the header of `text`, and returns what follows it.
    fn read_header<'a>(&mut self, text: &'a str) -> &'a str {
        // Some versions begin by repeating the command, which can have any number of lines.
        let after_command = text.strip_prefix("Command: ").and_then(|_| text.find("\nChunk ID: "));
        let header = after_command.map_or(text, |end| &text[end + 1..]);
        let mut rest = header;
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            if line == "Output:" && rest.len() < header.len() {
                return after;
            }
            if !self.read_header_line(line) {
                break;
            }
            rest = after;
        }
        self.failed |= FAILURES.iter().any(|failure| rest.starts_with(failure));
        rest
    }

    fn read_header_line(&mut self, line: &str) -> bool {
        let code = line.strip_prefix("Process exited with code ").or_else(|| line.strip_prefix("Exit code: "));
        if let Some(code) = code.and_then(|code| code.parse().ok()) {
            self.exit_code = Some(code);
        } else if let Some(id) = line.strip_prefix("Process running with session ID ") {
            self.running = Some(process_handle(id));
        } else if let Some(id) = line.strip_prefix("Script running with cell ID ") {
            self.running = Some(cell_handle(id));
        } else if line == "Script failed" {
            self.failed = true;
        } else {
            return matches!(line, "Script completed" | "Script terminated")
                || MEASUREMENTS.iter().any(|start| line.starts_with(start));
        }
        true
    }
}
