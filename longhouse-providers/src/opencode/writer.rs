//! Another provider's conversation as a document for `opencode import`.

use camino::Utf8PathBuf;
use jiff::SignedDuration;
use longhouse_control::{Error, NewSession, PlainMessage, Result, SessionWriter, async_trait, named_uuid};
use longhouse_core::{Environment, NativeId, RestoreStep};
use serde::Deserialize;
use serde_json::{Value, json};

use super::release;
use super::server::{Client, SharedServer, message_id};
use crate::common::json::{list, text};

/// What a session that has to ask may not do unasked. A subagent would not be bound by its parent's rules.
const ASKED: [&str; 4] = ["bash", "edit", "task", "webfetch"];

pub(super) struct Writer;

#[async_trait]
impl SessionWriter for Writer {
    fn native_id(&self, uuid: &str) -> NativeId {
        NativeId::new(format!("ses_{}", uuid.chars().filter(|digit| *digit != '-').take(26).collect::<String>()))
    }

    async fn compose(&self, environment: &Environment, session: &NewSession) -> Result<RestoreStep> {
        release::require_v1(environment, "Going on in OpenCode").await?;
        let ask = async |client: Client| Defaults::of(&client.in_folder(session.folder.as_str())).await;
        let defaults = SharedServer::new(environment).with(ask).await?;
        Ok(RestoreStep::Import(document(session, &defaults).to_string().into_bytes()))
    }
}

/// What a new session would start with. Every prompt must name a model and an agent, and the next turn uses them.
struct Defaults {
    agent: String,
    vendor: String,
    model: String,
    /// The agent's permission rules, with those of the settings. The last that matches holds.
    rules: Vec<Value>,
}

impl Defaults {
    /// No route names the default model. OpenCode takes that of the settings, then the last one that was chosen, and
    /// then the best of its first provider.
    async fn of(client: &Client) -> Result<Self> {
        #[derive(Deserialize)]
        struct Paths {
            state: Utf8PathBuf,
        }
        let settings: Value = client.get("/config").await?;
        let connected: Value = client.get("/config/providers").await?;
        let paths: Paths = client.get("/path").await?;
        let chosen = std::fs::read(paths.state.join("model.json")).unwrap_or_default();
        let chosen: Value = serde_json::from_slice(&chosen).unwrap_or_default();

        let vendors = || list(&connected["providers"]).iter();
        let is_offered = |&(vendor, model): &(&str, &str)| {
            vendors().any(|it| it["id"] == vendor && it["models"].get(model).is_some())
        };
        let recent = list(&chosen["recent"]).iter();
        let recent = recent.map(|choice| (text(&choice["providerID"]), text(&choice["modelID"]))).find(is_offered);
        let first = vendors().find(|it| settings["provider"].get(text(&it["id"])).is_some()).or(vendors().next());
        let best = first.map(|it| (text(&it["id"]), text(&connected["default"][text(&it["id"])])));
        let (vendor, model) =
            text(&settings["model"]).split_once('/').or(recent).or(best).ok_or_else(|| {
                Error::Failed("OpenCode is not signed in to any model; run `opencode auth login`".into())
            })?;
        let agent = settings["default_agent"].as_str().unwrap_or("build");
        let agents: Vec<Value> = client.get("/agent").await?;
        let rules = agents.iter().filter(|it| it["name"] == agent).flat_map(|it| list(&it["permission"]));
        let rules = rules.cloned().collect();
        Ok(Self { agent: agent.to_owned(), vendor: vendor.to_owned(), model: model.to_owned(), rules })
    }
}

/// Rules that ask before a tool runs. A session's rules outrank its agent's, so they repeat what those deny.
fn asking_rules(tool: &str, agents_rules: &[Value]) -> Vec<Value> {
    let rule = |pattern, action| json!({"permission": tool, "pattern": pattern, "action": action});
    let covers_tool = |name: &str| name.strip_suffix('*').map_or(name == tool, |start| tool.starts_with(start));
    let repeated = agents_rules.iter().filter(|it| covers_tool(text(&it["permission"])));
    let repeated = repeated.map(|it| rule(text(&it["pattern"]), if it["action"] == "deny" { "deny" } else { "ask" }));
    [rule("*", "ask")].into_iter().chain(repeated).collect()
}

fn document(session: &NewSession, Defaults { agent, vendor, model, rules }: &Defaults) -> Value {
    // Messages are ordered by time, so each gets a millisecond of its own. All are past when the next is sent.
    let began = session.at - SignedDuration::from_millis(session.messages.len() as i64);
    let mut prompt = String::new();
    let mut messages = Vec::new();
    for (number, message) in (0..).zip(&session.messages) {
        let at = began + SignedDuration::from_millis(number);
        let id = message_id(at, &named_uuid(&format!("{} {number}", session.id)));
        let at = at.as_millisecond();
        let (mut info, text) = match message {
            PlainMessage::User(text) => {
                prompt.clone_from(&id);
                let model = json!({"providerID": vendor, "modelID": model});
                (json!({"role": "user", "time": {"created": at}, "model": model}), text)
            }
            PlainMessage::Assistant(text) => {
                let info = json!({
                    "role": "assistant",
                    "time": {"created": at, "completed": at},
                    "parentID": prompt,
                    "mode": agent,
                    "path": {"cwd": session.folder, "root": session.folder},
                    "providerID": vendor,
                    "modelID": model,
                    "cost": 0,
                    "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}},
                    "finish": "stop",
                });
                (info, text)
            }
        };
        info["id"] = json!(id);
        info["sessionID"] = json!(session.id);
        info["agent"] = json!(agent);
        let part = json!({
            "id": id.replacen("msg", "prt", 1),
            "sessionID": session.id,
            "messageID": id,
            "type": "text",
            "text": text,
            "metadata": {"longhouse": {"carried": true}},
        });
        messages.push(json!({"info": info, "parts": [part]}));
    }
    let mut info = json!({
        "id": session.id,
        "slug": "carried-over",
        "projectID": "global",
        "directory": session.folder,
        "title": session.title.as_deref().unwrap_or("Carried over"),
        "version": "longhouse",
        "time": {"created": began.as_millisecond(), "updated": session.at.as_millisecond()},
    });
    if session.asks {
        info["permission"] = ASKED.into_iter().flat_map(|tool| asking_rules(tool, rules)).collect();
    }
    json!({"info": info, "messages": messages})
}
