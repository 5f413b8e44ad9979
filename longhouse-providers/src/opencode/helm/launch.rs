//! Starting the server, and choosing the session.

use std::sync::Arc;

use longhouse_control::{Error, Pipes, Program, Result, Run};
use longhouse_core::ErrorCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::password_plugin::PasswordPlugin;
use super::relay::Relay;
use super::session::Session;
use super::ui::Ui;
use crate::opencode::release;
use crate::opencode::server::{self, Choice, Client, Password, SERVE, SessionInfo};

/// The first release that keeps its sessions in a database.
pub(super) const OLDEST: [u32; 3] = [1, 2, 0];

/// Settings in this variable override those in files, for one process.
const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) async fn start(run: Run) -> Result<Arc<Session>> {
    let args = Arguments::parse(run.args())?;
    if run.resumes().is_some() && args.chooses_session() {
        return Err(Error::refused(
            ErrorCode::Unsupported,
            "--session or --continue would open another session; leave it out",
        ));
    }
    let path = run.find_program("opencode")?;
    run.require_version(&path, OLDEST).await?;
    release::require_v1(run.environment(), "Helm").await?;
    if let Some(named) = args.session.as_ref().filter(|_| !args.forks) {
        run.take_over(named).await?;
    }

    let password = Password::random()?;
    let program = Program::new(path);
    let program = password.variables().into_iter().fold(program, |program, (name, value)| program.env(name, value));
    let plugin = PasswordPlugin::write(&run)?;
    let settings = settings(run.environment().variable(SETTINGS), &args.choice, mcp_servers(&run)?, &plugin.url())?;
    let serve = program.clone().args(SERVE).args(&args.server).env(SETTINGS, settings);
    let serve = PasswordPlugin::without_install_retries(&run, serve);
    let Pipes { stdout, .. } = run.spawn(&serve)?;
    // A server that exits ends the run, whose error then shows its last output.
    let Some(port) = server::announced_port(stdout).await else { return std::future::pending().await };

    let client = Client::new(port, password, run.cwd().as_str());
    check_choice(&run, &client, &args.choice).await?;
    // The first request for a folder loads its plugins.
    client.get::<IgnoredAny>("/session/status").await?;
    plugin.require_loaded()?;
    let info = choose_session(&run, &client, &args).await?;
    run.bind(&info.id).await?;
    let client = client.in_folder(&info.directory);
    let relay = Relay::bind().await?;
    let attach = program.auxiliary().args(["attach", &relay.url, "--dir", &info.directory]).args(&args.ui);
    let session = Session::open(run.clone(), client, Ui::new(attach), &args).await?;
    tokio::spawn(relay.serve(session.clone()));
    if let Some(prompt) = &args.prompt {
        session.send(prompt, None).await?;
    }
    if !run.is_detached() {
        session.show()?;
    }
    Ok(session)
}

/// The person's settings with ours added. `attach` has no `--model` or `--agent`,
/// so the UI learns of them as the server's defaults.
fn settings(theirs: Option<&str>, choice: &Choice, servers: Map<String, Value>, plugin: &str) -> Result<String> {
    let malformed = || {
        Error::Failed(format!(
            "{SETTINGS} must be an object in plain JSON, whose `mcp` is an object and whose `plugin` is a list"
        ))
    };
    let mut all: Map<_, _> = serde_json::from_str(theirs.unwrap_or("{}")).map_err(|_| malformed())?;
    all.extend(choice.model.iter().map(|model| ("model".into(), json!(model))));
    all.extend(choice.agent.iter().map(|agent| ("default_agent".into(), json!(agent))));
    all.entry("mcp").or_insert(json!({})).as_object_mut().ok_or_else(malformed)?.extend(servers);
    all.entry("plugin").or_insert(json!([])).as_array_mut().ok_or_else(malformed)?.push(json!(plugin));
    Ok(Value::Object(all).to_string())
}

