//! Keeps a JSON document as rows, so that each rewrite adds only what changed.
//!
//! The lists that grow and the long texts that repeat are cut out, and each item or text is a row. What is left
//! is the row `outline`, which is still JSON. The rows hold every byte, so the document can be put together again.

use std::collections::BTreeMap;

use longhouse_core::Row;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::common::wire::Fields;

pub(super) const OUTLINE: &str = "outline";
pub(super) const MESSAGES: &str = "messages";

/// The fields that are cut out. A dot leads into an object.
const CUT: [&str; 6] = [
    MESSAGES,
    "system_prompt",
    "prompt",
    "metadata.systemPrompt",
    "metadata.checkpoint.history",
    "metadata.fork.checkpoints.history",
];

#[derive(Serialize, Deserialize)]
pub(super) struct Outline {
    pub(super) text: String,
    /// The offset in `text` at which each field's rows belong, in order. Their keys are `<field>/<index>`.
    cuts: Vec<(usize, String)>,
    /// A subagent's folder, which only its parent's manifest has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cwd: Option<String>,
}

/// The rows of a document, and the text of its outline.
pub(super) fn split(document: &str, cwd: Option<String>) -> serde_json::Result<(Vec<Row>, String)> {
    let whole: &RawValue = serde_json::from_str(without_bom(document))?;
    let mut fields = Vec::new();
    find_cut_fields(whole, "", &mut fields)?;

    let offset_of = |value: &RawValue| value.get().as_ptr().addr() - document.as_ptr().addr();
    let mut outline = Outline { text: String::new(), cuts: Vec::new(), cwd };
    let mut rows = Vec::new();
    let mut position = 0;
    for (name, value) in fields {
        // The quotes or brackets stay in the outline.
        let ends = match value.get().as_bytes()[0] {
            b'"' => vec![offset_of(value) + value.get().len() - 1],
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(value.get())?;
                items.into_iter().map(|item| offset_of(item) + item.get().len()).collect()
            }
            _ => continue,
        };
        let start = offset_of(value) + 1;
        outline.text.push_str(&document[position..start]);
        position = start;
        for (index, end) in ends.into_iter().enumerate() {
            rows.push(Row::new(format!("{name}/{index}"), &&document[position..end]));
            position = end;
        }
        outline.cuts.push((outline.text.len(), name));
    }
    outline.text.push_str(&document[position..]);
    rows.insert(0, Row::new(OUTLINE, &outline));
    Ok((rows, outline.text))
}

fn find_cut_fields<'a>(
    object: &'a RawValue,
    prefix: &str,
    found: &mut Vec<(String, &'a RawValue)>,
) -> serde_json::Result<()> {
    let Fields(fields) = serde_json::from_str(object.get())?;
    for (name, value) in fields {
        let name = format!("{prefix}{}", &*name);
        let inner = format!("{name}.");
        if CUT.contains(&&*name) && found.iter().all(|(earlier, _)| *earlier != name) {
            found.push((name, value));
        } else if value.get().starts_with('{') && CUT.iter().any(|cut| cut.starts_with(&inner)) {
            find_cut_fields(value, &inner, found)?;
        }
    }
    Ok(())
}

/// The document that these rows came from.
pub(super) fn join(rows: &BTreeMap<String, Box<RawValue>>) -> Option<String> {
    let outline: Outline = serde_json::from_str(rows.get(OUTLINE)?.get()).ok()?;
    let mut document = String::new();
    let mut position = 0;
    for (at, name) in outline.cuts {
        document.push_str(outline.text.get(position..at)?);
        position = at;
        for piece in (0..).map_while(|index| rows.get(&format!("{name}/{index}"))) {
            document.push_str(&serde_json::from_str::<String>(piece.get()).ok()?);
        }
    }
    Some(document + &outline.text[position..])
}

/// The JSON of a list's item, from its row's text.
pub(super) fn item(piece: &str) -> &str {
    piece.trim_start().trim_start_matches(',')
}

pub(super) fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// A document of messages that was cut short, closed after its last whole message. Cline indents by two spaces.
pub(super) fn close_after_last_message(torn: &str) -> Option<String> {
    const END: &str = "\n    }";
    Some(format!("{}{END}\n  ]\n}}\n", &torn[..torn.rfind(END)?]))
}
