//! What the model is to do, and which part of it answers a given request.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Hold, Request, RequestMessage, Speaker};

/// What the model does in one turn, in order.
///
/// A tool call or a failure ends a response. What follows a tool call answers its result.
///
/// In JSON it is a list of steps, such as `[{"think": "Hm."}, {"say": "Hello."}]`. The section "The scripted
/// model" of `lab/README.md` lists them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Script {
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    Say(String),
    Think(String),
    /// Parallel calls.
    Calls(Vec<ToolCall>),
    /// Keeps the response open and silent for this long.
    Stall(#[serde(deserialize_with = "seconds")] Duration),
    /// Sends the response's later texts word by word, with this pause after each word.
    Pace(#[serde(deserialize_with = "seconds")] Duration),
    /// Makes the response report this many input tokens, cached ones included.
    InputTokens(u32),
    Fail(u16),
    #[serde(skip)]
    Use(Intent),
    #[serde(skip)]
    Hold(usize),
}

impl Step {
    pub(super) fn calls_tool(&self) -> bool {
        matches!(self, Self::Use(_) | Self::Calls(_))
    }

    fn ends_response(&self) -> bool {
        self.calls_tool() || matches!(self, Self::Fail(_))
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// A use of a tool, before a [`Dialect`] has put it in one CLI's terms.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the arguments of `Script`'s methods")]
pub enum Intent {
    /// See [`Script::shell`].
    Shell { command: String },
    /// See [`Script::ask`].
    Ask { question: String, options: Vec<String> },
    /// See [`Script::mcp`].
    Mcp { server: String, tool: String, input: Value },
    /// See [`Script::call`].
    Call(ToolCall),
}

/// A call of a tool by the CLI's own name for it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "WrittenCall")]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool. In the Responses API, `namespace.name` names one within a namespace.
    pub name: String,
    /// Its arguments. In the Responses API, a string is the input of a free-form tool.
    pub input: Value,
    /// Further fields of the call's item in the Responses API.
    #[serde(skip)]
    pub(super) item_fields: Map<String, Value>,
    /// `input` as a script file has it. A `Value` sorts its keys, and a CLI stores them in the order received.
    #[serde(skip)]
    pub(super) written_input: Option<String>,
}

/// A call in a script file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCall {
    name: String,
    input: Box<RawValue>,
    #[serde(default)]
    item_fields: Map<String, Value>,
}

impl TryFrom<WrittenCall> for ToolCall {
    type Error = serde_json::Error;

    fn try_from(WrittenCall { name, input, item_fields }: WrittenCall) -> Result<Self, Self::Error> {
        let written = input.get();
        Ok(Self { name, input: serde_json::from_str(written)?, item_fields, written_input: Some(written.to_owned()) })
    }
}

impl ToolCall {
    /// A call of `name` with `input`.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self { name: name.into(), input, item_fields: Map::new(), written_input: None }
    }

    pub(super) fn input_json(&self) -> String {
        self.written_input.clone().unwrap_or_else(|| self.input.to_string())
    }
}

/// What the model must know about one CLI.
pub trait Dialect: Send + Sync {
    /// The call that carries out `intent` with the tools that `request` offers.
    fn call(&self, intent: Intent, request: &Request) -> ToolCall;

    /// The answer to a request that the CLI makes for itself, such as for a title. `None` for a turn.
    fn own_answer(&self, request: &Request) -> Option<String>;
}

impl Script {
    /// What the model says where its script gives it nothing to say.
    pub const DEFAULT_REPLY: &str = "Done.";

    /// A script with no steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replies with `text`.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Step::Say(text.into()))
    }

    /// Runs `command` with the CLI's shell tool.
    pub fn shell(self, command: impl Into<String>) -> Self {
        self.then(Step::Use(Intent::Shell { command: command.into() }))
    }

    /// Asks the person to choose among `options`, with the CLI's question tool.
    pub fn ask(self, question: impl Into<String>, options: &[&str]) -> Self {
        let options = options.iter().map(|&option| option.to_owned()).collect();
        self.then(Step::Use(Intent::Ask { question: question.into(), options }))
    }

    /// Calls `tool` of the MCP server that the CLI knows as `server`.
    pub fn mcp(self, server: impl Into<String>, tool: impl Into<String>, input: Value) -> Self {
        self.then(Step::Use(Intent::Mcp { server: server.into(), tool: tool.into(), input }))
    }

    /// Calls one of the CLI's own tools. See [`ToolCall`].
    pub fn call(self, name: impl Into<String>, input: Value) -> Self {
        self.then(Step::Use(Intent::Call(ToolCall::new(name, input))))
    }

    /// Keeps the response open and silent until `hold` is released. The hold must come from the same model.
    pub fn hold(self, hold: &Hold) -> Self {
        self.then(Step::Hold(hold.id))
    }

    /// Answers with this HTTP status, and every retry too. Of the response's earlier steps, only
    /// holds are played.
    pub fn fail(self, status: u16) -> Self {
        self.then(Step::Fail(status))
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// The steps of one response. One that would neither say, call nor fail gets the default reply.
    fn response(&self, index: usize) -> Vec<Step> {
        let mut steps = self.steps.split_inclusive(Step::ends_response).nth(index).unwrap_or_default().to_vec();
        if !steps.iter().any(|step| step.ends_response() || matches!(step, Step::Say(_))) {
            steps.push(Step::Say(Self::DEFAULT_REPLY.to_owned()));
        }
        steps
    }
}

