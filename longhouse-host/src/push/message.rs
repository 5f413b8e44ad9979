//! What a push holds, as `web/service-worker.js` reads it.

use jiff::Timestamp;
use longhouse_agent::notification::{Notification, Occasion, SettledWait};
use serde::Serialize;

/// A push service takes a topic of at most this length.
const TAG_CHARS: usize = 32;

/// A service worker of an earlier release may read it, so fields are only ever added.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Message {
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Occasion>,
    title: String,
    body: String,
    /// The page that a tap opens.
    path: String,
    /// A later message replaces an earlier one with the same tag, both on the device and on its way there.
    pub(super) tag: String,
    /// Whether it only takes the earlier one back.
    withdrawn: bool,
    at: Timestamp,
}

impl Message {
    pub(super) fn new(key: &str, notification: Notification) -> Self {
        Self {
            event: Some(notification.event),
            path: notification.page(),
            title: notification.title,
            body: notification.body,
            tag: tag(key),
            withdrawn: false,
            at: notification.at,
        }
    }

    pub(crate) fn trial() -> Self {
        Self::new("trial", Notification::test())
    }

    /// It has words of its own, because a browser cancels a subscription whose pushes show nothing.
    pub(super) fn withdrawal(wait: &SettledWait) -> Self {
        Self {
            event: None,
            title: "No longer waiting".into(),
            body: "The request has been answered, or has ended.".into(),
            path: format!("/sessions/{}", wait.session),
            tag: tag(&wait.key),
            withdrawn: true,
            at: Timestamp::now(),
        }
    }

    /// A phone that saves its battery holds back all but `high`.
    pub(super) fn urgency(&self) -> &'static str {
        if self.withdrawn { "normal" } else { "high" }
    }
}

fn tag(key: &str) -> String {
    blake3::hash(key.as_bytes()).to_hex()[..TAG_CHARS].to_owned()
}
