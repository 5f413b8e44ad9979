//! What the person's choices mean for their files. Each provider's driver says where its own settings are.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{McpServer, Syntax, UserSetting, WithDriver};
use longhouse_core::{Provider, ProviderId};
use serde_json::{Value, json};

use super::{Choices, Part, shell};
use crate::Machine;
use crate::machine::config_file;
use crate::notification::WebhookFormat;
use crate::text::shell_word;

/// The MCP tools that an agent is allowed to call without asking. Those that message other agents are not among them.
pub const READ_ONLY_TOOLS: [&str; 8] =
    ["search_sessions", "recall", "blame", "get_session_overview", "get_session_detail", "tail", "peers", "inbox"];

/// These say where our own archive and settings are.
const OWN_PLACES: [&str; 3] = ["LONGHOUSE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];
const WEBHOOK: [&str; 2] = ["notify", "webhook"];

pub(super) struct Wanted {
    pub(super) part: Part,
    pub(super) provider: Option<ProviderId>,
    pub(super) file: Utf8PathBuf,
    pub(super) goal: Goal,
    pub(super) note: Option<String>,
}

pub(super) enum Goal {
    Value {
        syntax: Syntax,
        keys: Vec<String>,
        value: Value,
        policy: Policy,
    },
    /// Lines of shell code, between markers.
    Block(String),
}

/// What happens to a value that the person already has.
pub(super) enum Policy {
    KeepTheirs,
    /// They have asked for this very value.
    Replace,
    /// Our items are added to their list.
    Append,
    /// Their object gets this `command`, in front of their own.
    Wrap {
        command: String,
    },
}

impl Goal {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Value { keys, .. } if keys == &WEBHOOK => format!("{} = (the URL that you gave)", keys.join(".")),
            Self::Value { keys, value, policy: Policy::Append, .. } => format!("{value} in {}", keys.join(".")),
            Self::Value { keys, policy: Policy::Wrap { command }, .. } => format!("{} runs {command}", keys.join(".")),
            Self::Value { keys, value, .. } => format!("{} = {value}", keys.join(".")),
            Self::Block(block) => block.trim_end().to_owned(),
        }
    }
}

impl Wanted {
    fn setting(part: Part, provider: Option<&ProviderId>, setting: UserSetting, policy: Policy) -> Self {
        let UserSetting { file, syntax, keys, value, is_proven, .. } = setting;
        let note = (!is_proven).then(|| "unproven: this has not been tried with the real CLI".into());
        Self { part, provider: provider.cloned(), file, goal: Goal::Value { syntax, keys, value, policy }, note }
    }
}

/// The providers whose CLI is on the `PATH`.
pub fn installed_providers(machine: &Machine) -> impl Iterator<Item = &Provider> {
    machine.registry().iter().filter(|provider| provider.installation().is_some_and(|it| it.program().is_some()))
}

pub(super) fn list(machine: &Machine, program: &Utf8Path, choices: &Choices) -> Vec<Wanted> {
    let environment = machine.environment();
    let server = mcp_server(machine, program);
    let mut wanted = Vec::new();
    let mut aliases = Vec::new();
    for driver in installed_providers(machine).filter_map(WithDriver::driver) {
        let provider = driver.provider();
        if choices.mcp {
            for setting in driver.mcp_settings(environment, &server, &READ_ONLY_TOOLS) {
                let policy = if setting.value.is_array() { Policy::Append } else { Policy::KeepTheirs };
                wanted.push(Wanted::setting(Part::Mcp, Some(&provider), setting, policy));
            }
        }
        if let Some(line) = driver.status_line().filter(|_| choices.status_line) {
            let policy = Policy::Wrap { command: format!("{} statusline", shell_word(program.as_str())) };
            wanted.push(Wanted::setting(Part::StatusLine, Some(&provider), line.setting(environment), policy));
        }
        if choices.aliases && driver.replaces_plain_command(&[], environment.home()) {
            aliases.extend(driver.launcher());
        }
    }
    if !aliases.is_empty() {
        for (file, block) in shell::blocks(environment, program, &aliases) {
            wanted.push(Wanted { part: Part::Aliases, provider: None, file, goal: Goal::Block(block), note: None });
        }
    }

    let own = |keys: &[&str], value| UserSetting::new(config_file(environment), Syntax::Toml, keys, value);
    if choices.desktop {
        let setting = own(&["notify", "desktop"], json!(true));
        let note = Some("unproven: tried only with a stand-in for the desktop".into());
        wanted.push(Wanted { note, ..Wanted::setting(Part::Notifications, None, setting, Policy::KeepTheirs) });
    }
    if let Some(webhook) = &choices.webhook {
        let setting = own(&WEBHOOK, json!(webhook.url()));
        let is_for_a_service = webhook.format() != WebhookFormat::Json;
        let note = is_for_a_service.then(|| "unproven: this has not been tried with the real service".into());
        wanted.push(Wanted { note, ..Wanted::setting(Part::Notifications, None, setting, Policy::Replace) });
    }
    for (provider, billing) in &choices.billing {
        let setting = own(&["billing", provider.as_str()], json!(billing));
        wanted.push(Wanted::setting(Part::Billing, Some(provider), setting, Policy::Replace));
    }
    // A variable can give a relative folder, which would name another place when this is undone.
    for Wanted { file, .. } in &mut wanted {
        *file = camino::absolute_utf8(&*file).unwrap_or_else(|_| file.clone());
    }
    wanted
}

/// A provider may start its servers with few variables, and ours must find the same archive, settings and sources.
fn mcp_server(machine: &Machine, program: &Utf8Path) -> McpServer {
    let drivers = machine.registry().iter().filter_map(WithDriver::driver);
    let profiles = drivers.flat_map(|driver| driver.profile_variables()).copied();
    let places = profiles.filter(|name| name.ends_with("_DIR") || name.ends_with("_HOME"));
    let mut server = McpServer::new("longhouse", program).args(["mcp"]);
    for name in OWN_PLACES.into_iter().chain(places) {
        if let Some(folder) = machine.environment().variable(name).and_then(|it| camino::absolute_utf8(it).ok()) {
            server = server.env(name, folder);
        }
    }
    server
}
