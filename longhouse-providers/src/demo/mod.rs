//! A small made-up history, in the providers' own formats. No model or person said any of it, no
//! command in it was run, and its token counts are invented.

use std::fs;
use std::io::{self, Write};

use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Environment, NativeId, Usage};
use serde::Deserialize;

use crate::{claude, codex, opencode};

const STORIES: &str = include_str!("stories.toml");
const STEP_TIME: SignedDuration = SignedDuration::from_secs(23);

/// A question that one of the made-up sessions has asked, and that has no answer yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenQuestion {
    /// The session.
    pub session: NativeId,
    /// What it asks.
    pub prompt: String,
    /// The answers that it suggests.
    pub options: Vec<String>,
}

/// Writes the history where the providers of `environment` would, as of the two weeks before `now`.
/// Its ids are the same every time, and it replaces no file.
pub fn write(environment: &Environment, now: Timestamp) -> io::Result<Vec<OpenQuestion>> {
    let Stories { story } = toml::from_str(STORIES).map_err(io::Error::other)?;
    let mut questions = Vec::new();
    for story in story {
        let (session, files) = match story.provider {
            DemoProvider::Claude => claude::demo::files(&story, environment, now),
            DemoProvider::Codex => codex::demo::files(&story, environment, now),
            DemoProvider::Opencode => opencode::demo::files(&story, environment, now),
        };
        for (path, text) in files {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
            fs::File::create_new(path)?.write_all(text.as_bytes())?;
        }
        if let Some((prompt, options)) = story.question {
            questions.push(OpenQuestion { session, prompt, options });
        }
    }
    Ok(questions)
}

/// A session's native id, and the paths and texts of its files.
pub(crate) type SessionFiles = (NativeId, Vec<(Utf8PathBuf, String)>);

#[derive(Deserialize)]
struct Stories {
    story: Vec<Story>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DemoProvider {
    Claude,
    Codex,
    Opencode,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Story {
    provider: DemoProvider,
    pub(crate) model: String,
    project: String,
    pub(crate) branch: String,
    pub(crate) title: String,
    hours_ago: i64,
    question: Option<(String, Vec<String>)>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Step {
    Prompt(String),
    Thought(String),
    Reply(String),
    Run {
        command: String,
        output: String,
        #[serde(default)]
        fails: bool,
    },
    Edit(Replacement),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Replacement {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) old: String,
    pub(crate) new: String,
}

/// A step, with what a transcript records beside it.
pub(crate) struct RecordedStep<'a> {
    pub(crate) step: &'a Step,
    /// Unique in the history, and ascending in a story.
    pub(crate) id: String,
    pub(crate) at: Timestamp,
    /// For any step but a prompt.
    pub(crate) usage: Usage,
}

impl Story {
    pub(crate) fn cwd(&self) -> Utf8PathBuf {
        Utf8PathBuf::from("/demo").join(&self.project)
    }

    pub(crate) fn uuid(&self) -> String {
        let hex = blake3::hash(self.title.as_bytes()).to_hex();
        format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
    }

    pub(crate) fn start(&self, now: Timestamp) -> Timestamp {
        let second = Timestamp::from_second(now.as_second()).unwrap_or(now);
        second - SignedDuration::from_hours(self.hours_ago) - STEP_TIME * self.steps.len() as i32
    }

    pub(crate) fn recorded_steps(&self, now: Timestamp) -> impl Iterator<Item = RecordedStep<'_>> {
        let start = self.start(now);
        let uuid = self.uuid();
        self.steps.iter().zip(1u8..).map(move |(step, number)| {
            let count = u64::from(number);
            let seed = u64::from(blake3::hash(uuid.as_bytes()).as_bytes()[0]);
            RecordedStep {
                step,
                id: format!("{}{number:03}", &uuid[..8]),
                at: start + STEP_TIME * i32::from(number),
                usage: Usage::new(2_400 + 37 * seed, 310 + (seed * count) % 900, 21_000 + 6_500 * count),
            }
        })
    }
}

impl Replacement {
    /// The lines of a unified diff, without its headers.
    pub(crate) fn diff(&self) -> Vec<String> {
        let removed = self.old.lines().map(|line| format!("-{line}"));
        removed.chain(self.new.lines().map(|line| format!("+{line}"))).collect()
    }
}
