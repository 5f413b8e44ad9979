//! Cuts what was said into pieces that the model can take whole.

use longhouse_core::{Event, EventKind};

const MAX_WORDS: usize = 150;
/// It bounds a piece of a script without spaces, or of one long token.
const MAX_BYTES: usize = 1500;
/// What follows these is mostly a pasted log or file, which is better found by its words.
const MAX_PIECES: usize = 8;
/// A shorter text, such as "Yes, go on.", is about nothing.
const MIN_BYTES: usize = 20;
const MAX_REMARK_BYTES: usize = 250;

/// Identifies a piece by its text.
pub(crate) type Digest = [u8; 8];

/// A stretch of one event's text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece<'a> {
    /// The byte of the event's text at which it starts.
    pub(crate) start: usize,
    pub(crate) text: &'a str,
}

impl Piece<'_> {
    pub(crate) fn digest(&self) -> Digest {
        let mut digest = Digest::default();
        blake3::Hasher::new().update(self.text.as_bytes()).finalize_xof().fill(&mut digest);
        digest
    }
}

pub(crate) fn may_be_embedded(kind: EventKind) -> bool {
    matches!(kind, EventKind::Prompt | EventKind::Reply)
}

/// The session's own prompts, and its replies but for the short remarks between tool calls, such as "Let me look."
/// Those are half of all pieces, and resemble any question a little.
pub(crate) fn embedded_events(timeline: &[Event]) -> impl Iterator<Item = &Event> {
    let is_spoken = |event: &&Event| may_be_embedded(event.kind) && !event.from_parent;
    let spoken: Vec<_> = timeline.iter().filter(is_spoken).collect();
    (0..spoken.len()).filter_map(move |place| {
        let is_reply = |place: usize| spoken.get(place).is_some_and(|event| event.kind == EventKind::Reply);
        let is_remark = is_reply(place) && is_reply(place + 1) && spoken[place].text.len() < MAX_REMARK_BYTES;
        (!is_remark).then_some(spoken[place])
    })
}

pub(crate) fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = text;
    let all = std::iter::from_fn(move || {
        rest = rest.trim_start();
        let start = text.len() - rest.len();
        let (piece, after) = rest.split_at(end_of_piece(rest));
        rest = after;
        (!piece.is_empty()).then(|| Piece { start, text: piece.trim_end() })
    });
    all.take(MAX_PIECES).filter(|piece| piece.text.len() >= MIN_BYTES)
}

fn end_of_piece(text: &str) -> usize {
    let text = &text[..text.floor_char_boundary(MAX_BYTES)];
    let words = text.split_inclusive(char::is_whitespace).scan(0, |end, word| {
        *end += word.len();
        Some((*end, word))
    });
    words.filter(|(_, word)| !word.trim().is_empty()).nth(MAX_WORDS - 1).map_or(text.len(), |(end, _)| end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_ends_after_so_many_words_or_bytes() {
        let text = format!("\n {}", "one  two\r\n".repeat(100));
        let words: Vec<_> = pieces(&text).map(|piece| (piece.start, piece.text.split_whitespace().count())).collect();
        assert_eq!(words, [(2, 150), (752, 50)]);

        let unspaced = "池".repeat(100_000);
        assert_eq!(pieces(&unspaced).map(|piece| piece.text.len()).collect::<Vec<_>>(), [MAX_BYTES; MAX_PIECES]);
        assert_eq!(pieces("  Yes, go on.\n").count(), 0);
    }
}
