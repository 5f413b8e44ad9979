//! Helpers for writing a provider. The built-in providers use these same ones, and none of them knows
//! about any particular CLI.
//!
//! A provider is an [`ArchiveSource`](longhouse_core::ArchiveSource), which says where the records are,
//! and a [`Renderer`](longhouse_core::Renderer), which says what they mean.
//! `examples/third_party/quill.rs` in the repository is a complete one.
//!
//! | to | use |
//! | --- | --- |
//! | find files, and offer them to the archive | [`files`]; [`shared_log`] for one file that all sessions append to |
//! | report a file that looks like a session and cannot be read | [`unknown_format`] |
//! | parse JSON so that one odd field does not lose its record | [`wire`] |
//! | read fields of JSON that has no type | [`json`] |
//! | find the folders of an editor that is built on VS Code | [`editor`] |
//! | parse protobuf that has no published schema | [`protobuf`] |
//! | look up a tool call's arguments, and show them as text | [`arguments`], [`readable`] |
//! | take text out of the tags that a harness put around it | [`markup`] |
//! | abandon the turns that a later record takes back | [`rewinds`] |
//! | turn a `*** Begin Patch` text into edits | [`apply_patch`] |
//! | find the live thread among records that name their parents | [`tree`] |
//! | read a SQLite database that its owner may be writing | `sqlite` |
//! | find the CLI, get its version, and run it with a timeout | [`installation`], [`process`] |
//! | find out where and how a session last ran, to resume it | [`last_run`] |
//! | learn a session's branch from a shell command's output | [`git_branch`] |
//! | read a `file://` URI | [`uri`] |
//! | check that an id is safe in a path | [`uuid`] |
//!
//! `sqlite` needs the feature of that name. The `control` feature adds helpers for a driver:
//!
//! | to | use |
//! | --- | --- |
//! | add hooks to a settings file of the user's | `hook_file` |
//! | make text safe to paste into a terminal UI | `typed` |
//! | match replies to numbered requests | `calls` |
//! | build the command line of a Console turn | `console` |
//!
//! ```
//! use longhouse_providers::common::readable;
//! use longhouse_providers::common::wire::{Count, Raw, Str};
//!
//! #[derive(serde::Deserialize)]
//! struct ToolCall<'a> {
//!     #[serde(borrow)]
//!     tool: Str<'a>,
//!     arguments: Raw<'a>,
//!     #[serde(default)]
//!     tokens: Count,
//! }
//!
//! let line = r#"{"tool": "shell", "arguments": {"command": "ls", "timeout": 5}, "tokens": "12"}"#;
//! let call: ToolCall = serde_json::from_str(line)?;
//! assert_eq!(&*call.tool, "shell");
//! assert_eq!(call.tokens.or_zero(), 12);
//!
//! let arguments = call.arguments.map_or("{}", |json| json.get());
//! assert_eq!(readable::arguments(arguments, &["timeout"]), "command: ls");
//! # Ok::<(), serde_json::Error>(())
//! ```

pub mod apply_patch;
pub mod arguments;
#[cfg(feature = "control")]
pub mod calls;
#[cfg(any(feature = "codex", feature = "omp"))]
pub(crate) mod compressed;
#[cfg(feature = "control")]
pub mod console;
pub mod editor;
pub mod files;
pub mod git_branch;
#[cfg(feature = "control")]
pub mod hook_file;
pub mod installation;
pub mod json;
pub mod last_run;
pub mod markup;
#[cfg(feature = "control")]
pub mod mcp_entry;
pub mod process;
pub mod protobuf;
pub mod readable;
pub mod rewinds;
pub mod shared_log;
#[cfg(feature = "sqlite")]
pub mod sqlite;
pub mod tree;
#[cfg(feature = "control")]
pub mod typed;
pub mod unknown_format;
pub mod uri;
pub mod uuid;
pub mod wire;
