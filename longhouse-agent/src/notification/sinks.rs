//! The places that a notification goes to.

use std::process::Stdio;
use std::time::Duration;

use longhouse_core::Environment;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

use super::{Notification, NotifyConfig};

pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

/// The texts come as arguments, so that none is ever read as script. Their list cannot be named for
/// one of the language's own terms, such as `words`.
const APPLESCRIPT: &str = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/// A program and its arguments. No shell reads them, and nothing of a notification is put in them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct CommandLine {
    program: String,
    arguments: Vec<String>,
}

impl TryFrom<Vec<String>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let mut words = words.into_iter();
        let program = words.next().ok_or(r#"give a program and its arguments, as in ["logger", "-t", "longhouse"]"#)?;
        Ok(Self { program, arguments: words.collect() })
    }
}

/// A place that did not take a notification.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a notification did not reach the {sink}: {reason}")]
pub struct Undelivered {
    sink: &'static str,
    reason: String,
}

impl NotifyConfig {
    /// The programs that sending needs.
    pub(crate) fn programs(&self) -> impl Iterator<Item = String> {
        self.desktop.then(desktop_program).into_iter().chain(self.command.clone().map(|line| line.program))
    }

    /// Sends to every place at once, and gives each ten seconds. One that fails is not tried again.
    pub async fn send(&self, notification: &Notification, environment: &Environment) -> Vec<Undelivered> {
        let (desktop, command, webhook) = tokio::join!(
            deliver("desktop", self.desktop.then(|| run(desktop(notification), notification, environment))),
            deliver("command", self.command.clone().map(|line| run(line, notification, environment))),
            deliver("webhook", self.webhook.as_ref().map(|webhook| webhook.post(notification, self.webhook_format))),
        );
        [desktop, command, webhook].into_iter().flatten().collect()
    }
}

async fn deliver(sink: &'static str, sending: Option<impl Future<Output = Result<(), String>>>) -> Option<Undelivered> {
    let sent = timeout(TIMEOUT, sending?).await.unwrap_or_else(|_| Err(format!("it took more than {TIMEOUT:?}")));
    sent.err().map(|reason| Undelivered { sink, reason })
}

/// The program that shows a notification on this system's desktop.
pub(crate) fn desktop_program() -> String {
    desktop(&Notification::test()).program
}

fn desktop(Notification { title, body, link, .. }: &Notification) -> CommandLine {
    let body = &link.as_ref().map_or_else(|| body.clone(), |link| format!("{body} {link}"));
    // Notification servers read markup in a body.
    let escaped = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");

    let (program, arguments) = match cfg!(target_os = "macos") {
        true => ("osascript", vec!["-e", APPLESCRIPT, "--", title, body]),
        false => ("notify-send", vec!["--app-name=Longhouse", "--", title, &escaped]),
    };
    CommandLine { program: program.into(), arguments: arguments.into_iter().map(String::from).collect() }
}

async fn run(line: CommandLine, notification: &Notification, environment: &Environment) -> Result<(), String> {
    let json = serde_json::to_value(notification).map_err(|error| error.to_string())?;
    let mut command = Command::new(&line.program);
    command.args(&line.arguments).env_clear().envs(environment.variables());
    for field in ["event", "title", "body", "session_id", "branch", "link"] {
        command.env(format!("LONGHOUSE_{}", field.to_uppercase()), json[field].as_str().unwrap_or_default());
    }
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let failure = |error| format!("{}: {error}", line.program);
    let mut child = command.spawn().map_err(failure)?;
    if let Some(mut input) = child.stdin.take() {
        // It need not read this.
        let _ = input.write_all(format!("{json}\n").as_bytes()).await;
    }
    let status = child.wait().await.map_err(failure)?;
    if status.success() { Ok(()) } else { Err(format!("{} ended with {status}", line.program)) }
}

#[cfg(test)]
mod tests {
    use super::APPLESCRIPT;

    /// Only macOS can compile the script, so this checks the one rule that is easy to break.
    #[test]
    fn the_scripts_parameter_is_no_term_of_applescript() {
        let parameter = APPLESCRIPT.lines().next().unwrap().strip_prefix("on run ").unwrap();
        let terms = ["words", "characters", "paragraphs", "items", "text", "list", "contents", "result", "title"];
        assert!(!terms.contains(&parameter));
        assert_eq!(APPLESCRIPT.matches(&format!(" of {parameter})")).count(), 2);
    }
}
