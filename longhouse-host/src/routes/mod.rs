//! The routes. Each file declares its own, with the kinds of token that they accept.

mod archive;
mod console;
mod control;
mod dispatch;
mod events;
mod filters;
mod launch;
mod link;
mod machine;
mod page;
mod proofs;
mod questions;
mod sessions;
mod sharing;
mod sign_in;
mod timeline;
mod tokens;
mod tools;
mod upkeep;

pub(crate) use self::machine::folder;
pub(crate) use self::page::page;
pub(crate) use self::proofs::Proofs;
use crate::http::Route;
pub use proofs::read_proofs;

pub(crate) fn all() -> Vec<Route> {
    let groups = [
        archive::routes(),
        console::routes(),
        control::routes(),
        events::routes(),
        launch::routes(),
        link::routes(),
        machine::routes(),
        proofs::routes(),
        questions::routes(),
        sessions::routes(),
        sharing::routes(),
        sign_in::routes(),
        timeline::routes(),
        tokens::routes(),
        tools::routes(),
        upkeep::routes(),
    ];
    groups.into_iter().flatten().collect()
}
