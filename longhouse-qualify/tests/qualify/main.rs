//! The scripted model and the world: alone, and with the real CLIs.
#![allow(clippy::unwrap_used)]

mod model;
mod real_clis;
mod terminal;
mod world;
