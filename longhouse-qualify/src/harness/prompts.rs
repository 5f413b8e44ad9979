//! Prompts, and what became of them.
//!
//! With the scripted model, its requests show what arrived. A real model is asked in words to do what
//! the script would, and then the provider's own transcript shows it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::{CheckError, CheckResult, Harness, ensure, json_lines, list, text};
use crate::model::{Hold, Request, RequestMessage, Script, Speaker};

const MARKER: &str = "ref-";
/// How long a real model's turn is kept open.
const BUSY_SECONDS: u32 = 20;

/// A prompt that the model has a script for.
#[derive(Clone, Debug)]
pub struct Prompt {
    /// The text to send.
    pub text: String,
    /// A word of the text that no other prompt has.
    pub(crate) marker: String,
}

/// A prompt as it arrived.
pub(crate) struct Arrival {
    pub(crate) text: String,
    /// The conversation before it.
    pub(crate) before: String,
}

/// A turn that is running, and stays so until it is released.
pub(crate) struct HeldTurn {
    pub(crate) prompt: Prompt,
    /// The file that it makes after its release.
    pub(crate) follow_up_file: String,
    /// The words that end it.
    final_reply: String,
    hold: Hold,
}

impl HeldTurn {
    pub(crate) fn release(&self) {
        self.hold.release();
    }

    pub(crate) fn had_ended_before(&self, arrival: &Arrival) -> bool {
        arrival.before.contains(&self.final_reply)
    }
}

#[derive(Default)]
pub(super) struct Prompts(Mutex<State>);

#[derive(Default)]
struct State {
    made: usize,
    holds: Vec<Hold>,
    /// The session and marker of each prompt that got its answer.
    answered: Vec<(String, String)>,
}

