//! One way to run SQL on SQLite or PostgreSQL, and to reach an S3-compatible bucket.
//!
//! It is a part of the other Longhouse crates, with no promise of its own, and knows none of their
//! tables. Everything blocks, so async code must use it from a blocking thread.
//!
//! Statements are written once, in what the two databases have in common, with SQLite's `?` and `?1`.
//! PostgreSQL works out an argument's type from its first use, so write `x = ?1 OR ?1 IS NULL`, in
//! that order. `dialect.rs` lists the few things that are translated.

#[cfg(feature = "s3")]
mod bucket;
mod database;
#[cfg(any(feature = "postgres", test))]
mod dialect;
mod error;
#[cfg(feature = "postgres")]
mod postgres;
mod replacement;
mod row;
mod salvage;
mod sqlite;
mod value;

#[cfg(feature = "s3")]
pub use bucket::{Bucket, BucketError};
pub use database::Database;
pub use error::{Cause, Error, Result};
pub use replacement::{has_foreign_log, remove_log};
pub use row::{Column, Row};
pub use value::{Argument, Arguments, Json, Value};
