//! Giving a provider a conversation that was held with another.

use async_trait::async_trait;
use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::{Environment, NativeId, RestoreStep};

use crate::Result;

/// Puts plain messages into a provider's own format, so that its CLI can resume them.
///
/// The provider's reader must recognise each record that holds such a message, and call
/// [`Output::carried`](longhouse_core::Output::carried) for it.
#[async_trait]
pub trait SessionWriter: Send + Sync {
    /// The provider's form of id for a session that is named by this UUID.
    fn native_id(&self, uuid: &str) -> NativeId {
        NativeId::new(uuid)
    }

    /// A [`Write`](RestoreStep::Write) or an [`Import`](RestoreStep::Import) that makes the session. It stores nothing.
    async fn compose(&self, environment: &Environment, session: &NewSession) -> Result<RestoreStep>;
}

/// A session that is to be written.
#[derive(Clone, Debug)]
pub struct NewSession {
    /// Its id.
    pub id: NativeId,
    /// The folder that it goes on in.
    pub folder: Utf8PathBuf,
    /// The git branch there.
    pub branch: Option<String>,
    /// Its title.
    pub title: Option<String>,
    /// Whether its agent has to ask before it changes or runs anything.
    pub asks: bool,
    /// The person's arguments for the CLI that is to resume it.
    pub args: Vec<String>,
    /// When it is written.
    pub at: Timestamp,
    /// Its conversation. It begins with the person's side and ends with the agent's, and no text is blank.
    pub messages: Vec<PlainMessage>,
}

/// A message that is text alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlainMessage {
    /// In the person's role.
    User(String),
    /// In the model's role.
    Assistant(String),
}
