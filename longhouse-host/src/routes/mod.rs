//! The routes. Each file declares its own, with the kinds of token that they accept.

mod devices;
mod events;
mod health;
mod link;
mod operations;
mod page;
mod proofs;
mod push;
mod sharing;
mod sign_in;
mod tokens;
mod tools;

use axum::http::Method;

pub(crate) use self::page::page;
use crate::http::{self, Access, Nothing, Route};

pub(crate) fn all() -> Vec<Route> {
    let openapi =
        Route::json(Method::GET, "/api/openapi.json", Access::READERS, |_, _: Nothing| Ok(http::document(&all())));
    let groups = [
        vec![openapi.about("Gives this document.")],
        devices::routes(),
        events::routes(),
        health::routes(),
        link::routes(),
        operations::routes(),
        proofs::routes(),
        push::routes(),
        sharing::routes(),
        sign_in::routes(),
        tokens::routes(),
        tools::routes(),
    ];
    groups.into_iter().flatten().collect()
}
