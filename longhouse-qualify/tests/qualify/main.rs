//! The scripted model and the world. The tests with the real CLIs are in `longhouse-providers`.
#![allow(clippy::unwrap_used)]

mod model;

mod world;
