//! The handshake: `initialize`, a new or an earlier session, and its mode.

use std::time::Duration;

use camino::Utf8Path;
use longhouse_control::{McpServer, Streams};
use longhouse_core::NativeId;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::AcpAgent;
use super::arguments::Arguments;
use super::connection::{Connection, Fault, Incoming};
use super::modes::{self, Modes};
use super::recorder::{Declaration, Recorder};
use crate::acp::rpc_error;
use crate::acp::stream::Opened;

const PROTOCOL_VERSION: u64 = 1;
const AUTHENTICATION_REQUIRED: i64 = -32000;
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_SESSION_ID_BYTES: usize = 500;
const LOAD: &str = "session/load";

/// The session that is wanted.
pub(super) struct Opening<'a> {
    pub(super) cwd: &'a Utf8Path,
    pub(super) resumes: Option<&'a NativeId>,
    pub(super) arguments: &'a Arguments,
    pub(super) model: Option<&'a str>,
    pub(super) mcp_servers: Vec<McpServer>,
    pub(super) streams: Streams,
}

/// Returns the session's id once it can take a prompt. From then on, an agent that has no reader is recorded.
pub(super) async fn open(
    connection: &mut Connection,
    agent: &dyn AcpAgent,
    opening: Opening<'_>,
) -> Result<NativeId, Fault> {
    let mut handshake = Handshake { connection, timeout: CALL_TIMEOUT.min(agent.timeout()), garbage: None };
    let declared = handshake.initialize().await?;
    let (session, description) = handshake.open_session(&declared, &opening).await?;
    handshake.set_permissions(&session, &description, opening.arguments).await?;
    if let Some(model) = opening.model {
        handshake.set_model(&session, &description, model).await?;
    }
    if !agent.has_reader() {
        let version = declared["agentInfo"]["version"].as_str().map(|version| format!("{version:.64}"));
        let declaration = Declaration { can_resume: resume_method(&declared).is_some(), version };
        let model = opening.model.or_else(|| current_model(&description)).map(str::to_owned);
        let opened = Opened { session: session.clone(), cwd: opening.cwd.to_string(), model, agent: declared };
        connection.recorder = Some(Recorder::start(opening.streams.clone(), opened)?);
        declaration.write(&opening.streams)?;
    }
    Ok(session)
}

/// `session/resume` is preferred, since `session/load` sends the whole history.
fn resume_method(declared: &Value) -> Option<&'static str> {
    let capabilities = &declared["agentCapabilities"];
    if capabilities["sessionCapabilities"]["resume"].is_object() {
        return Some("session/resume");
    }
    (capabilities["loadSession"] == true).then_some(LOAD)
}

fn current_model(description: &Value) -> Option<&str> {
    let option = modes::config_option(description, "model");
    option.map_or(&description["models"]["currentModelId"], |option| &option["currentValue"]).as_str()
}

fn server_entry(server: &McpServer) -> Value {
    let env: Value = server.env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    json!({"name": server.name, "command": server.command, "args": server.args, "env": env})
}

fn refusal(method: &str, error: &Value) -> Fault {
    let advice = if error["code"] == AUTHENTICATION_REQUIRED { " (sign in with its own command)" } else { "" };
    Fault::Other(format!("refused `{method}`: {:.500}{advice}", rpc_error::describe(error)))
}

struct Handshake<'a> {
    connection: &'a mut Connection,
    timeout: Duration,
    /// The last line that was no message. A banner does no harm, but it may explain a silence.
    garbage: Option<String>,
}

