//! The command line of a launch. Our hooks come in a settings file of the run's own, so no file of
//! the user's changes.

use std::sync::Arc;

use camino::Utf8Path;
use longhouse_control::{Error, McpServer, Program, Result, Run, Terminal, random_uuid};
use longhouse_core::{ErrorCode, NativeId};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::channel::{self, Channel};
use super::hooks::EVENTS;
use super::settings;

/// The first release that gives its hooks `CLAUDE_PID`, without which none is trusted.
pub(super) const OLDEST: [u32; 3] = [2, 1, 213];

/// With these inherited from another Claude Code, it refuses to start or writes no transcript.
pub(in crate::claude) const NESTING_MARKERS: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

/// These switch off the hooks or the terminal UI.
const UNCONTROLLABLE: &[&str] = &["-p", "--print", "--bare", "--safe-mode", "--bg", "--background"];

/// These open no session in this terminal.
const NO_SESSION_HERE: &[&str] = &["--help", "--version", "--cloud", "--desktop", "--environment", "--tmux"];

/// Its subcommands, with those of earlier releases and those that its help leaves out.
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode config daemon doctor gateway help import \
    install kill logs mcp migrate-installer plugin plugins purge rc remote-control respawn rm setup-token stop \
    ultrareview update upgrade";

/// With these Claude Code chooses the session, and its first hook tells us which.
const SESSION_FLAGS: &[&str] = &["-c", "--continue", "-r", "--resume", "--session-id", "--from-pr", "--teleport"];

/// A permission's hook runs until someone answers.
const HOOK_TIMEOUT_SECONDS: u32 = 7 * 24 * 3600;

pub(super) struct Started {
    pub(super) terminal: Terminal,
    /// Turns true once nothing says that it is signed out.
    pub(super) signed_in: watch::Receiver<bool>,
    pub(super) channel: Option<Arc<Channel>>,
}

pub(super) async fn start(run: &Run) -> Result<Started> {
    let mut given = Arguments::new(run.args());
    if let Some(flag) = given.first_of(UNCONTROLLABLE) {
        let reason = format!("Claude Code cannot be controlled with {flag}; leave it out, or run `claude` itself");
        return Err(Error::refused(ErrorCode::Unsupported, reason));
    }
    let path = run.find_program("claude")?;
    run.require_version(&path, OLDEST).await?;

    let settings = with_hooks(settings::take(&mut given.options, run.cwd())?, &run.hook_command())?;
    let settings = run.write_private("settings.json", settings.to_string().as_bytes())?;
    let program = Program::new(path).without_env(NESTING_MARKERS);
    let ours = choose_session(run, &given).await?;
    let (channel, bridge) = given.take_switch(channel::FLAG).then(|| Channel::open(run)).transpose()?.unzip();
    let servers: Vec<_> = run.mcp_servers().into_iter().chain(bridge).collect();
    // These two take every word up to the next flag, so one of ours must follow them.
    let command = program.clone().args(mcp_config(run, &servers)?);
    let command = command.args(channel.iter().flat_map(|_| Channel::arguments()));
    let command = command.args(["--settings", settings.as_str()]).args(ours).args(given.options).args(given.rest);
    let terminal = run.spawn_terminal(&command)?;

    let (checked, signed_in) = watch::channel(!run.is_detached());
    if run.is_detached() {
        tokio::spawn(check_sign_in(run.clone(), program.args(["--settings", settings.as_str()]), checked));
    }
    Ok(Started { terminal, signed_in, channel })
}

/// An option's value that is spelt like a subcommand counts as one, which at worst leaves a session uncontrolled.
pub(super) fn replaces_plain_command(args: &[String], cwd: &Utf8Path) -> bool {
    let mut given = Arguments::new(args);
    let is_subcommand = |arg: &String| SUBCOMMANDS.split(' ').any(|name| name == arg);
    // Short switches can be joined, as in `-cp`.
    let prints_and_exits = |arg: &String| {
        arg.strip_prefix('-').is_some_and(|letters| letters.trim_start_matches('c').starts_with(['p', 'h', 'v', 'V']))
    };
    given.first_of(UNCONTROLLABLE).or(given.first_of(NO_SESSION_HERE)).is_none()
        && !given.options.iter().any(|arg| is_subcommand(arg) || prints_and_exits(arg))
        && settings::take(&mut given.options, cwd).and_then(|settings| with_hooks(settings, "")).is_ok()
}

/// The arguments that add these servers to the user's own.
fn mcp_config(run: &Run, servers: &[McpServer]) -> Result<Vec<String>> {
    if servers.is_empty() {
        return Ok(Vec::new());
    }
    let entry = |server: &McpServer| {
        (server.name.clone(), json!({"command": server.command, "args": server.args, "env": server.env}))
    };
    let config = json!({"mcpServers": servers.iter().map(entry).collect::<Value>()});
    Ok(vec!["--mcp-config".into(), run.write_private("mcp.json", config.to_string().as_bytes())?.into()])
}

