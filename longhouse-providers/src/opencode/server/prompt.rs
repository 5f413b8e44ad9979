//! Sessions and prompts, as the server takes and gives them.

use jiff::Timestamp;
use longhouse_control::{Result, random_uuid};
use longhouse_core::NativeId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, HttpError};

const NOT_IN_AN_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

#[derive(Debug, Deserialize)]
pub(crate) struct SessionInfo {
    pub(crate) id: NativeId,
    #[serde(rename = "parentID")]
    pub(crate) parent: Option<NativeId>,
    pub(crate) directory: String,
    /// The agent of its last prompt.
    pub(crate) agent: Option<String>,
}

impl Client {
    pub(crate) async fn session(&self, id: &NativeId) -> Result<SessionInfo, HttpError> {
        self.get(&Self::session_path(id, "")).await
    }

    pub(crate) fn session_path(id: &NativeId, rest: &str) -> String {
        format!("/session/{}{rest}", utf8_percent_encode(id.as_str(), NOT_IN_AN_ID))
    }
}

/// An agent, and a model as `provider/model`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Choice {
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
}

/// A message of the user's, under an id by which it can be recognised later.
pub(crate) struct Prompt {
    pub(crate) id: String,
    pub(crate) body: Value,
}

impl Prompt {
    /// A session keeps its model by itself. Its agent falls back to the default, and so from `plan`
    /// to one that may edit, unless every prompt names it.
    pub(crate) fn new(text: &str, session: &SessionInfo, choice: &Choice) -> Result<Self> {
        let id = message_id(Timestamp::now(), &random_uuid()?);
        let mut body = json!({"messageID": id, "parts": [{"type": "text", "text": text}]});
        if let Some(agent) = choice.agent.as_ref().or(session.agent.as_ref()) {
            body["agent"] = json!(agent);
        }
        if let Some((provider, model)) = choice.model.as_ref().and_then(|model| model.split_once('/')) {
            body["model"] = json!({"providerID": provider, "modelID": model});
        }
        Ok(Self { id, body })
    }
}

/// Any id is taken, but only one that is made like OpenCode's own sorts among them: 48 bits of the
/// time in milliseconds times 4096, then 14 random characters.
pub(crate) fn message_id(now: Timestamp, uuid: &str) -> String {
    let clock = (now.as_millisecond() << 12) & 0xffff_ffff_ffff;
    format!("msg_{clock:012x}{}", &uuid.replace('-', "")[18..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_sorts_among_opencodes_own() {
        // OpenCode made this id at 1798266537084.
        let theirs = "msg_2b109c47c0017XO2iatFaUmv3Q";
        let ours = |ms| message_id(Timestamp::from_millisecond(ms).unwrap(), &random_uuid().unwrap());
        assert!(*ours(1_798_266_537_083) < *theirs && *theirs < *ours(1_798_266_537_085));
        assert_eq!(ours(0).len(), theirs.len());
    }
}
