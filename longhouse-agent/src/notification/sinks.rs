//! The places that a notification goes to.

use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use longhouse_core::Environment;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

use super::{Notification, NotifyConfig};

const PATIENCE: Duration = Duration::from_secs(10);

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

/// An `http` or `https` URL. Such a URL is often a secret, so it is never shown.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Webhook(#[cfg_attr(not(feature = "webhook"), expect(dead_code, reason = "nothing posts to it"))] String);

impl TryFrom<String> for Webhook {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
        let is_url = rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace));
        is_url.then_some(Self(url)).ok_or("give a URL that starts with https:// or http://")
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").finish_non_exhaustive()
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
        let desktop = self.desktop.then(|| desktop(&Notification::test()));
        desktop.into_iter().chain(self.command.clone()).map(|line| line.program)
    }

    /// Sends to every place at once, and gives each ten seconds. One that fails is not tried again.
    pub async fn send(&self, notification: &Notification, environment: &Environment) -> Vec<Undelivered> {
        let (desktop, command, webhook) = tokio::join!(
            deliver("desktop", self.desktop.then(|| run(desktop(notification), notification, environment))),
            deliver("command", self.command.clone().map(|line| run(line, notification, environment))),
            deliver("webhook", self.webhook.as_ref().map(|webhook| webhook.post(notification))),
        );
        [desktop, command, webhook].into_iter().flatten().collect()
    }
}

async fn deliver(sink: &'static str, sending: Option<impl Future<Output = Result<(), String>>>) -> Option<Undelivered> {
    let sent = timeout(PATIENCE, sending?).await.unwrap_or_else(|_| Err(format!("it took more than {PATIENCE:?}")));
    sent.err().map(|reason| Undelivered { sink, reason })
}

fn desktop(Notification { title, body, .. }: &Notification) -> CommandLine {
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
    for field in ["event", "title", "body", "session_id"] {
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

impl Webhook {
    #[cfg(feature = "webhook")]
    async fn post(&self, notification: &Notification) -> Result<(), String> {
        use ureq::tls::{RootCerts, TlsConfig};

        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        // A redirect would take the notification to a place that the person did not name.
        let config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false).tls_config(tls);
        let request = config.timeout_global(Some(PATIENCE)).build().new_agent().post(&self.0);
        let mut json = serde_json::to_value(notification).map_err(|error| error.to_string())?;
        // Discord shows `content` where others show `text`, and would let an `@everyone` in it ping a server.
        json["content"] = notification.text.as_str().into();
        json["allowed_mentions"] = serde_json::json!({"parse": []});
        let json = json.to_string();
        let sent = tokio::task::spawn_blocking(move || request.content_type("application/json").send(json)).await;
        let status = match sent.map_err(|error| error.to_string())? {
            Ok(answer) => answer.status(),
            // This error quotes the URL.
            Err(ureq::Error::BadUri(_)) => return Err("its URL is malformed".into()),
            Err(error) => return Err(error.to_string()),
        };
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }

    #[cfg(not(feature = "webhook"))]
    async fn post(&self, _: &Notification) -> Result<(), String> {
        Err("this build lacks the `webhook` feature".into())
    }
}
