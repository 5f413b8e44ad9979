//! Making, listing and revoking tokens, and listing and removing machines.

use axum::http::Method;
use jiff::Timestamp;
use longhouse::{Backend, ErrorCode, GetStatus, Operation, Perform, Status};
use longhouse_core::control::{Refusal, RunState};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::admin::{CreateToken, ListMachines, ListTokens, OwnerRecords, RevokeToken};
use crate::http::{Access, ApiError, Call, Result, Route};
use crate::{IssuedToken, LinkedMachine, TokenKind};

const ISSUERS: Access = Access::Tokens(&[TokenKind::Owner, TokenKind::Machine]);

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::handled_by(Access::OWNER, on_own_records::<ListTokens>),
        Route::handled_by(Access::OWNER, on_own_records::<CreateToken>),
        Route::handled_by(Access::OWNER, on_own_records::<RevokeToken>),
        Route::handled_by::<ListMachines>(Access::READERS, |call, _| Ok(call.caller()?.machines()?)),
        Route::json(Method::DELETE, "/api/machines/{machine}", Access::OWNER, remove_machine)
            .about("Revokes a machine's token, and takes it off the list. Its sessions stay."),
        Route::json(Method::POST, "/api/sessions/{id}/tokens", ISSUERS, create_for_session)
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
struct RemoveMachine {
    machine: String,
}

/// Answers with the machine as it was.
fn remove_machine(call: &Call, input: RemoveMachine) -> Result<LinkedMachine> {
    let caller = call.caller()?;
    let found = caller.machines()?.into_iter().find(|machine| machine.id.as_str() == input.machine);
    let machine =
        found.ok_or_else(|| ApiError::not_found("no machine has this id; `longhouse machines` lists them"))?;
    if machine.local {
        return Err(ApiError::invalid("the host runs on this machine, so it cannot be removed"));
    }
    call.app.store.remove_machine(&caller.link_to(&machine.id), Timestamp::now())?;
    Ok(machine)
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
