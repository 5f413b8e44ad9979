//! Whether Claude Code's permission rules let a session run any shell command without asking.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::settings;

/// The spellings of the rule that covers every command.
const ANY_COMMAND: &[&str] = &["Bash", "Bash()", "Bash(*)", "Bash(**)", "Bash(:*)", "Bash(*:*)", "Bash(* *)"];
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// Reads the settings as they are now, since Claude Code follows their changes. `root` is its own folder.
///
/// A rule that asks or denies outranks one that allows, wherever each is written.
pub(super) fn allow_any_command(args: &[String], root: &Utf8Path, cwd: &Utf8Path) -> bool {
    let read = |file: Utf8PathBuf| serde_json::from_slice(&std::fs::read(file.is_file().then_some(file)?).ok()?).ok();
    let mut all: Vec<Value> = files(args, root, cwd).into_iter().filter_map(read).collect();
    all.extend(settings::take(&mut args.to_vec(), cwd).ok().flatten());
    let is_in_settings = |list: &str| {
        let rules = all.iter().filter_map(|settings| settings["permissions"][list].as_array()).flatten();
        rules.filter_map(Value::as_str).any(|rule| ANY_COMMAND.contains(&rule))
    };
    let is_in_option = |names: &[&str]| {
        let mut rules = values(args, names).into_iter().flat_map(|list| list.split(',').chain(list.split([',', ' '])));
        rules.any(|rule| ANY_COMMAND.contains(&rule.trim()))
    };
    let is_allowed = is_in_settings("allow") || is_in_option(&["--allowedTools", "--allowed-tools"]);
    let is_guarded =
        is_in_settings("ask") || is_in_settings("deny") || is_in_option(&["--disallowedTools", "--disallowed-tools"]);
    is_allowed && !is_guarded
}

fn files(args: &[String], root: &Utf8Path, cwd: &Utf8Path) -> Vec<Utf8PathBuf> {
    let repository = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd);
    let sources = [
        ("user", root.join("settings.json")),
        ("project", cwd.join(".claude/settings.json")),
        ("local", cwd.join(LOCAL_SETTINGS)),
        ("local", repository.join(LOCAL_SETTINGS)),
    ];
    let chosen = values(args, &["--setting-sources"]).first().copied();
    let is_read = |source: &str| chosen.is_none_or(|chosen| chosen.split(',').any(|name| name.trim() == source));
    let files = sources.into_iter().filter(|(source, _)| is_read(source)).map(|(_, file)| file);
    files.chain([MANAGED_SETTINGS.into()]).collect()
}

/// The words that follow each use of an option, up to the next option.
fn values<'a>(args: &'a [String], names: &[&str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    let mut is_in_option = false;
    for arg in args.iter().take_while(|arg| *arg != "--") {
        if arg.starts_with('-') {
            let (name, attached) =
                arg.split_once('=').map_or((arg.as_str(), None), |(name, value)| (name, Some(value)));
            is_in_option = names.contains(&name);
            values.extend(attached.filter(|_| is_in_option));
        } else if is_in_option {
            values.push(arg);
        }
    }
    values
}
