//! `grok agent stdio`.

use camino::Utf8PathBuf;
use longhouse_control::{McpServer, Program, Result, Syntax, UserSetting};
use longhouse_core::control::Wait;
use longhouse_core::{Environment, NativeId, ProviderId};
use serde_json::{Value, json};

use super::HOME_VARIABLE;
use super::source::UPDATES;
use crate::acp::{self, AcpAgent, Decision, Launch, Request};
use crate::common::files;
use crate::common::mcp_entry::mcp_entry;

pub(super) struct GrokAgent;

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.folder(HOME_VARIABLE, ".grok")
}

impl AcpAgent for GrokAgent {
    fn provider(&self) -> ProviderId {
        ProviderId::new("grok")
    }

    /// It offers no modes, so a flag makes it ask. With a leader, a process that we do not own would run the session.
    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        let asking = (!launch.is_permissive).then_some("--permission-mode=default");
        Ok(launch.program("grok")?.args(asking).args(["agent", "--no-leader"]).args(launch.args).args(["stdio"]))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        files::in_any_folder(&root(environment).join("sessions"), &format!("{session}/{UPDATES}"))
    }

    fn tested_version(&self) -> Option<&'static str> {
        Some("1.0.41")
    }

    fn permissive_options(&self) -> &'static [&'static str] {
        &["--always-approve", "--yolo"]
    }

    fn own_request(&self, method: &str, params: &Value) -> Option<Request> {
        match method {
            "_x.ai/ask_user_question" => Some(questions(params)),
            "_x.ai/exit_plan_mode" => {
                let wait = Wait::plan("", params["planContent"].as_str().unwrap_or("(no plan was written)"));
                Some(Request::new(wait, |decision| {
                    Ok(json!({"outcome": if *decision == Decision::Allow { "approved" } else { "cancelled" }}))
                }))
            }
            _ => None,
        }
    }

    fn profile_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn mcp_settings(&self, environment: &Environment, server: &McpServer, _: &[&str]) -> Vec<UserSetting> {
        let file = root(environment).join("config.toml");
        vec![UserSetting::new(file, Syntax::Toml, &["mcp_servers", &server.name], mcp_entry(server))]
    }

    fn retention_days(&self) -> Option<u32> {
        Some(30)
    }
}

fn questions(params: &Value) -> Request {
    let questions = acp::questions(&params["questions"]);
    Request::new(Wait::questions("", questions.clone()), move |decision| {
        let Decision::Answers(answers) = decision else { return Ok(json!({"outcome": "cancelled"})) };
        let picks = questions.iter().zip(answers).map(|(question, answer)| (&question.text, question.picks(answer)));
        Ok(json!({"outcome": "accepted", "answers": picks.collect::<Value>()}))
    })
}
