//! What a chat's rows mean, and the order of its messages.

use std::collections::HashMap;

use longhouse_core::{
    Entry, Event, EventKind, Evidence, KeptError, LinkBasis, NativeId, Output, Parent, Record, Relation, Renderer,
    Tier, Unreadable, Usage,
};
use serde_json::Value;

use super::{CHAT, folders, tools};
use crate::common::json::{list, text};
use crate::common::wire::{time, time_from_millis};

/// The key of a row of our own, whose value is the folder under which another list has the chat.
pub(super) const FOLDER: &str = "folder";
const FROM_PERSON: u64 = 1;
const FROM_MODEL: u64 = 2;

pub(super) type Out<'a> = Output<'a, Link>;

pub(super) enum Link {
    /// The chat's own row, with the ids of the messages that it shows, in order.
    Chat(Vec<String>),
    Message(String),
}

pub(super) struct Chats;

impl Renderer for Chats {
    const VERSION: u32 = 1;
    type State = ();
    type Link = Link;

    fn decode(&self, record: &Record<'_>, _: &mut (), out: &mut Out<'_>) -> Result<(), Unreadable> {
        let key = record.key.unwrap_or_default();
        let row: Value = record.json()?;
        if key == FOLDER {
            out.facts().cwd = row.as_str().map(str::to_owned);
            return Ok(());
        }
        if key.starts_with(CHAT) {
            out.link(Link::Chat(shown_messages(&row)));
            chat(&row, out);
        } else {
            out.link(Link::Message(key.rsplit(':').next().unwrap_or_default().to_owned()));
            message(&row, out);
        }
        match row.get("unreadable") {
            Some(_) => Err(Unreadable::malformed(format!("the value of {key:.200} is not a JSON object"))),
            None => Ok(()),
        }
    }

    /// A message that the chat no longer lists was taken back. It stands after the last message that is older.
    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut entries = Vec::new();
        for part in evidence.parts(evidence.session())? {
            entries.extend(evidence.entries(&part)?);
        }
        let order = entries.iter().rev().find_map(|entry| match &entry.link {
            Some(Link::Chat(ids)) if !ids.is_empty() => Some(ids.clone()),
            _ => None,
        });
        let places: HashMap<String, usize> = order.into_iter().flatten().zip(1..).collect();
        let place_of = |entry: &Entry<Link>| match &entry.link {
            Some(Link::Message(id)) => places.get(id).copied(),
            _ => Some(0),
        };
        let time_of = |entry: &Entry<Link>| entry.events.first().and_then(|event| event.at);
        let mut times: Vec<_> = entries.iter().filter_map(|entry| time_of(entry).zip(place_of(entry))).collect();
        times.sort_unstable();

        for entry in entries.iter_mut().filter(|entry| place_of(entry).is_none() && !places.is_empty()) {
            entry.set_live(false);
        }
        entries.sort_by_cached_key(|entry| match (place_of(entry), time_of(entry)) {
            (Some(place), _) => (place, false, None),
            (None, Some(at)) => {
                let earlier = &times[..times.partition_point(|(time, _)| *time <= at)];
                (earlier.last().map_or(0, |(_, place)| *place), true, Some(at))
            }
            (None, None) => (usize::MAX, true, None),
        });
        Ok(entries.into_iter().flat_map(|entry| entry.events).collect())
    }
}

fn shown_messages(chat: &Value) -> Vec<String> {
    list(&chat["fullConversationHeadersOnly"]).iter().map(|header| text(&header["bubbleId"]).to_owned()).collect()
}

fn chat(chat: &Value, out: &mut Out<'_>) {
    for field in ["createdAt", "lastUpdatedAt"] {
        out.happened_at(time_from_millis(chat[field].as_i64()));
    }
    let facts = out.facts();
    facts.offer_title(0, text(&chat["name"]));
    facts.cwd = folders::named_in(chat).map(str::to_owned).or(facts.cwd.take());
    facts.model = model(&chat["modelConfig"]).map(str::to_owned).or(facts.model.take());
    let parent = chat["subagentInfo"]["parentComposerId"].as_str().map(NativeId::new);
    facts.parent = parent.map(|parent| Parent::new(parent, Relation::Subagent, LinkBasis::Recorded));
    list(&chat["conversation"]).iter().for_each(|inline| message(inline, out));
}

/// `default` is the choice that leaves the model to Cursor.
fn model(choice: &Value) -> Option<&str> {
    choice["modelName"].as_str().filter(|name| !matches!(*name, "" | "default"))
}

fn message(message: &Value, out: &mut Out<'_>) {
    let finished = message["timingInfo"]["clientEndTime"].as_i64();
    out.happened_at(time(message["createdAt"].as_str()).or_else(|| time_from_millis(finished)));
    out.facts().is_session = true;
    let mut add_text = |kind, text: &str| {
        if !text.trim().is_empty() {
            out.event(kind, text.trim());
        }
    };
    match message["type"].as_u64() {
        Some(FROM_PERSON) => return add_text(EventKind::Prompt, text(&message["text"])),
        Some(FROM_MODEL) => {
            add_text(EventKind::Reasoning, text(&message["thinking"]["text"]));
            add_text(EventKind::Reply, text(&message["text"]));
        }
        _ => return out.unknown("message", &message["type"].to_string()),
    }
    tools::decode(&message["toolFormerData"], out);
    if let Some(failure) = message.get("errorDetails").filter(|failure| failure.is_object()) {
        let details = &failure["error"]["details"];
        let lines = [details["title"].as_str().or(failure["message"].as_str()), details["detail"].as_str()];
        let said = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        out.event(EventKind::Notice, if said.is_empty() { "The request failed" } else { &said }).is_error = true;
    }
    // Most messages have zeros, which mean unknown.
    let count = |name: &str| message["tokenCount"][name].as_u64().unwrap_or(0);
    let usage = Usage::new(count("inputTokens"), count("outputTokens"), 0);
    if let Some(id) = message["bubbleId"].as_str().filter(|_| usage.total() > 0) {
        out.response(id, model(&message["modelInfo"]), usage).tier = Tier::Estimated;
    }
}
