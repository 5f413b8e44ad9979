//! The options that a session keeps. Claude Code restores none of them when it resumes.

use longhouse_control::KeptOption;

pub(super) const PERMISSION_MODE: &str = "--permission-mode";

/// Hooks and transcripts call `manual` by its older name, `default`.
pub(super) const KEPT: &[KeptOption] = &[
    KeptOption::level(&[PERMISSION_MODE], &["plan", "dontAsk", "default", "manual"], &["acceptEdits", "auto"])
        .replaced_by(&["--dangerously-skip-permissions"]),
    KeptOption::list(&["--disallowedTools", "--disallowed-tools"]).accumulating(),
    KeptOption::list(&["--tools"]),
    KeptOption::switch(&["--restricted"]),
    KeptOption::switch(&["--strict-mcp-config"]),
    KeptOption::switch(&["--disable-slash-commands"]),
    KeptOption::switch(&["--no-chrome"]).replaced_by(&["--chrome"]),
    KeptOption::list(&["--allowedTools", "--allowed-tools"]).granting(),
    KeptOption::list(&["--add-dir"]).accumulating().granting().path(),
    KeptOption::list(&["--mcp-config"]).granting().path(),
    // Each of these can carry deny rules, a list of tools, or hooks that guard them.
    KeptOption::value(&["--settings"]).accumulating().granting().path(),
    KeptOption::value(&["--setting-sources"]).granting(),
    KeptOption::value(&["--agent"]).granting(),
    KeptOption::value(&["--agents"]).granting(),
    KeptOption::value(&["--plugin-dir"]).accumulating().granting().path(),
];
