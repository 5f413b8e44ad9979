//! Posting a notification to a URL, in the form that the service behind it shows.

use std::fmt;

use serde::Deserialize;
use serde_json::json;

use super::{Notification, Occasion};

/// An `http` or `https` URL. Such a URL is often a secret, so it is never shown.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Webhook(String);

/// What a webhook is sent. The forms of the three services follow their documentation, and are unproven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WebhookFormat {
    /// The [`Notification`] itself.
    Json,
    /// The body as plain text, with the title and the link in the query.
    Ntfy,
    /// A message for an incoming webhook of Slack.
    Slack,
    /// A message for a webhook of Discord.
    Discord,
}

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

#[cfg_attr(not(feature = "webhook"), expect(dead_code, reason = "nothing posts it"))]
struct Payload {
    content_type: &'static str,
    query: Vec<(&'static str, String)>,
    body: String,
}

impl Webhook {
    pub(crate) fn url(&self) -> &str {
        &self.0
    }

    /// The format that its host or its path shows.
    pub fn format(&self) -> WebhookFormat {
        let rest = self.0.split_once("://").map_or("", |(_, rest)| rest);
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let host = authority.rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
        let has_label = |wanted: &str| host.split(['.', ':']).any(|label| label == wanted);
        let path: Vec<_> = path.split(['/', '?']).collect();
        match path[..] {
            _ if has_label("ntfy") => WebhookFormat::Ntfy,
            _ if has_label("slack") => WebhookFormat::Slack,
            ["services", team, bot, _, ..] if team.starts_with('T') && bot.starts_with('B') => WebhookFormat::Slack,
            ["api", "webhooks", id, _, ..] | ["api", _, "webhooks", id, _, ..] if id.parse::<u64>().is_ok() => {
                if path.contains(&"slack") { WebhookFormat::Slack } else { WebhookFormat::Discord }
            }
            _ => WebhookFormat::Json,
        }
    }

    pub(super) async fn post(&self, notification: &Notification, format: Option<WebhookFormat>) -> Result<(), String> {
        self.send(payload(notification, format.unwrap_or_else(|| self.format()))).await
    }

    #[cfg(feature = "webhook")]
    async fn send(&self, Payload { content_type, query, body }: Payload) -> Result<(), String> {
        use ureq::tls::{RootCerts, TlsConfig};

        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        // A redirect would take the notification to a place that the person did not name.
        let config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false).tls_config(tls);
        let request = config.timeout_global(Some(super::sinks::TIMEOUT)).build().new_agent().post(&self.0);
        let request = request.query_pairs(query).content_type(content_type);
        let sent = tokio::task::spawn_blocking(move || request.send(body)).await;
        let status = match sent.map_err(|error| error.to_string())? {
            Ok(answer) => answer.status(),
            // This error quotes the URL.
            Err(ureq::Error::BadUri(_)) => return Err("its URL is malformed".into()),
            Err(error) => return Err(error.to_string()),
        };
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }

    #[cfg(not(feature = "webhook"))]
    async fn send(&self, _: Payload) -> Result<(), String> {
        Err("this build lacks the `webhook` feature".into())
    }
}

/// Transcript text must neither mention anybody nor disguise a link, so each service's markup is escaped or off.
fn payload(notification: &Notification, format: WebhookFormat) -> Payload {
    let Notification { event, title, body, link, .. } = notification;
    let last_line = link.as_ref().map(|link| format!("\n{link}")).unwrap_or_default();
    let no_mentions = json!({"parse": []});
    let json = match format {
        WebhookFormat::Ntfy => {
            let mut query = vec![("title", title.clone())];
            query.extend(link.clone().map(|link| ("click", link)));
            query.extend((*event == Occasion::Wait).then(|| ("priority", "high".into())));
            return Payload { content_type: "text/plain; charset=utf-8", query, body: body.clone() };
        }
        WebhookFormat::Slack => {
            let text = format!("{title}\n{body}{last_line}");
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
        }
        WebhookFormat::Discord => {
            const SUPPRESS_EMBEDS: u32 = 1 << 2;
            let content = format!("**{}**\n{}{last_line}", without_markdown(title), without_markdown(body));
            json!({"content": content, "allowed_mentions": no_mentions, "flags": SUPPRESS_EMBEDS})
        }
        WebhookFormat::Json => {
            // Services that imitate Slack show `text`, and those that imitate Discord show `content`.
            let mut json = json!(notification);
            json["content"] = notification.text.as_str().into();
            json["allowed_mentions"] = no_mentions;
            json
        }
    };
    Payload { content_type: "application/json", query: Vec::new(), body: json.to_string() }
}

fn without_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if r"\*_~`|[]<>#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
