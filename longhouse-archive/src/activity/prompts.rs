//! What a session was asked, at any point in it.

use longhouse_core::{Event, EventKind, Locator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A prompt this short, such as "yes, go ahead", usually answers a question and names no task.
const MAX_SHORT_CHARS: usize = 16;

/// What a person typed, or the task that a subagent was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Prompt {
    /// Its text, which is untrusted.
    pub text: String,
    /// Where it is in its session.
    pub locator: Locator,
    /// If it is only a few words, the last longer prompt before it.
    pub follows: Option<String>,
}

impl Prompt {
    /// The prompt whose turn holds the event at `position`.
    pub fn leading_to(events: &[Event], position: usize) -> Option<Self> {
        let is_live = events.get(position)?.live;
        let mut earlier = events[..=position].iter().rev().filter(|event| (event.live || !is_live) && is_prompt(event));
        let prompt = earlier.next()?;
        let follows = if is_short(prompt) { earlier.find(|event| !is_short(event)) } else { None };
        Some(Self {
            text: prompt.text.clone(),
            locator: prompt.locator,
            follows: follows.map(|event| event.text.clone()),
        })
    }

    /// The live prompts that name a task, in order. If none does, the first prompt.
    pub fn tasks(events: &[Event]) -> Vec<&Event> {
        let mut prompts = events.iter().filter(|event| event.live && is_prompt(event));
        let tasks: Vec<_> = prompts.clone().filter(|event| !is_short(event)).collect();
        if tasks.is_empty() { prompts.next().into_iter().collect() } else { tasks }
    }
}

/// A slash command counts, since it can start a turn. What a fork inherits is its parent's, and does not.
fn is_prompt(event: &Event) -> bool {
    let is_slash_command = event.kind == EventKind::Command && event.text.starts_with('/');
    (event.kind == EventKind::Prompt || is_slash_command) && !event.nested && !event.from_parent
}

fn is_short(prompt: &Event) -> bool {
    prompt.text.trim().chars().nth(MAX_SHORT_CHARS).is_none()
}
