//! What a launch adds to each thread that it loads. It goes in the request, so no file of the
//! user's changes and no secret is on a command line.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{Error, McpServer, Result, Run};
use longhouse_core::ErrorCode;
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::root;

const MCP_SERVERS: &str = "mcp_servers";

pub(super) struct Settings {
    config: Map<String, Value>,
    /// The launch's own MCP servers.
    servers: Map<String, Value>,
    /// The working folder and those of `--add-dir`, if there are any.
    roots: Option<Vec<Utf8PathBuf>>,
}

impl Settings {
    pub(super) fn new(run: &Run, args: &Arguments) -> Result<Self> {
        let config = profile(&root(run.environment()), args)?;
        if config.get(MCP_SERVERS).is_some_and(|servers| !servers.is_object()) {
            return Err(Error::Failed("the profile's `mcp_servers` is no table".into()));
        }
        // Without `required`, a turn may start before the server has listed its tools.
        let entry = |server: McpServer| {
            (server.name, json!({"command": server.command, "args": server.args, "env": server.env, "required": true}))
        };
        let servers = run.mcp_servers().into_iter().map(entry).collect();
        let cwd = run.cwd().join(args.values("--cd").last().unwrap_or_default());
        let added: Vec<_> = args.values("--add-dir").map(|folder| cwd.join(folder)).collect();
        Ok(Self { config, servers, roots: (!added.is_empty()).then(|| [vec![cwd], added].concat()) })
    }

    /// Completes the parameters of a request that loads a thread. What they already say stands.
    pub(super) fn complete(&self, params: &mut Map<String, Value>) {
        let mut config = self.config.clone();
        if let Some(Value::Object(theirs)) = params.remove("config") {
            for (key, value) in theirs {
                merge(config.entry(key).or_insert(Value::Null), value);
            }
        }
        // A whole table would replace the servers that `--config` gave the app-server, so none is begun here.
        for (name, server) in self.servers.clone() {
            match config.get_mut(MCP_SERVERS).and_then(Value::as_object_mut) {
                Some(servers) => servers.insert(name, server),
                None => config.insert(format!("{MCP_SERVERS}.{name}"), server),
            };
        }
        if !config.is_empty() {
            params.insert("config".into(), config.into());
        }
        if let Some(roots) = &self.roots {
            params.insert("runtimeWorkspaceRoots".into(), json!(roots));
        }
    }

    /// The parameters with which to load a thread ourselves, as the UI would from these arguments.
    pub(super) fn thread_params(&self, run: &Run, args: &Arguments) -> Result<Value> {
        let mut params = Map::new();
        let mut set = |name: &str, value: Value| drop(params.insert(name.into(), value));
        for (name, value) in &args.options {
            match name.as_str() {
                "--model" => set("model", json!(value)),
                "--sandbox" => set("sandbox", json!(value)),
                "--ask-for-approval" => set("approvalPolicy", json!(value)),
                "--cd" => set("cwd", json!(value.as_ref().map(|folder| run.cwd().join(folder)))),
                "--search" => set("config", json!({"web_search": "live"})),
                "--dangerously-bypass-approvals-and-sandbox" | "--yolo" => {
                    set("approvalPolicy", json!("never"));
                    set("sandbox", json!("danger-full-access"));
                }
                // These go to the server or the UI, are among our settings, or belong to the prompt.
                "--config" | "--enable" | "--disable" | "--strict-config" | "--no-alt-screen" | "--no-daemon"
                | "--profile" | "--add-dir" | "--image" => {}
                _ => {
                    let reason = format!(
                        "{name} can be passed to Codex only for a new session in a terminal; check its spelling, or leave it out"
                    );
                    return Err(Error::refused(ErrorCode::Unsupported, reason));
                }
            }
        }
        self.complete(&mut params);
        Ok(params.into())
    }
}

/// The model provider that a new thread would get with these arguments.
pub(crate) fn model_provider(root: &Utf8Path, args: &[String]) -> Result<String> {
    const KEY: &str = "model_provider";
    let args = Arguments::parse(args)?;
    let given =
        args.values("--config").filter_map(|setting| setting.split_once('=')).filter(|(key, _)| key.trim() == KEY);
    if let Some((_, name)) = given.last() {
        return Ok(name.trim().trim_matches(['"', '\'']).to_owned());
    }
    // Codex itself reports settings that cannot be read.
    let read = |path: Utf8PathBuf| toml::from_str(&std::fs::read_to_string(path).ok()?).ok();
    let files = [root.join("config.toml"), "/etc/codex/config.toml".into()].into_iter().filter_map(read);
    let mut layers = std::iter::once(profile(root, &args)?).chain(files);
    Ok(layers.find_map(|layer| Some(layer.get(KEY)?.as_str()?.to_owned())).unwrap_or_else(|| "openai".into()))
}

/// The server takes no `--profile`, and the UI passes on only a few of a profile's settings.
fn profile(root: &Utf8Path, args: &Arguments) -> Result<Map<String, Value>> {
    let Some(name) = args.values("--profile").last() else { return Ok(Map::new()) };
    let path = root.join(format!("{name}.config.toml"));
    let text = std::fs::read_to_string(&path).map_err(Error::of(&path))?;
    let mut profile = toml::from_str(&text).map_err(Error::of(&path))?;
    // A request outranks the server's command line, which must outrank the profile.
    args.values("--config")
        .for_each(|setting| remove(&mut profile, setting.split('=').next().unwrap_or(setting).trim()));
    for feature in args.values("--enable").chain(args.values("--disable")) {
        remove(&mut profile, &format!("features.{feature}"));
    }
    Ok(profile)
}

fn remove(table: &mut Map<String, Value>, path: &str) {
    match path.split_once('.') {
        Some((key, rest)) => {
            if let Some(Value::Object(inner)) = table.get_mut(key) {
                remove(inner, rest);
            }
        }
        None => {
            table.remove(path);
        }
    }
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}