/// The agent's shell inherits the settings, so a server's variables stay in files that they name.
fn mcp_servers(run: &Run) -> Result<Map<String, Value>> {
    let mut servers = Map::new();
    for server in run.mcp_servers() {
        let mut variables = Map::new();
        for (number, (name, value)) in server.env.iter().enumerate() {
            let file = run.write_private(&format!("mcp-{}-{number}", server.name), value.as_bytes())?;
            variables.insert(name.clone(), json!(format!("{{file:{file}}}")));
        }
        let command = [&[server.command.to_string()], &server.args[..]].concat();
        servers.insert(server.name.clone(), json!({"type": "local", "command": command, "environment": variables}));
    }
    Ok(servers)
}

/// The server takes a prompt for any model or agent, and fails only afterwards.
async fn check_choice(run: &Run, client: &Client, choice: &Choice) -> Result<()> {
    #[derive(Deserialize)]
    struct Connected {
        providers: Vec<Vendor>,
    }
    #[derive(Deserialize)]
    struct Vendor {
        id: String,
        models: std::collections::HashMap<String, IgnoredAny>,
    }
    #[derive(Deserialize)]
    struct Agent {
        name: String,
        mode: String,
    }

    if run.is_detached() || choice.model.is_some() {
        let Connected { providers } = client.get("/config/providers").await?;
        if providers.is_empty() {
            return Err(Error::Failed("OpenCode is not signed in to any model; run `opencode auth login`".into()));
        }
        if let Some((vendor, model)) = choice.model.as_ref().and_then(|model| model.split_once('/'))
            && !providers.iter().any(|known| known.id == vendor && known.models.contains_key(model))
        {
            return Err(Error::Failed(format!("OpenCode has no model {vendor}/{model}; `opencode models` lists them")));
        }
    }
    if let Some(name) = &choice.agent {
        let agents: Vec<Agent> = client.get("/agent").await?;
        if !agents.iter().any(|agent| agent.name == *name && agent.mode != "subagent") {
            return Err(Error::Failed(format!("OpenCode has no primary agent {name}; `longhouse agents` lists them")));
        }
    }
    Ok(())
}

async fn choose_session(run: &Run, client: &Client, args: &Arguments) -> Result<SessionInfo> {
    let earlier = match run.resumes().or(args.session.as_ref()) {
        Some(named) => client.session(named).await?,
        None if args.continues => {
            let latest: Vec<SessionInfo> = client.get("/session?roots=true&limit=1").await?;
            let none = || {
                Error::refused(ErrorCode::ProviderStateMissing, "OpenCode has no session in this folder to continue")
            };
            latest.into_iter().next().ok_or_else(none)?
        }
        // A session that is resumed before its first prompt has no other record of its agent.
        None => {
            let body = args.choice.agent.as_ref().map_or(json!({}), |agent| json!({"agent": agent}));
            return Ok(client.post("/session", &body).await?);
        }
    };
    if args.forks {
        return Ok(client.post(&Client::session_path(&earlier.id, "/fork"), &json!({})).await?);
    }
    run.take_over(&earlier.id).await?;
    Ok(earlier)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_persons_settings_are_kept() {
        let plan = Choice { agent: Some("plan".into()), model: None };
        let ours = Map::from_iter([("ours".into(), json!(2))]);
        let theirs = r#"{"model":"a/b","mcp":{"theirs":1},"plugin":["theirs"]}"#;
        let merged = settings(Some(theirs), &plan, ours, "ours").unwrap();
        let expected = json!({"model": "a/b", "default_agent": "plan", "mcp": {"theirs": 1, "ours": 2}, "plugin": ["theirs", "ours"]});
        assert_eq!(serde_json::from_str::<Value>(&merged).unwrap(), expected);
        assert!(settings(Some("[]"), &plan, Map::new(), "ours").unwrap_err().to_string().starts_with(SETTINGS));
    }
}
