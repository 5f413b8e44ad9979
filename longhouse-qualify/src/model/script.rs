//! What the model is to do, and which part of it answers a given request.

use serde_json::Value;

use super::{Hold, Message, Request, Role};

/// What the model does in one turn, in order.
///
/// A tool call or a failure ends a response. What follows a tool call answers its result.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Script {
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Say(String),
    Use(Intent),
    Hold(usize),
    Fail(u16),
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
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool. In the Responses API, `namespace.name` names one within a namespace.
    pub name: String,
    /// Its arguments. In the Responses API, a string is the input of a free-form tool.
    pub input: Value,
}

impl ToolCall {
    /// A call of `name` with `input`.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self { name: name.into(), input }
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

    /// Keeps the response open and silent until `hold`, which is of the same model, is released.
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

    fn response(&self, index: usize) -> &[Step] {
        self.steps.split_inclusive(|step| matches!(step, Step::Use(_) | Step::Fail(_))).nth(index).unwrap_or_default()
    }
}

/// The steps that answer `messages`. They always include more than holds.
pub(super) fn plan(scripts: &[(String, Script)], messages: &[Message]) -> Vec<Step> {
    let mut steps = scripted(scripts, messages).unwrap_or_default().to_vec();
    if steps.iter().all(|step| matches!(step, Step::Hold(_))) {
        steps.push(Step::Say(Script::DEFAULT_REPLY.to_owned()));
    }
    steps
}

fn scripted<'a>(scripts: &'a [(String, Script)], messages: &[Message]) -> Option<&'a [Step]> {
    let is_response = |message: &Message| message.role == Role::Assistant;
    // The opening instructions hold no marker, but a CLI may relay mid-turn input in their role.
    let opening = messages.iter().take_while(|message| message.role == Role::System).count();
    let runs = messages[opening..].chunk_by(|a, b| is_response(a) == is_response(b));
    runs.rev().filter(|run| !is_response(&run[0])).enumerate().find_map(|(responses_since, input)| {
        let script = input.iter().rev().find_map(|message| last_marked(scripts, &message.text))?;
        Some(script.response(responses_since))
    })
}

/// The script whose marker ends last in `text`; of those, the longest; of those, the newest.
fn last_marked<'a>(scripts: &'a [(String, Script)], text: &str) -> Option<&'a Script> {
    let found = scripts.iter().filter_map(|(marker, script)| {
        let end = text.rfind(marker.as_str())? + marker.len();
        Some(((end, marker.len()), script))
    });
    found.max_by_key(|(rank, _)| *rank).map(|(_, script)| script)
}

#[cfg(test)]
mod tests {
    use super::Role::{Assistant, System, Tool, User};
    use super::*;

    fn answer(conversation: &[(Role, &str)]) -> Vec<Step> {
        let scripts = [
            ("pears".to_owned(), Script::new().say("Looking.").shell("ls").say("Three.")),
            ("ripe pears".to_owned(), Script::new().say("None.")),
            ("plums".to_owned(), Script::new().fail(500)),
        ];
        let messages: Vec<_> = conversation.iter().map(|&(role, text)| Message { role, text: text.into() }).collect();
        plan(&scripts, &messages)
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
