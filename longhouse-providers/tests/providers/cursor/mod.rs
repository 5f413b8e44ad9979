//! Cursor. Every file here is composed; none was written by the real CLI.

mod clocks;
mod compose;
mod damage;
mod sources;
mod store;
mod tokens;
mod tools;
mod transcript;
