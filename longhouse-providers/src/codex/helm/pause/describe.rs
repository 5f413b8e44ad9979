//! What a person is shown of a request from Codex's server.

use longhouse_core::Edit;
use longhouse_core::control::{Question, Wait};
use serde_json::{Map, Value};

use super::Kind;
use crate::common::json::{list, text};

impl Kind {
    /// `item` is the tool call that is asked about. Only it holds a patch.
    pub(super) fn describe(self, id: &str, params: &Value, item: &Value) -> Wait {
        let mut wait = match self {
            Self::Command => command(id, params),
            Self::Patch => patch(id, params, item),
            Self::Permissions => {
                let asked = grants(&params["permissions"]).join("\n");
                Wait::permission(id, "request_permissions", format!("For the rest of this turn:\n{asked}"))
            }
            Self::Questions => Wait::questions(id, list(&params["questions"]).iter().map(question).collect()),
            Self::Elicitation => elicitation(id, params),
        };
        wait.folder = params["cwd"].as_str().map(str::to_owned);
        wait.reason = params["reason"].as_str().filter(|reason| *reason != wait.prompt).map(str::to_owned);
        wait.always = self.always(params);
        wait
    }

    /// What Codex remembers of an approval for the session.
    fn always(self, params: &Value) -> Vec<String> {
        let persist = &params["_meta"]["persist"];
        let phrase = match self {
            Self::Command if params["kind"] == "writeStdin" || params["networkApprovalContext"].is_object() => {
                return Vec::new();
            }
            Self::Command => "this very command, in this folder",
            Self::Patch => "further changes to these files",
            Self::Permissions => return grants(&params["permissions"]),
            Self::Elicitation if *persist == "session" || list(persist).contains(&"session".into()) => {
                "this tool, with any arguments"
            }
            Self::Elicitation | Self::Questions => return Vec::new(),
        };
        vec![phrase.into()]
    }
}

fn command(id: &str, params: &Value) -> Wait {
    let tool = if params["kind"] == "writeStdin" { "write_stdin" } else { "exec_command" };
    let command = params["command"].as_str().filter(|command| !command.is_empty());
    let mut wait = Wait::permission(id, tool, command.unwrap_or(text(&params["reason"])));
    wait.grants = grants(&params["additionalPermissions"]);
    let network = &params["networkApprovalContext"];
    if network.is_object() {
        wait.grants.push(format!("network access to {} over {}", text(&network["host"]), text(&network["protocol"])));
    }
    wait
}

fn patch(id: &str, params: &Value, item: &Value) -> Wait {
    let mut wait = Wait::editing(id, "apply_patch", list(&item["changes"]).iter().map(edit).collect());
    if wait.edits.is_empty() {
        wait.prompt = "Codex has not said what the patch changes.".into();
        wait.answerable = false;
    }
    wait.grants
        .extend(params["grantRoot"].as_str().map(|root| format!("write to {root}, for the rest of the session")));
    wait
}

/// For a file that is added or deleted, `diff` is its content.
fn edit(change: &Value) -> Edit {
    let path = text(&change["path"]);
    let diff = text(&change["diff"]);
    match (text(&change["kind"]["type"]), change["kind"]["move_path"].as_str()) {
        ("add", _) => Edit::created(path, diff),
        ("delete", _) => Edit::deleted(path, Some(diff)),
        (_, Some(to)) => {
            Edit::from_diff(path, diff.strip_suffix(&format!("\n\nMoved to: {to}")).unwrap_or(diff)).moved_to(to)
        }
        (_, None) => Edit::from_diff(path, diff),
    }
}

fn question(asked: &Value) -> Question {
    let described = |option: &Value| (text(&option["label"]).to_owned(), text(&option["description"]).to_owned());
    Question::described(text(&asked["question"]), list(&asked["options"]).iter().map(described))
}