/// How one request is to be answered.
pub(super) struct Plan {
    /// What kind of request it is, if the CLI made it for itself.
    pub(super) own_kind: Option<String>,
    /// The marker that chose the script.
    pub(super) marker: Option<String>,
    pub(super) steps: Vec<Step>,
}

impl Plan {
    pub(super) fn own(kind: &str, script: &Script) -> Self {
        Self { own_kind: Some(kind.to_owned()), marker: None, steps: script.response(0) }
    }
}

/// Finds the newest marker in `messages`, and the part of its script that comes next.
pub(super) fn plan(scripts: &[(String, Script)], messages: &[RequestMessage]) -> Plan {
    let is_response = |message: &RequestMessage| message.role == Speaker::Assistant;
    // The opening system prompt is not searched. Later system messages are, as a CLI may send mid-turn input in one.
    let opening = messages.iter().take_while(|message| message.role == Speaker::System).count();
    let conversation = &messages[opening..];
    let mut responses_since = 0;
    for (index, message) in conversation.iter().enumerate().rev() {
        let earlier = &conversation[..index];
        if is_response(message) {
            // Adjacent blocks are one response. A conversation that ends with a response is to be continued.
            responses_since += usize::from(conversation.get(index + 1).is_some_and(|next| !is_response(next)));
        } else if let Some((marker, script)) = last_marked(scripts, &message.text, earlier) {
            return Plan { own_kind: None, marker: Some(marker.clone()), steps: script.response(responses_since) };
        }
    }
    Plan { own_kind: None, marker: None, steps: Script::new().response(0) }
}

/// The script whose marker ends last in `text`. A tie goes to the longest marker, and then to the newest script.
///
/// A CLI's reminder can bring new input, but where it only quotes an `earlier` message it starts no script.
fn last_marked<'a>(
    scripts: &'a [(String, Script)],
    text: &str,
    earlier: &[RequestMessage],
) -> Option<&'a (String, Script)> {
    let end_of = |marker: &str| {
        let is_repeated = || earlier.iter().any(|message| message.text.contains(marker));
        let mut starts = text.rmatch_indices(marker).map(|(start, _)| start);
        starts.find(|&start| !(ends_in_reminder(&text[..start]) && is_repeated())).map(|start| start + marker.len())
    };
    let present = scripts.iter().filter_map(|entry| Some((end_of(&entry.0)?, entry)));
    present.max_by_key(|(end, (marker, _))| (*end, marker.len())).map(|(_, entry)| entry)
}

fn ends_in_reminder(text: &str) -> bool {
    text.rfind("<system-reminder>") > text.rfind("</system-reminder>")
}

#[cfg(test)]
mod tests {
    use super::Speaker::{Assistant, System, Tool, User};
    use super::*;

    fn answer(conversation: &[(Speaker, &str)]) -> Vec<Step> {
        let scripts = [
            ("pears".to_owned(), Script::new().say("Looking.").shell("ls").say("Three.")),
            ("ripe pears".to_owned(), Script::new().say("None.")),
            ("plums".to_owned(), Script::new().fail(500)),
        ];
        let messages: Vec<_> =
            conversation.iter().map(|&(role, text)| RequestMessage { role, text: text.into() }).collect();
        plan(&scripts, &messages).steps
    }

    fn say(text: &str) -> Step {
        Step::Say(text.to_owned())
    }

    #[test]
    fn each_response_since_the_marker_moves_the_script_on() {
        let turn = [(User, "pears"), (Assistant, "Looking."), (Assistant, ""), (Tool, "a b c")];
        assert_eq!(answer(&turn[..1]), [say("Looking."), Step::Use(Intent::Shell { command: "ls".into() })]);
        assert_eq!(answer(&turn), [say("Three.")]);
        assert_eq!(answer(&[&turn[..], &[(Assistant, "Three."), (User, "thanks")]].concat()), [say("Done.")]);
    }

    #[test]
    fn the_newest_and_then_the_longest_marker_wins() {
        assert_eq!(answer(&[(User, "pears"), (Assistant, ""), (Tool, "a"), (System, "plums")]), [Step::Fail(500)]);
        assert_eq!(answer(&[(User, "plums, no, ripe pears")]), [say("None.")]);
    }

    #[test]
    fn neither_instructions_nor_the_models_own_words_are_markers() {
        assert_eq!(answer(&[(System, "plums"), (User, "hello")]), [say("Done.")]);
        assert_eq!(answer(&[(User, "hello"), (Assistant, "ripe pears"), (User, "oh")]), [say("Done.")]);
    }
}
