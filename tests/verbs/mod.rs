//! The verbs for many sessions.

mod always;
mod many;
mod names;
mod queue;
mod shadow;

use longhouse_qualify::{Finished, Permissions, Profile, World, pinned_clis};
use serde_json::Value;

use crate::drivers::Person;
use crate::world::text;

fn world_of(profile: &'static dyn Profile, permissions: Permissions) -> World {
    World::builder(profile, pinned_clis()).permissions(permissions).build().unwrap()
}

/// Launches the world's CLI detached, and gives the session's id.
#[track_caller]
fn launch(world: &World, args: &[&str]) -> String {
    text(&world.json(&[&[world.profile().launcher(), "--detach"], args].concat())["id"])
}

#[track_caller]
fn printed(finished: &Finished) -> Value {
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"))
}