/// Signed out, the UI starts and takes prompts, and answers each with an error.
async fn check_sign_in(run: Run, program: Program, checked: watch::Sender<bool>) {
    let printed = run.output(program.args(["auth", "status"])).await.map(|(_, printed)| printed).unwrap_or_default();
    if serde_json::from_str::<Value>(&printed).is_ok_and(|status| status["loggedIn"] == false) {
        return run.fail("Claude Code is not signed in; run `claude auth login`");
    }
    checked.send_replace(true);
}

/// Takes the session before the launch wherever its id can be known. Returns our arguments for it.
async fn choose_session(run: &Run, given: &Arguments) -> Result<Vec<String>> {
    let named = |flag| given.value(flag).filter(|id| is_uuid(id)).map(NativeId::new);
    let forks = given.first_of(&["--fork-session"]);
    if let Some(resumed) = run.resumes() {
        return match given.first_of(SESSION_FLAGS).or(forks) {
            Some(flag) => {
                Err(Error::refused(ErrorCode::Unsupported, format!("{flag} would open another session; leave it out")))
            }
            None => Ok(vec!["--resume".into(), resumed.to_string()]),
        };
    }
    if let Some(new) = named("--session-id") {
        run.bind(&new).await?;
    } else if let Some(resumed) = named("--resume").or(named("-r")).filter(|_| forks.is_none()) {
        run.take_over(&resumed).await?;
    } else if given.first_of(SESSION_FLAGS).is_none() {
        let new = random_uuid()?;
        run.bind(&NativeId::new(&new)).await?;
        return Ok(vec!["--session-id".into(), new]);
    }
    Ok(Vec::new())
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// The person's settings, with our hooks beside any of theirs.
fn with_hooks(given: Option<Value>, hook: &str) -> Result<Value> {
    let mut settings = given.unwrap_or_else(|| json!({}));
    if settings["disableAllHooks"] == true {
        return Err(Error::Failed("--settings sets disableAllHooks, and control needs hooks; leave it out".into()));
    }
    let malformed = || Error::Failed("--settings must be an object, with a list for each event in `hooks`".into());
    let hooks = settings.as_object_mut().and_then(|all| all.entry("hooks").or_insert(json!({})).as_object_mut());
    let hooks = hooks.ok_or_else(malformed)?;
    let command = format!(r#"exec {hook} "$CLAUDE_PID""#);
    let ours = json!({"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]});
    for event in EVENTS {
        hooks.entry(*event).or_insert(json!([])).as_array_mut().ok_or_else(malformed)?.push(ours.clone());
    }
    Ok(settings)
}

/// The person's arguments. From `--` on they are a prompt.
struct Arguments {
    options: Vec<String>,
    rest: Vec<String>,
}

impl Arguments {
    fn new(all: &[String]) -> Self {
        let (options, rest) = all.split_at(all.iter().position(|arg| arg == "--").unwrap_or(all.len()));
        Self { options: options.to_vec(), rest: rest.to_vec() }
    }

    fn position(&self, flag: &str) -> Option<usize> {
        self.options.iter().rposition(|arg| arg.split('=').next() == Some(flag))
    }

    fn first_of(&self, flags: &[&'static str]) -> Option<&'static str> {
        flags.iter().copied().find(|flag| self.position(flag).is_some())
    }

    fn value(&self, flag: &str) -> Option<&str> {
        let at = self.position(flag)?;
        self.options[at].split_once('=').map(|(_, value)| value).or(self.options.get(at + 1).map(String::as_str))
    }

    /// Removes a flag that has no value, and returns whether it was there.
    fn take_switch(&mut self, flag: &str) -> bool {
        self.options.extract_if(.., |arg| arg == flag).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_persons_settings_and_hooks_are_kept() {
        let given = r#"--settings={"model":"m","hooks":{"Stop":[{"hooks":["theirs"]}]}}"#;
        let earlier = r#"{"model":"old","permissions":{"deny":["Write"]}}"#;
        let mut args = Arguments::new(&["--settings", earlier, "-c", given, "--", "--bare"].map(String::from));
        let settings = with_hooks(settings::take(&mut args.options, "/".into()).unwrap(), "hook").unwrap();
        assert_eq!(settings["permissions"]["deny"], json!(["Write"]));
        assert_eq!((&args.options[..], args.first_of(UNCONTROLLABLE)), (&["-c".to_owned()][..], None));
        assert_eq!((&settings["model"], &settings["hooks"]["Stop"][0]), (&json!("m"), &json!({"hooks": ["theirs"]})));
        assert_eq!(settings["hooks"]["Stop"][1]["hooks"][0]["command"], r#"exec hook "$CLAUDE_PID""#);
    }

    #[test]
    fn settings_of_another_shape_are_refused() {
        for given in ["{", r#"{"hooks":[]}"#, r#"{"hooks":{"Stop":1}}"#, "/no/such/file.json"] {
            let taken = settings::take(&mut vec!["--settings".into(), given.into()], "/".into());
            let error = taken.and_then(|given| with_hooks(given, "hook")).unwrap_err();
            assert!(error.to_string().starts_with("--settings"), "{error}");
        }
    }
}
