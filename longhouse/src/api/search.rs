//! Questions to the whole archive.

use camino::Utf8PathBuf;
use longhouse_archive::{Correction, Field, Hit, Passage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Filters;

/// Asks for the sessions that hold some words; 20 by default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Search {
    /// Words that must all occur in a session. Quotes make a phrase, and a final `*` matches any ending.
    #[serde(rename = "q")]
    pub query: String,
    /// Only in these kinds of text, and not in titles.
    #[serde(rename = "in")]
    pub within: Vec<Field>,
    /// One of the words is enough.
    pub any: bool,
    /// Words that must not occur where it looks, written as in `q`. Any one of them leaves a session out.
    pub not: String,
    /// The most hits of one session; 1 by default, and 0 for all. They follow each other, best first.
    pub hits: Option<usize>,
    /// Where to look. The limit counts sessions.
    #[serde(flatten)]
    pub filters: Filters,
    /// How many sessions to leave out at the start.
    pub offset: usize,
}

impl Search {
    /// A search of every session.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }
}

/// Asks what was meant by the words of a search that the archive lacks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Suggest {
    /// The words of the search.
    #[serde(rename = "q")]
    pub query: String,
    /// The sessions from which a word may come.
    #[serde(flatten)]
    pub filters: Filters,
}

/// A match that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchHit {
    /// The session, and the match in it.
    #[serde(flatten)]
    pub hit: Hit,
    /// The start and end of each match in the snippet, in the UTF-16 units by which a browser slices text.
    pub highlights: Vec<[usize; 2]>,
    /// The same for the title.
    pub title_highlights: Vec<[usize; 2]>,
}

/// Asks for the passages that best answer a question; 5 by default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Recall {
    /// A question in plain words.
    #[serde(rename = "q")]
    pub question: String,
    /// The most bytes of text in all passages together, from 200 to 1000000; 6000 by default.
    pub budget: Option<usize>,
    /// How many prompts or final replies to add on each side of a match; 1 by default.
    pub context: Option<usize>,
    /// Where to look.
    #[serde(flatten)]
    pub filters: Filters,
}

impl Recall {
    /// A question to every session.
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into(), ..Self::default() }
    }
}

/// What a recall found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Passages {
    /// The passages, best first. There are none if nothing holds enough of the question.
    pub passages: Vec<Passage>,
    /// The words that the archive lacks, and those that were looked for in their place.
    #[serde(default)]
    pub corrections: Vec<Correction>,
    /// Whether they were found by meaning as well as by words.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_meaning: bool,
    /// Why some or all sessions were searched by their words alone, although recall by meaning is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// Asks who changed or read a file or folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FindFile {
    /// The file or folder. A relative one starts from each session's own folder, or is the end of a file's path.
    #[schemars(with = "String")]
    pub path: Utf8PathBuf,
    /// Another spelling of it, as with its links followed.
    #[schemars(with = "Option<String>")]
    pub also: Option<Utf8PathBuf>,
    /// Where to look.
    #[serde(flatten)]
    pub filters: Filters,
    /// How many to leave out at the start.
    #[serde(default)]
    pub offset: usize,
}

/// Calls one of the MCP server's tools.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CallTool {
    /// `search_sessions`, `get_session_detail`, `get_session_overview`, `recall`, `tail` or `peers`; with a session's token,
    /// also `send`, `reply` or `inbox`.
    pub tool: String,
    /// As MCP gives them.
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// At most 100 regular expressions for secrets, beside those of the machine that answers.
    #[serde(default)]
    pub mask: Vec<String>,
    /// The main checkout of the one repository that may be read; by default, all may. A session's token
    /// reads that session's repository, whatever this says.
    pub repository: Option<String>,
}

/// What a tool says to the model.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolReply {
    /// The answer, masked, bounded and framed as data; or else what was wrong with the call.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
}