impl Harness<'_> {
    fn prompts(&self) -> MutexGuard<'_, State> {
        self.prompts.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn marker(&self) -> String {
        let mut prompts = self.prompts();
        prompts.made += 1;
        format!("{MARKER}{:03}", prompts.made)
    }

    /// A prompt that asks a real model, in `words`, for what the scripted one does by `script`.
    pub fn prompt(&self, words: &str, script: Script) -> Prompt {
        self.prompt_with(|marker| format!("{words} ({marker})"), script)
    }

    pub(crate) fn prompt_with(&self, compose: impl FnOnce(&str) -> String, script: Script) -> Prompt {
        let marker = self.marker();
        self.world.model().on(&marker, script);
        Prompt { text: compose(&marker), marker }
    }

    pub(crate) fn hold(&self) -> Hold {
        let hold = self.world.model().hold();
        self.prompts().holds.push(hold.clone());
        hold
    }

    pub(super) fn release_all(&self) {
        self.prompts().holds.iter().for_each(Hold::release);
    }

    /// Starts a turn that stays open. Its request id is its prompt's marker.
    pub(crate) fn hold_a_turn(&self, id: &str) -> CheckResult<HeldTurn> {
        let hold = self.hold();
        let name = self.marker().replace(MARKER, "");
        let began = format!("began-{name}");
        let follow_up_file = format!("sequel-{name}");
        let final_reply = format!("OVER{name}");
        let words = format!(
            "Run `touch {began}; sleep {BUSY_SECONDS}` and wait for it. In a second call run `touch {follow_up_file}`. \
             Then reply with OVER and {name} as one word."
        );
        let script =
            Script::new().say("Working.").hold(&hold).shell(format!("touch {follow_up_file}")).say(&final_reply);
        let prompt = self.prompt(&words, script);
        let start = || {
            self.run(&["send", id, &prompt.text, "--request-id", &prompt.marker])?.succeeded()?;
            self.wake()?;
            self.until("the turn to begin", || Ok((hold.is_reached() || self.has_file(&began)).then_some(())))?;
            self.status_when(id, "an active phase", |now| now["phase"] == "thinking" || now["phase"] == "executing")
        };
        start().map_err(CheckError::in_preparation)?;
        Ok(HeldTurn { prompt, follow_up_file, final_reply, hold })
    }

    /// Waits for the CLI to hang up on the scripted model.
    pub(crate) fn wait_for_disconnect(&self, held_turn: &HeldTurn) -> CheckResult {
        self.until("the CLI to drop its request", || {
            Ok((!self.options.scripted || held_turn.hold.is_dropped()).then_some(()))
        })
    }

    /// Waits until a prompt has arrived and the session is idle again, and checks that it ran once.
    pub(crate) fn answered(&self, id: &str, prompt: &Prompt) -> CheckResult<Arrival> {
        self.wait_for_arrival(id, prompt)?;
        self.wait(id, "idle")?;
        self.ran_once(id, prompt)
    }

    pub(crate) fn ran_once(&self, id: &str, prompt: &Prompt) -> CheckResult<Arrival> {
        let mut arrivals = self.arrivals(id, prompt)?;
        ensure!(arrivals.len() == 1, "the prompt {} ran {} times", prompt.marker, arrivals.len());
        self.prompts().answered.push((id.to_owned(), prompt.marker.clone()));
        Ok(arrivals.remove(0))
    }

    pub(crate) fn wait_for_arrival(&self, id: &str, prompt: &Prompt) -> CheckResult<Arrival> {
        self.until(&format!("the prompt {} to arrive", prompt.marker), || Ok(self.arrivals(id, prompt)?.pop()))
    }

    pub(crate) fn arrivals(&self, id: &str, prompt: &Prompt) -> CheckResult<Vec<Arrival>> {
        if self.options.scripted {
            return Ok(self.turns().iter().flat_map(|request| arrivals_in(request, &prompt.marker)).collect());
        }
        let events = self.events(id)?;
        let is_the_prompt = |event: &Value| event["kind"] == "prompt" && text(&event["text"]).contains(&prompt.marker);
        let arrival = |(at, event): (usize, &Value)| Arrival {
            text: text(&event["text"]).to_owned(),
            before: events[..at].iter().map(|event| text(&event["text"])).collect(),
        };
        Ok(events.iter().enumerate().filter(|(_, event)| is_the_prompt(event)).map(arrival).collect())
    }

    /// The CLI's own id for the turn in which a prompt reached the scripted model.
    pub(crate) fn turn_of(&self, prompt: &Prompt) -> Option<String> {
        let request = self.turns().into_iter().find(|request| !arrivals_in(request, &prompt.marker).is_empty())?;
        self.world.profile().turn_of(&request)
    }

    /// The newest tool result that the model was given.
    pub(crate) fn tool_result(&self, id: &str) -> CheckResult<String> {
        if self.options.scripted {
            let turns = self.turns();
            let inputs =
                turns.iter().map(|request| request.new_input().iter().filter(|part| part.role == Speaker::Tool));
            let mut results = inputs.map(|parts| parts.map(|part| part.text.as_str()).collect::<String>());
            return Ok(results.rfind(|result| !result.is_empty()).unwrap_or_default());
        }
        let events = self.events(id)?;
        let newest = events.iter().rfind(|event| event["kind"] == "tool_result");
        Ok(newest.map(|event| text(&event["text"]).to_owned()).unwrap_or_default())
    }

    /// With a real model, turns a failure into "blocked": the model may not have done as it was asked,
    /// which is no fault of the CLI.
    pub fn unless_real_model(&self, error: CheckError) -> CheckError {
        if self.options.scripted {
            error
        } else {
            CheckError::Blocked(format!("the model may have strayed: {}", error.reason()))
        }
    }

    pub(crate) fn events(&self, id: &str) -> CheckResult<Vec<Value>> {
        Ok(list(&self.run(&["show", id, "--branches"])?.succeeded()?["events"]).to_vec())
    }

    /// The session and marker of each prompt that is known to have run.
    pub(crate) fn prompts_run(&self) -> Vec<(String, String)> {
        self.prompts().answered.clone()
    }

    /// What was new in each request to the scripted model. A provider's own long texts are cut.
    pub(crate) fn requests(&self) -> Vec<u8> {
        let part = |part: &RequestMessage| json!({"role": format!("{:?}", part.role), "text": part.text.chars().take(600).collect::<String>()});
        json_lines(self.turns().iter().map(|request| {
            let input: Vec<_> =
                request.new_input().iter().skip_while(|part| part.role == Speaker::System).map(part).collect();
            json!({"number": request.number, "outcome": format!("{:?}", request.outcome), "input": input})
        }))
    }

    fn turns(&self) -> Vec<Request> {
        self.world.model().requests().into_iter().filter(|request| !request.own).collect()
    }
}

/// A prompt whose turn was cut short is shown again with the next one. That is history, not a second run.
fn arrivals_in(request: &Request, marker: &str) -> Vec<Arrival> {
    let first_new = request.messages.len() - request.new_input().len();
    let newest = request.new_input().iter().rev().find_map(|part| Some(&part.text[part.text.rfind(MARKER)?..]));
    if !newest.is_some_and(|newest| newest.starts_with(marker)) {
        return Vec::new();
    }
    let arrival = |(at, part): (usize, &RequestMessage)| {
        let before: String = request.messages[..at].iter().map(|part| part.text.as_str()).collect();
        let arrival = |_| Arrival { text: part.text.clone(), before: before.clone() };
        part.text.matches(marker).map(arrival).collect::<Vec<_>>()
    };
    request.messages.iter().enumerate().skip(first_new).flat_map(arrival).collect()
}