fn elicitation(id: &str, params: &Value) -> Wait {
    let arguments = params["_meta"].get("tool_params").map(|input| format!("\n{input:#}"));
    let prompt = format!("{}{}", text(&params["message"]), arguments.unwrap_or_default());
    let mut wait = Wait::permission(id, text(&params["serverName"]), prompt);
    // A request for permission to call an MCP tool is a form with no fields. A real form needs the UI.
    let fields = params["requestedSchema"]["properties"].as_object();
    wait.answerable = params["mode"] == "form" && fields.is_none_or(Map::is_empty);
    wait
}

/// A phrase for each permission of a profile. One that is not known here is shown as it came.
fn grants(profile: &Value) -> Vec<String> {
    let mut phrases = Vec::new();
    for (area, settings) in given(profile) {
        if !settings.is_object() {
            phrases.push(format!("{area}: {settings}"));
        }
        for (name, value) in given(settings) {
            match (area, name, value) {
                ("network", "enabled", Value::Bool(true)) => phrases.push("network access".into()),
                ("network", "enabled", Value::Bool(false)) => {}
                ("fileSystem", "read" | "write", Value::Array(paths)) => {
                    phrases.extend(paths.iter().map(|path| file_access(name, text(path))));
                }
                ("fileSystem", "entries", Value::Array(entries)) => {
                    phrases.extend(
                        entries.iter().map(|entry| file_access(text(&entry["access"]), &place(&entry["path"]))),
                    );
                }
                _ => phrases.push(format!("{area}.{name}: {value}")),
            }
        }
    }
    // As of 0.177.3, a path is listed both in `entries` and in `read` or `write`.
    phrases.sort();
    phrases.dedup();
    phrases
}

fn given(table: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = table.as_object().into_iter().flatten();
    fields.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.as_str(), value))
}

fn file_access(access: &str, place: &str) -> String {
    match access {
        "write" => format!("write to {place}"),
        "deny" => format!("no access to {place}"),
        _ => format!("{access} {place}"),
    }
}

fn place(path: &Value) -> String {
    match (text(&path["type"]), text(&path["value"]["kind"])) {
        ("path", _) => text(&path["path"]).to_owned(),
        ("glob_pattern", _) => format!("whatever matches {}", text(&path["pattern"])),
        ("special", "root") => "every file on the machine".into(),
        ("special", _) => path["value"].to_string(),
        _ => path.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_shows_each_extra_permission_once_and_hides_none_that_is_new() {
        let entries = json!([
            {"access": "write", "path": {"type": "path", "path": "/srv"}},
            {"access": "read", "path": {"type": "special", "value": {"kind": "root"}}},
        ]);
        let files = json!({"read": null, "write": ["/srv"], "entries": entries});
        let params = json!({
            "command": "make", "cwd": "/shop", "reason": "It fetches",
            "additionalPermissions": {"network": {"enabled": true}, "fileSystem": files, "camera": true},
            "networkApprovalContext": {"host": "example.org", "protocol": "https"},
        });
        let wait = Kind::Command.describe("w", &params, &Value::Null);
        let granted = [
            "camera: true",
            "network access",
            "read every file on the machine",
            "write to /srv",
            "network access to example.org over https",
        ];
        assert_eq!(wait.grants, granted);
        assert_eq!(
            (&*wait.prompt, wait.folder.as_deref(), wait.reason.as_deref()),
            ("make", Some("/shop"), Some("It fetches"))
        );
    }

    #[test]
    fn a_patch_shows_where_a_file_moves_and_one_that_is_unknown_cannot_be_allowed() {
        let kind = json!({"type": "update", "move_path": "/b"});
        let item = json!({"changes": [{"path": "/a", "kind": kind, "diff": "@@ -1 +1 @@\n-x\n+y\n\n\nMoved to: /b"}]});
        let wait = Kind::Patch.describe("w", &json!({"grantRoot": "/srv"}), &item);
        assert_eq!(wait.prompt, "move /a to /b\n@@ -1 +1 @@\n-x\n+y");
        assert_eq!(wait.grants, ["write to /srv, for the rest of the session"]);
        assert!(wait.answerable && !Kind::Patch.describe("w", &json!({}), &Value::Null).answerable);
    }
}
