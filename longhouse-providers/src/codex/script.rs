//! What a script of code mode did, as far as its source and what it printed tell.
//!
//! Some versions, such as 0.144, keep no report of the commands that a script ran. Nothing here
//! evaluates JavaScript: only arguments that are written as literals are known.

use serde::{Deserialize, Serialize};

use super::outcome::{Outcome, process_handle};
use crate::common::apply_patch;
use crate::common::wire::Str;

/// The keys that the JSON of a command's result can begin with.
const RESULT_KEYS: [&str; 5] =
    ["\"chunk_id\"", "\"wall_time_seconds\"", "\"exit_code\"", "\"session_id\"", "\"output\""];
/// Keeps the search for results linear in an output that is full of similar JSON.
const MAX_FALSE_STARTS: usize = 16;

/// The literal arguments in a script's source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Script {
    pub(super) commands: Vec<String>,
    /// Where all its commands run, if that is one known folder. Empty stands for the session's.
    pub(super) folder: Option<String>,
    pub(super) patches: Vec<String>,
    /// The handle of the earlier command that it waits for.
    pub(super) polls: Option<String>,
}

impl Script {
    pub(super) fn parse(source: &str) -> Self {
        let calls =
            |tool| source.split(tool).skip(1).map(|rest| rest.split("tools.exec_command(").next().unwrap_or(rest));
        let commands = calls("tools.exec_command(").filter_map(|call| string_literal(property(call, "cmd")?));
        let folder_of = |call| match property(call, "workdir") {
            Some(value) => string_literal(value),
            None => (!call.contains("workdir")).then(String::new),
        };
        let mut folders = calls("tools.exec_command(").map(folder_of);
        let folder = folders.next().flatten().filter(|first| folders.all(|other| other.as_ref() == Some(first)));
        let process = calls("tools.write_stdin(").find_map(|call| {
            property(call, "session_id")?.split(|c: char| !c.is_ascii_digit()).next().filter(|id| !id.is_empty())
        });
        // A patch is often put in a variable first.
        let patches = source.match_indices(apply_patch::BEGIN).filter_map(|(start, _)| {
            let opening_quote = source[..start].trim_end().len().checked_sub(1)?;
            string_literal(source.get(opening_quote..)?)
        });
        Self {
            commands: commands.collect(),
            folder,
            patches: if source.contains("tools.apply_patch(") { patches.collect() } else { Vec::new() },
            polls: process.map(process_handle),
        }
    }
}

/// The source from the value of the first property called `name`.
fn property<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source.match_indices(name).find_map(|(start, _)| {
        Some(source[start + name.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?.trim_start())
    })
}

/// The value of the string literal that `source` begins with, unless it is only part of an expression.
fn string_literal(source: &str) -> Option<String> {
    let mut chars = source.chars();
    let quote = chars.next().filter(|quote| matches!(quote, '"' | '\'' | '`'))?;
    let mut value = String::new();
    loop {
        match chars.next()? {
            end if end == quote => return (!chars.as_str().trim_start().starts_with('+')).then_some(value),
            '$' if quote == '`' && chars.as_str().starts_with('{') => return None,
            '\\' => match chars.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                't' => value.push('\t'),
                'u' => {
                    let digits: String = chars.by_ref().take(4).collect();
                    value.push(char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?);
                }
                '\n' => {}
                other => value.push(other),
            },
            other => value.push(other),
        }
    }
}

/// What `tools.exec_command` and `tools.write_stdin` return.
#[derive(Deserialize)]
struct CommandResult<'a> {
    #[serde(borrow)]
    output: Str<'a>,
    exit_code: Option<i64>,
    session_id: Option<u64>,
    wall_time_seconds: Option<f64>,
}

/// A script's output with each command's result that it printed as JSON replaced by that command's
/// output, and those results.
pub(super) fn unpack(printed: &str) -> (String, Vec<Outcome>) {
    let mut text = String::with_capacity(printed.len());
    let mut results = Vec::new();
    let mut copied = 0;
    let mut false_starts = 0;
    for start in memchr::memchr_iter(b'{', printed.as_bytes()) {
        if start < copied || !RESULT_KEYS.iter().any(|key| printed[start + 1..].trim_start().starts_with(key)) {
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(&printed[start..]).into_iter::<CommandResult>();
        match values.next() {
            Some(Ok(returned)) if returned.exit_code.is_some() || returned.wall_time_seconds.is_some() => {
                let result = match returned.exit_code {
                    None if returned.session_id.is_none() => Outcome::of(returned.output.into()),
                    exit_code => Outcome {
                        text: returned.output.into(),
                        exit_code,
                        running: returned.session_id.filter(|_| exit_code.is_none()).map(process_handle),
                        ..Outcome::default()
                    },
                };
                text.extend([&printed[copied..start], result.text.as_str()]);
                copied = start + values.byte_offset();
                results.push(result);
            }
            _ if false_starts == MAX_FALSE_STARTS => break,
            _ => false_starts += 1,
        }
    }
    text.push_str(&printed[copied..]);
    (text, results)
}
