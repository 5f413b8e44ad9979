//! The requests with which an agent asks a person, and the answers that they take.

use longhouse_core::control::{Question, Wait};
use serde_json::{Value, json};

use super::turn::ToolCall;
use crate::acp::updates::edit_in;
use crate::common::json::{list, text};

/// What a person, or the end of the turn, has decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Allow it once.
    Allow,
    /// Allow it, and the like for the rest of the session.
    AllowAlways,
    /// Refuse or dismiss it.
    Deny,
    /// One answer for each question.
    Answers(Vec<String>),
    /// Nobody will answer.
    Cancel,
}

type Respond = dyn Fn(&Decision) -> Result<Value, String> + Send + Sync;

/// An agent's request that waits for a person.
pub struct Request {
    pub(super) wait: Wait,
    pub(super) respond: Box<Respond>,
}

impl Request {
    /// The driver gives `wait` its id. `respond` returns the result for a decision, or why the agent cannot take that
    /// one. It must take [`Decision::Deny`] and [`Decision::Cancel`].
    pub fn new(wait: Wait, respond: impl Fn(&Decision) -> Result<Value, String> + Send + Sync + 'static) -> Self {
        Self { wait, respond: Box::new(respond) }
    }
}

/// Reads questions in the form that most agents' tools have: `[{question, options: [{label, description}], multiSelect}]`.
pub fn questions(asked: &Value) -> Vec<Question> {
    let option = |option: &Value| (text(&option["label"]).to_owned(), text(&option["description"]).to_owned());
    let question = |asked: &Value| {
        let question = Question::described(text(&asked["question"]), list(&asked["options"]).iter().map(option));
        question.with_multiple(asked["multiSelect"] == true)
    };
    list(asked).iter().map(question).collect()
}

/// One of the options of `session/request_permission`.
#[derive(Clone)]
struct Choice {
    id: Value,
    name: String,
}

/// Reads `session/request_permission`. `call` is what its updates have said of the tool call, and `session_option` is
/// the only lasting permission that may be given.
///
/// Several ways to allow it once make it a question, since they differ in what only their names say.
pub(super) fn permission(params: &Value, mut call: ToolCall, session_option: Option<&str>) -> Request {
    let of_kind = |kind: &str| -> Vec<Choice> {
        let options = list(&params["options"]).iter().filter(|option| option["kind"] == kind);
        options.map(|option| Choice { id: option["optionId"].clone(), name: text(&option["name"]).into() }).collect()
    };
    let once = of_kind("allow_once");
    let always = of_kind("allow_always").into_iter().find(|choice| session_option.is_some_and(|id| choice.id == id));
    let reject = of_kind("reject_once").into_iter().next();

    call.update(&params["toolCall"]);
    let wait = if once.len() > 1 {
        let asked = Some(call.texts().join("\n")).filter(|asked| !asked.is_empty() && call.command().is_none());
        let names = once.iter().map(|choice| choice.name.clone()).collect();
        Wait::questions("", vec![Question::new(asked.unwrap_or_else(|| describe(&call).prompt), names)])
    } else {
        let mut wait = describe(&call);
        wait.always.extend(always.iter().map(|choice| format!("what the agent means by {:?}", choice.name)));
        wait
    };

    Request::new(wait, move |decision| {
        let choice = match decision {
            Decision::Allow => Some(once.first().ok_or("the agent offers no way to allow this only once")?),
            Decision::AllowAlways => Some(always.as_ref().ok_or("the agent offers no way to allow the like")?),
            Decision::Answers(answers) => {
                let named = once.iter().find(|choice| answers.contains(&choice.name));
                Some(named.ok_or("the agent takes only one of its options, word for word")?)
            }
            Decision::Deny => reject.as_ref(),
            Decision::Cancel => None,
        };
        Ok(match choice {
            Some(choice) => json!({"outcome": {"outcome": "selected", "optionId": choice.id}}),
            None => json!({"outcome": {"outcome": "cancelled"}}),
        })
    })
}

/// Shows the whole command, the diff, or else all that the agent has said of the call. A title may be cut short.
fn describe(call: &ToolCall) -> Wait {
    let tool = call.name();
    if let Some(command) = call.command() {
        let mut wait = Wait::permission("", tool, command);
        let folder = ["cwd", "directory", "workdir"].iter().find_map(|name| call.input[name].as_str());
        wait.folder = folder.map(str::to_owned);
        return wait;
    }
    let edits: Vec<_> = list(&call.content).iter().filter(|item| item["type"] == "diff").filter_map(edit_in).collect();
    if !edits.is_empty() {
        return Wait::editing("", tool, edits);
    }
    let arguments = call.arguments();
    let mut lines = [vec![call.title.as_str(), &arguments], call.texts()].concat();
    lines.retain(|line| !line.is_empty());
    Wait::permission("", tool, lines.join("\n"))
}
