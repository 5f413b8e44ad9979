//! A message's content as the Gemini API has it: a list of parts. Qwen Code stores the same.

use longhouse_core::{EventKind, Output};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::common::markup;
use crate::common::wire::{Raw, Str, try_parse};

/// What follows this part is the content of the files that the prompt names with `@`.
const REFERENCES: &str = "--- Content from referenced files ---";
/// The tags around text that the CLI or a hook puts in a prompt.
const INJECTED_TAGS: [&str; 3] = ["hook_context", "qwen:user-prompt-submit-context", "system-reminder"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Part<'a> {
    #[serde(borrow)]
    pub(crate) text: Option<Str<'a>>,
    thought: Raw<'a>,
    pub(crate) function_call: Option<FunctionCall<'a>>,
    pub(crate) function_response: Option<FunctionResponse<'a>>,
    #[serde(alias = "fileData")]
    inline_data: Option<Media<'a>>,
}

#[derive(Deserialize)]
pub(crate) struct FunctionCall<'a> {
    #[serde(borrow)]
    pub(crate) id: Option<Str<'a>>,
    #[serde(default)]
    pub(crate) name: Str<'a>,
    pub(crate) args: Raw<'a>,
}

#[derive(Deserialize)]
pub(crate) struct FunctionResponse<'a> {
    #[serde(borrow)]
    pub(crate) id: Option<Str<'a>>,
    #[serde(default)]
    pub(crate) name: Str<'a>,
    #[serde(default)]
    response: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Media<'a> {
    #[serde(borrow)]
    mime_type: Option<Str<'a>>,
}

impl Part<'_> {
    pub(crate) fn is_thought(&self) -> bool {
        try_parse(self.thought) == Some(true)
    }

    /// Its text, or a word for the file that it holds.
    fn shown(&self) -> Option<&str> {
        let is_image = |media: &Media| media.mime_type.as_deref().is_some_and(|kind| kind.starts_with("image/"));
        let word = self.inline_data.as_ref().map(|media| if is_image(media) { "[image]" } else { "[attachment]" });
        self.text.as_deref().or(word)
    }
}

impl FunctionResponse<'_> {
    pub(crate) fn is_error(&self) -> bool {
        !self.response["error"].is_null()
    }

    pub(crate) fn text(&self) -> String {
        let texts: Vec<&str> = ["output", "error"].iter().filter_map(|name| self.response[name].as_str()).collect();
        if texts.is_empty() && !self.response.is_null() { self.response.to_string() } else { texts.join("\n") }
    }
}

/// Reads content, which is a string, a part, or a list of either.
pub(crate) fn parse(content: Raw<'_>) -> serde_json::Result<Vec<Part<'_>>> {
    fn one(json: &RawValue) -> serde_json::Result<Part<'_>> {
        if json.get().starts_with('"') {
            return Ok(Part { text: Some(serde_json::from_str(json.get())?), ..Part::default() });
        }
        serde_json::from_str(json.get())
    }
    match content {
        None => Ok(Vec::new()),
        Some(list) if list.get().starts_with('[') => {
            serde_json::from_str::<Vec<Raw>>(list.get())?.into_iter().flatten().map(one).collect()
        }
        Some(part) => Ok(vec![one(part)?]),
    }
}

/// All that is neither reasoning nor a tool's. Texts are joined as they are, since a stream divides them anywhere.
pub(crate) fn text(parts: &[Part<'_>]) -> String {
    let mut text = String::new();
    for part in parts.iter().filter(|part| !part.is_thought()) {
        if part.inline_data.is_some() && !text.is_empty() {
            text.push('\n');
        }
        text.extend(part.shown());
    }
    text
}

pub(crate) fn reasoning(parts: &[Part<'_>]) -> String {
    parts.iter().filter(|part| part.is_thought()).filter_map(|part| part.text.as_deref()).collect()
}

/// A user's message, divided into what was typed and what the CLI added.
pub(crate) struct UserText {
    pub(crate) typed: String,
    pub(crate) added: Vec<String>,
    /// The files that were attached with `@`.
    files: Vec<String>,
}

impl UserText {
    pub(crate) fn of(parts: &[Part<'_>]) -> Self {
        let start = parts.iter().position(|part| part.text.as_deref().is_some_and(|text| text.trim() == REFERENCES));
        let (own, references) = parts.split_at(start.unwrap_or(parts.len()));
        let mut added = Vec::new();
        let mut typed = Vec::new();
        for mut text in own.iter().filter_map(Part::shown) {
            while let Some((injected, rest)) = INJECTED_TAGS.iter().find_map(|tag| markup::leading(text, tag)) {
                added.push(injected.trim().to_owned());
                text = rest;
            }
            typed.extend(Some(text).filter(|text| !text.is_empty()));
        }
        added.push(text(references).trim().to_owned());
        let headings = references.iter().filter_map(|part| part.text.as_deref());
        let files = headings.filter_map(|text| text.strip_prefix("\nContent from ")?.strip_suffix(":\n"));
        let files = files.map(|path| path.trim_start_matches('@').to_owned()).collect();
        Self { typed: typed.join("\n"), added, files }
    }

    /// Adds what was typed as an event of this kind, and the rest as context.
    pub(crate) fn emit<L>(self, kind: EventKind, out: &mut Output<'_, L>) {
        if !self.typed.trim().is_empty() {
            let event = out.event(kind, self.typed);
            for path in self.files {
                event.reads(path);
            }
        }
        for text in self.added {
            add_text(EventKind::Context, text, out);
        }
    }
}

/// Whether the CLI takes this input for a slash command. A path or a comment is none.
pub(crate) fn is_slash_command(typed: &str) -> bool {
    let name = typed.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    name.is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains(['/', '\\']))
}

/// Adds an event, unless its text is blank.
pub(crate) fn add_text<L>(kind: EventKind, text: String, out: &mut Output<'_, L>) {
    if !text.trim().is_empty() {
        out.event(kind, text);
    }
}
