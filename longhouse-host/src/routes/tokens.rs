//! Making, listing and revoking tokens, and listing machines.

use axum::http::Method;
use jiff::Timestamp;
use longhouse::{Backend, ErrorCode, GetStatus, Operation, Perform, Status};
use longhouse_core::control::{Refusal, RunState};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::admin::{CreateToken, ListMachines, ListTokens, OwnerRecords, RevokeToken};
use crate::http::{Access, ApiError, Call, Result, Route};
use crate::{IssuedToken, TokenKind};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::handled_by(Access::OWNER, on_own_records::<ListTokens>),
        Route::handled_by(Access::OWNER, on_own_records::<CreateToken>),
        Route::handled_by(Access::OWNER, on_own_records::<RevokeToken>),
        Route::handled_by::<ListMachines>(Access::READERS, |call, _| Ok(call.caller()?.machines()?)),
        Route::json(Method::POST, "/api/sessions/{id}/tokens", Access::READERS, create_for_session)
            .about("Makes a hook or coordination token, which lasts 72 hours or until this run ends."),
    ]
}

fn on_own_records<R: Operation>(call: &Call, request: R) -> Result<R::Response>
where
    OwnerRecords: Perform<R>,
{
    Ok(OwnerRecords { store: call.app.store.clone(), owner: call.owner()?, url: None }.perform(request)?)
}

#[derive(Deserialize, JsonSchema)]
struct NewSessionToken {
    id: String,
    /// `hook` or `coordination`.
    kind: TokenKind,
}

fn create_for_session(call: &Call, input: NewSessionToken) -> Result<IssuedToken> {
    let not_its_own =
        || ApiError::forbidden(ErrorCode::OtherMachine, "a machine's token speaks only for that machine's sessions");
    let (store, issuer) = (&call.app.store, call.token()?);
    let Status { session, state, .. } = match call.backend()?.status(GetStatus::new(input.id)) {
        Err(unseen) if issuer.is_confined && unseen.code == ErrorCode::NoSession => return Err(not_its_own()),
        status => status?,
    };
    if issuer.kind == TokenKind::Machine && store.linked(issuer)?.is_none_or(|link| link.machine != session.machine_id)
    {
        return Err(not_its_own());
    }
    match state.run_id {
        Some(_) if state.run == RunState::Ended => Err(Refusal::Ended.into()),
        Some(run) => Ok(store.create_session_token(issuer, input.kind, (session.id, run), Timestamp::now())?),
        None => Err(Refusal::NotOwned.into()),
    }
}
