//! The chat that the terminal UI is on, as far as its hooks tell.

use jiff::Timestamp;
use longhouse_core::NativeId;
use longhouse_core::control::{FailureCause, LastTurn, Phase};

use super::draft::Draft;
use super::hooks::{Event, Payload};
use crate::common::typed::Fingerprint;

#[derive(Debug)]
pub(super) struct Chat {
    pub(super) id: NativeId,
    /// When a hook last named it. A resumed chat gives none before its first prompt.
    pub(super) last_hook_at: Option<Timestamp>,
    /// Its store says that it is this chat.
    pub(super) verified: bool,
    pub(super) generation: Option<Generation>,
    pub(super) draft: Draft,
    /// How a turn has just ended, until that is reported.
    pub(super) outcome: Option<LastTurn>,
    /// The last prompt that was submitted.
    pub(super) last_prompt: Option<Fingerprint>,
    pub(super) prompts_submitted: u64,
    /// A slash command may have opened another chat, which no hook names before its first prompt.
    after_command: bool,
    ended: Option<String>,
}

#[derive(Debug)]
pub(super) struct Generation {
    pub(super) id: String,
    /// We have pressed Ctrl-C for it. A second one could quit the UI.
    pub(super) interrupted: bool,
    /// The characters in its prompt. One that background work began has none, and no `stop` hook.
    prompt_length: Option<usize>,
    running_tools: usize,
}

impl Chat {
    pub(super) fn new(id: NativeId) -> Self {
        Self {
            id,
            last_hook_at: None,
            verified: false,
            generation: None,
            draft: Draft::default(),
            outcome: None,
            last_prompt: None,
            prompts_submitted: 0,
            after_command: false,
            ended: None,
        }
    }

    pub(super) fn handle_hook(&mut self, Payload { conversation_id, generation_id, event }: Payload, now: Timestamp) {
        if conversation_id != self.id {
            // Subagents fire tool hooks under their own ids. Only the UI submits prompts.
            if !matches!(event, Event::BeforeSubmitPrompt { .. }) {
                return;
            }
            self.id = conversation_id;
            self.verified = false;
        }
        self.last_hook_at = Some(now);
        let id = generation_id.unwrap_or_default();
        match event {
            Event::SessionStart => {}
            Event::BeforeSubmitPrompt { prompt } => {
                self.after_command = prompt.trim_start().starts_with('/');
                self.last_prompt = Some(Fingerprint::of(&prompt));
                self.prompts_submitted += 1;
                self.draft.submitted();
                self.generation = Some(Generation::new(id, Some(prompt.chars().count())));
            }
            // Hooks run in parallel, so one can come after its turn's `stop`, which itself can come twice.
            _ if self.ended.as_ref() == Some(&id) => {}
            Event::Stop { status } => self.end(&id, status.as_deref().unwrap_or_default()),
            Event::AfterAgentResponse => {
                if self.generation.as_ref().is_some_and(|generation| generation.prompt_length.is_none()) {
                    self.end(&id, "completed");
                }
            }
            Event::AfterAgentThought | Event::PreToolUse | Event::PostToolUse => {
                let generation = self.generation.get_or_insert_with(|| Generation::new(id, None));
                generation.running_tools = match event {
                    Event::PreToolUse => generation.running_tools + 1,
                    Event::PostToolUse => generation.running_tools.saturating_sub(1),
                    _ => generation.running_tools,
                };
            }
        }
    }

    fn end(&mut self, id: &str, status: &str) {
        let Some(generation) = self.generation.take_if(|generation| generation.id == id) else { return };
        self.outcome = Some(match status {
            "completed" => LastTurn::completed(None),

            _ if status == "aborted" || generation.interrupted => LastTurn::interrupted(),
            _ => LastTurn::failed(FailureCause::Other, ""),
        });
        if status != "completed" {
            self.draft.prompt_returned(generation.prompt_length.unwrap_or_default());
        }
        self.ended = Some(generation.id);
    }

    /// An active phase is dated at its last hook, and so goes stale. Idle is dated now, unless a key or a
    /// command may have opened another chat.
    pub(super) fn phase(&self, now: Timestamp) -> (Phase, Timestamp) {
        match (&self.generation, self.last_hook_at) {
            (Some(generation), Some(at)) if generation.running_tools > 0 => (Phase::Executing, at),
            (Some(_), Some(at)) => (Phase::Thinking, at),
            (None, Some(_)) if !self.may_have_left() => (Phase::Idle, now),
            _ => (Phase::Unknown, now),
        }
    }

    pub(super) fn may_have_left(&self) -> bool {
        self.after_command || self.draft.awaits_hook()
    }
}

impl Generation {
    fn new(id: String, prompt_length: Option<usize>) -> Self {
        Self { id, interrupted: false, prompt_length, running_tools: 0 }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each hook is its event, its chat, its generation and its prompt.
    fn after(hooks: &[&str]) -> (String, Phase) {
        let mut chat = Chat::new(NativeId::new("a"));
        let now = Timestamp::UNIX_EPOCH;
        for hook in hooks {
            let words: Vec<_> = hook.split(' ').collect();
            let payload = json!({
                "hook_event_name": words[0], "conversation_id": words[1], "generation_id": words[2],
                "prompt": words.get(3).unwrap_or(&"hello"), "status": "completed",
            });
            chat.handle_hook(serde_json::from_value(payload).unwrap(), now);
        }
        (chat.id.to_string(), chat.phase(now).0)
    }

    #[test]
    fn the_phase_follows_the_generation_of_the_chat_on_screen() {
        let [prompt, stop] = ["beforeSubmitPrompt a 1", "stop a 1"];
        for (hooks, chat, phase) in [
            (&[][..], "a", Phase::Unknown),
            (&[prompt, "afterAgentResponse a 1"], "a", Phase::Thinking),
            (&[prompt, "preToolUse a 1", "stop child 1"], "a", Phase::Executing),
            (&[prompt, stop, "afterAgentThought a 1", "preToolUse child 9"], "a", Phase::Idle),
            (&[prompt, stop, "beforeSubmitPrompt a 2", stop], "a", Phase::Thinking),
            (&[prompt, stop, "afterAgentThought a 2"], "a", Phase::Thinking),
            (&[prompt, stop, "afterAgentThought a 2", "afterAgentResponse a 2"], "a", Phase::Idle),
            (&["beforeSubmitPrompt a 1 /clear", stop], "a", Phase::Unknown),
            (&[prompt, stop, "beforeSubmitPrompt b 2", "stop b 2"], "b", Phase::Idle),
        ] {
            assert_eq!(after(hooks), (chat.into(), phase), "{hooks:?}");
        }
    }
}
