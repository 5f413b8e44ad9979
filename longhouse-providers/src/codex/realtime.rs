//! What was said aloud in a voice conversation.

use longhouse_core::EventKind;
use serde::Deserialize;

use super::decode::Out;
use crate::common::wire::Str;

/// A `realtime_item`.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct RealtimeItem<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    role: Str<'a>,
    text: Str<'a>,
    channels: Channels<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Channels<'a> {
    voice_transcript: Speech<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Speech<'a> {
    role: Str<'a>,
    text: Str<'a>,
}

pub(super) fn decode(item: RealtimeItem<'_>, out: &mut Out<'_>) {
    let Speech { role, text } = match &*item.kind {
        "transcript_segment" => Speech { role: item.role, text: item.text },
        "frame" => item.channels.voice_transcript,
        "realtime_session_started" | "realtime_session_closed" => return,
        // These point at words that another record holds.
        "bem_item_promoted" | "turn_input_accepted" | "session_input_saved" => return,
        kind => return out.unknown("realtime item", kind),
    };
    if !text.trim().is_empty() {
        out.event(if &*role == "user" { EventKind::Prompt } else { EventKind::Reply }, text);
    }
}
