//! The routes. Each file declares its own, with the kinds of token that they accept.

mod archive;
mod events;
mod filters;
mod machine;
mod page;
mod proofs;
mod sessions;
mod sharing;
mod sign_in;
mod timeline;
mod tokens;

pub(crate) use self::page::page;
pub(crate) use self::proofs::Proofs;
use crate::http::Route;

pub(crate) fn all() -> Vec<Route> {
    let groups = [
        archive::routes(),
        events::routes(),
        machine::routes(),
        proofs::routes(),
        sessions::routes(),
        sharing::routes(),
        sign_in::routes(),
        timeline::routes(),
        tokens::routes(),
    ];
    groups.into_iter().flatten().collect()
}
