//! How a tool call went. An output has no error flag, so that is read from its first lines.

use serde::Deserialize;

/// How the harness begins an output when the tool itself could not do its work.
const FAILURES: &[&str] = &[
    "Script failed",
    "aborted by user",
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
];
const EXIT_CODES: [&str; 2] = ["Process exited with code ", "Exit code: "];
const END_OF_HEAD: &str = "Output:\n";
const MAX_HEAD_BYTES: usize = 400;
const PATCHED: &str = "Success. Updated the following files:\n";

pub(super) struct Outcome {
    pub(super) text: String,
    pub(super) failed: bool,
    /// The files that a patch changed.
    pub(super) changed: Vec<String>,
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

impl Outcome {
    pub(super) fn of(text: String) -> Self {
        if text.starts_with('{')
            && let Ok(Wrapped { output, metadata }) = serde_json::from_str(&text)
        {
            return Self { failed: metadata.exit_code != 0, changed: patched_files(&output), text: output };
        }
        let start = &text[..text.floor_char_boundary(MAX_HEAD_BYTES)];
        let (head, body) = match start.find(END_OF_HEAD) {
            Some(end) => (&text[..end], &text[end + END_OF_HEAD.len()..]),
            None => (start, &*text),
        };
        let failed = FAILURES.iter().any(|failure| text.starts_with(failure)) || head.lines().any(tells_of_failure);
        Self { failed, changed: patched_files(body), text }
    }
}

fn tells_of_failure(line: &str) -> bool {
    let code = EXIT_CODES.iter().find_map(|prefix| line.strip_prefix(prefix)?.parse::<i64>().ok());
    code.is_some_and(|code| code != 0) || line == "aborted by user"
}

/// `apply_patch` lists its files in every version, whether it ran as a tool or in a shell.
fn patched_files(output: &str) -> Vec<String> {
    let lines = output.strip_prefix(PATCHED).unwrap_or_default().lines();
    lines
        .map_while(|line| ["A ", "M ", "D "].iter().find_map(|mark| line.strip_prefix(mark)))
        .map(str::to_owned)
        .collect()
}
