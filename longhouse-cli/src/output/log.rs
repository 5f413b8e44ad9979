//! What the libraries log, as notes and warnings on the standard error.

use std::fmt;

use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::{Context, SubscriberExt};

use super::style;

/// `LONGHOUSE_LOG=debug` shows more, such as each request to a host.
pub(crate) fn start_logging() {
    let most_verbose = std::env::var("LONGHOUSE_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    // A program that has set a subscriber of its own keeps it.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Notes { most_verbose })).ok();
}

struct Notes {
    most_verbose: Level,
}

impl<S: Subscriber> Layer<S> for Notes {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.target().starts_with("longhouse") && *metadata.level() <= self.most_verbose
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => message.insert_str(0, &format!("{value:?}")),
            name => message.push_str(&format!(" {name}={value:?}")),
        });
        match *event.metadata().level() {
            Level::ERROR | Level::WARN => super::warn(&message),
            Level::INFO => super::note(&message),
            _ => super::tell(style::FAINT, "debug", &message),
        }
    }
}
