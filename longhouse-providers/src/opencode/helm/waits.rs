//! Permission requests and questions, as a person is shown them.

use std::time::Duration;

use longhouse_core::NativeId;
use longhouse_core::control::{Question, Wait};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::to_raw_value;

use crate::common::arguments::Arguments;
use crate::common::json::text;
use crate::opencode::edits;
use crate::opencode::server::Client;

/// A tool can ask a moment before its arguments are stored.
const CALL_ATTEMPTS: usize = 20;
const CALL_PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug, Deserialize)]
pub(super) struct Permission {
    pub(super) id: String,
    permission: String,
    #[serde(default)]
    patterns: Vec<String>,
    /// The patterns that the reply `always` would allow.
    #[serde(default)]
    always: Vec<String>,
    #[serde(default)]
    metadata: Value,
    tool: Option<CallId>,
}

#[derive(Debug, Deserialize)]
struct CallId {
    #[serde(rename = "messageID")]
    message: String,
    #[serde(rename = "callID")]
    call: String,
}

impl Permission {
    /// A request names only patterns, which for an MCP tool are just `*`. The call has the rest.
    pub(super) async fn into_wait(self, client: &Client, asker: &NativeId) -> Wait {
        let call = self.call(client, asker).await.unwrap_or_default();
        // The server is this run's own, but its terminal UI can go on to other sessions.
        let phrase = |pattern| format!("{} {pattern}, in every session of this OpenCode process", self.permission);
        let always = self.always.iter().map(phrase).collect();
        let mut wait = self.describe(text(&call["tool"]), &call["state"]["input"]);
        wait.always = always;
        wait
    }

    async fn call(&self, client: &Client, asker: &NativeId) -> Option<Value> {
        let CallId { message, call } = self.tool.as_ref()?;
        let path = Client::session_path(asker, &format!("/message/{message}"));
        for _ in 0..CALL_ATTEMPTS {
            let message: Value = client.get(&path).await.ok()?;
            let is_it = |part: &&Value| part["callID"] == **call && part["state"]["status"] == "running";
            if let Some(part) = message["parts"].as_array()?.iter().find(is_it) {
                return Some(part.clone());
            }
            tokio::time::sleep(CALL_PAUSE).await;
        }
        None
    }

    fn describe(self, tool: &str, input: &Value) -> Wait {
        let Self { id, permission, patterns, metadata, .. } = self;
        let json = if input.is_object() { input.to_string() } else { "{}".into() };
        let arguments = Arguments::parse(&json);
        if permission == "edit" {
            let edits = edits::made_by(tool, &arguments, to_raw_value(&metadata).ok().as_deref(), "");
            if !edits.is_empty() {
                return Wait::editing(id, permission, edits);
            }
        }
        // The patterns of a shell call are its separate commands. What is shown is the whole line.
        let command = metadata["command"].as_str();
        let prompt = match (command, arguments.text(), metadata["diff"].as_str()) {
            (Some(command), ..) => command.to_owned(),
            (_, _, Some(diff)) => format!("{}\n{diff}", patterns.join("\n")),
            (_, arguments, _) if !arguments.is_empty() => arguments,
            _ => patterns.join("\n"),
        };
        let mut wait = Wait::permission(id, &*permission, prompt);
        if permission == "external_directory" {
            wait.grants = patterns.iter().map(|pattern| format!("access to {pattern}")).collect();
        }
        if command.is_some() {
            wait.folder = arguments.get("workdir").map(str::to_owned);
            wait.reason = arguments.get("description").map(str::to_owned);
        }
        wait
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Questions {
    id: String,
    questions: Vec<Asked>,
}

#[derive(Debug, Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Labelled>,
    #[serde(default)]
    multiple: bool,
}

#[derive(Debug, Deserialize)]
struct Labelled {
    label: String,
    #[serde(default)]
    description: String,
}

impl From<Questions> for Wait {
    fn from(Questions { id, questions }: Questions) -> Self {
        let question = |Asked { question, options, multiple }| {
            let options = options.into_iter().map(|option| (option.label, option.description));
            Question::described(question, options).with_multiple(multiple)
        };
        Self::questions(id, questions.into_iter().map(question).collect())
    }
}
