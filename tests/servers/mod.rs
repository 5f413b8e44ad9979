//! Real servers on loopback.

#[cfg(feature = "postgres")]
pub(crate) mod postgres;
pub(crate) mod seaweed;
