//! Shell commands, which Codex records as a string or as a program and its arguments.

/// The command as one line of shell. Of `["bash", "-lc", script]` and the like, only the script is returned.
pub(super) fn command_line(command: &str) -> String {
    if !command.starts_with('[') {
        return command.to_owned();
    }
    let Ok(words) = serde_json::from_str::<Vec<String>>(command) else { return command.to_owned() };
    match &words[..] {
        [shell, .., flag, script] if is_shell(shell) && matches!(&**flag, "-lc" | "-c" | "-Command" | "/c") => {
            script.clone()
        }
        words => words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    }
}

fn is_shell(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe");
    matches!(name, "bash" | "zsh" | "sh" | "dash" | "ksh" | "fish" | "pwsh" | "powershell" | "cmd")
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
