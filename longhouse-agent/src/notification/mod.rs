//! Telling a person that a session waits, has finished or has crossed a tripwire, or that a quota is nearly used.
//!
//! Nothing is sent until the settings name a place to send it, and all that is sent is masked.
//! The [watcher](crate::watch) does the sending. An embedding program can use a [`NotificationDetector`] itself.
//! A host finds what to push to browsers with a [`HostDetector`].

mod composer;
mod detector;
mod host_detector;
mod link;
mod progress;
mod push;
mod sinks;
mod webhook;

use jiff::Timestamp;
use longhouse_core::control::TurnOutcome;
use longhouse_core::{ProviderId, SessionId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::detector::NotificationDetector;
pub use self::host_detector::{Findings, HostDetector, MachineReports, Seen, SettledWait};
pub use self::link::LinkedHost;
pub use self::push::{PushConfig, PushOrigin};
pub(crate) use self::sinks::desktop_program;
pub use self::sinks::{CommandLine, Undelivered};
pub use self::webhook::{Webhook, WebhookFormat};

/// The `[notify]` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NotifyConfig {
    /// Whether to show them on the desktop.
    pub desktop: bool,
    /// A program to run for each.
    pub command: Option<CommandLine>,
    /// A URL to post each to.
    pub webhook: Option<Webhook>,
    /// What that URL expects, where the URL itself does not show it.
    pub webhook_format: Option<WebhookFormat>,
    /// What to tell of. By default, everything.
    pub on: Vec<Occasion>,
}

impl Default for NotifyConfig {
    fn default() -> Self {
        let on = vec![Occasion::Wait, Occasion::Finish, Occasion::Tripwire, Occasion::Quota];
        Self { desktop: false, command: None, webhook: None, webhook_format: None, on }
    }
}

impl NotifyConfig {
    /// Whether it names any place to send to.
    pub fn is_on(&self) -> bool {
        self.desktop || self.command.is_some() || self.webhook.is_some()
    }
}

/// Why a person is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Occasion {
    /// A session waits for a permission or an answer.
    Wait,
    /// A turn is over, or a run has ended badly.
    Finish,
    /// Spending has passed a limit.
    Tripwire,
    /// A subscription's window is nearly or wholly used.
    Quota,
    /// They asked for a trial.
    Test,
}

/// One notification. Its texts are masked, and each is on one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Notification {
    /// Why it is sent.
    pub event: Occasion,
    /// What happened.
    pub title: String,
    /// The session's title, the start of its id and its branch; then the request, the start of the reply, or the fault.
    pub body: String,
    /// Both and the link, which is what chat services show of a webhook.
    pub text: String,
    /// The session.
    pub session_id: Option<SessionId>,
    /// Its provider.
    pub provider: Option<ProviderId>,
    /// Its branch.
    pub branch: Option<String>,
    /// Its page, while a host runs.
    pub link: Option<String>,
    /// The wait, for `longhouse answer --wait`.
    pub wait_id: Option<String>,
    /// How the turn ended, where that is known.
    pub outcome: Option<TurnOutcome>,
    /// When it was noticed.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub at: Timestamp,
}

impl Notification {
    /// One with which to try the settings.
    pub fn test() -> Self {
        Self::new(Occasion::Test, "Longhouse".into(), "Notifications arrive here.".into())
    }

    /// The path of its page on a host.
    pub fn page(&self) -> String {
        match &self.session_id {
            Some(id) => format!("/sessions/{id}"),
            None if self.event == Occasion::Test => "/".into(),
            None => "/cost".into(),
        }
    }

    /// Links it to its page on the host at `host`.
    fn link_to(&mut self, host: &str) {
        let link = format!("{}{}", host.trim_end_matches('/'), self.page());
        self.text = format!("{} {link}", self.text);
        self.link = Some(link);
    }

    fn new(event: Occasion, title: String, body: String) -> Self {
        let text = format!("{title}: {body}");
        Self {
            event,
            title,
            body,
            text,
            session_id: None,
            provider: None,
            branch: None,
            link: None,
            wait_id: None,
            outcome: None,
            at: Timestamp::now(),
        }
    }
}
