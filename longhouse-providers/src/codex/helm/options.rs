//! The options that a session keeps. Codex restores a thread's sandbox by itself, but not all else
//! that its options set, such as a feature that was switched off.

use camino::Utf8Path;
use longhouse_control::{KeptOption, Run};
use serde_json::Value;

use crate::common::json::text;

const SANDBOX: &str = "--sandbox";
const APPROVAL: &str = "--ask-for-approval";
const BYPASS: &str = "--dangerously-bypass-approvals-and-sandbox";

pub(super) const KEPT: &[KeptOption] = &[
    KeptOption::level(&[SANDBOX, "-s"], &["read-only"], &["workspace-write"]).replaced_by(&[
        BYPASS,
        "--yolo",
        "--approve-for-me",
        "--config=sandbox_mode",
        "--config=default_permissions",
    ]),
    KeptOption::level(&[APPROVAL, "-a"], &["untrusted", "on-request"], &["never"])
        .replaced_by(&[BYPASS, "--yolo", "--approve-for-me", "--config=approval_policy"])
        .helm_only(),
    KeptOption::value(&["--disable"]).accumulating(),
    KeptOption::value(&["--profile", "-p"]).granting(),
    KeptOption::value(&["--config", "-c"]).accumulating().granting(),
    KeptOption::value(&["--add-dir"]).accumulating().granting().path(),
    KeptOption::working_folder(&["--cd", "-C"]),
];

/// Reports the folder and the permissions that the server says a thread has now.
pub(super) fn report(run: &Run, settings: &Value) {
    run.report_folder(Utf8Path::new(text(&settings["cwd"])));
    if let Some(policy) = settings["approvalPolicy"].as_str() {
        run.report_level(APPROVAL, policy);
    }
    // No value of `--sandbox` stands for a permission profile of the person's own.
    let is_built_in = settings["activePermissionProfile"]["id"].as_str().is_none_or(|id| id.starts_with(':'));
    let sandbox = match text(&settings.get("sandboxPolicy").unwrap_or(&settings["sandbox"])["type"]) {
        "readOnly" if is_built_in => "read-only",
        "workspaceWrite" if is_built_in => "workspace-write",
        other => other,
    };
    run.report_level(SANDBOX, sandbox);
}