impl Handshake<'_> {
    async fn initialize(&mut self) -> Result<Value, Fault> {
        let client = json!({"name": "longhouse", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client});
        let declared = self.call("initialize", params).await?;
        if declared["protocolVersion"] != PROTOCOL_VERSION {
            let version = declared["protocolVersion"].to_string();
            return Err(Fault::Other(format!("speaks version {version:.20} of ACP, and not {PROTOCOL_VERSION}")));
        }
        Ok(declared)
    }

    /// Returns its id, and the agent's description of it.
    async fn open_session(&mut self, declared: &Value, opening: &Opening<'_>) -> Result<(NativeId, Value), Fault> {
        let servers: Value = opening.mcp_servers.iter().map(server_entry).collect();
        let place = json!({"cwd": opening.cwd, "mcpServers": servers});
        if let Some(session) = opening.resumes {
            let method = resume_method(declared);
            let method = method.ok_or_else(|| Fault::Other("declares no way to go on with a session".into()))?;
            return Ok((session.clone(), self.call_in(session, method, place).await?));
        }
        let description = self.call("session/new", place).await?;
        let is_usable = |id: &&str| (1..=MAX_SESSION_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control);
        let id = description["sessionId"].as_str().filter(is_usable).map(NativeId::new);
        Ok((id.ok_or_else(|| Fault::Other("gave its session no usable id".into()))?, description))
    }

    /// Gives the session the mode that was asked for, or else makes it ask.
    async fn set_permissions(
        &mut self,
        session: &NativeId,
        description: &Value,
        asked: &Arguments,
    ) -> Result<(), Fault> {
        if !asked.is_permissive {
            for off in modes::allow_all_switches(description) {
                self.call_in(session, "session/set_config_option", off).await?;
            }
        }
        let modes = Modes::of(description);
        let wanted = match &asked.mode {
            Some(mode) => modes.named(mode).map(Some),
            None if asked.is_permissive => Ok(None),
            None => modes.asking(),
        };
        let Some(wanted) = wanted.map_err(Fault::Other)? else { return Ok(()) };
        // An agent may name its default as the current mode of a session that has another. So the mode is set even if
        // it seems current, and one that is refused, as a mode that the session is in may be, is entered afresh.
        if self.set_mode(session, &modes, wanted).await?.is_ok() || wanted == modes.current {
            return Ok(());
        }
        self.set_mode(session, &modes, modes.current).await?.ok();
        self.set_mode(session, &modes, wanted).await?
    }

    /// The inner error is the agent's refusal.
    async fn set_mode(
        &mut self,
        session: &NativeId,
        modes: &Modes<'_>,
        mode: &str,
    ) -> Result<Result<(), Fault>, Fault> {
        let (method, mut params) = modes.setting(mode);
        params["sessionId"] = json!(session);
        Ok(self.exchange(method, params).await?.map(drop).map_err(|error| refusal(method, &error)))
    }

    async fn set_model(&mut self, session: &NativeId, description: &Value, model: &str) -> Result<(), Fault> {
        let (method, params) = match modes::config_option(description, "model") {
            Some(option) => ("session/set_config_option", json!({"configId": option["id"], "value": model})),
            None if description["models"].is_object() => ("session/set_model", json!({"modelId": model})),
            None => return Err(Fault::Other("offers no choice of model; use an argument of its own".into())),
        };
        self.call_in(session, method, params).await.map(drop)
    }

    async fn call_in(&mut self, session: &NativeId, method: &str, mut params: Value) -> Result<Value, Fault> {
        params["sessionId"] = json!(session);
        self.call(method, params).await
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Value, Fault> {
        self.exchange(method, params).await?.map_err(|error| refusal(method, &error))
    }

    /// Returns the agent's result or its error. Its notifications are dropped, and its requests refused.
    async fn exchange(&mut self, method: &str, params: Value) -> Result<Result<Value, Value>, Fault> {
        let request = self.connection.request(method, params)?;
        let deadline = Instant::now() + self.timeout;
        while Instant::now() < deadline
            && let Ok(incoming) = timeout_at(deadline, self.connection.receive()).await
        {
            match incoming? {
                Incoming::Response { id, outcome } if id == request => return Ok(outcome),
                Incoming::Request { id, .. } => self.connection.respond_not_found(&id)?,
                Incoming::Garbage(line) => self.garbage = Some(line),
                Incoming::Notification { .. } if method == LOAD => self.connection.excuse_output(),
                _ => {}
            }
        }
        let printed = self.garbage.take().map(|line| format!(", and printed {line:?}, which is not ACP"));
        Err(Fault::Other(format!("did not answer `{method}` within {:?}{}", self.timeout, printed.unwrap_or_default())))
    }
}
