//! Who may call each operation. Its path, its fields and its work are the `longhouse` crate's.

use longhouse::{Answer, Backend, Operation, UpdatePrices};
use longhouse_archive::PriceSource;

use crate::TokenKind::{Hook, Machine, Owner, Reader};
use crate::http::{Access, Call, Result, Route};
use crate::limits::BODY_TIME;

/// The request holds every line that a commit added.
const BLAME_BYTES: usize = 16 << 20;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::operation::<longhouse::ListSessions>(Access::READERS),
        Route::operation::<longhouse::GetSession>(Access::READERS),
        Route::operation::<longhouse::ListChildren>(Access::READERS),
        Route::operation::<longhouse::ListFamily>(Access::READERS),
        Route::operation::<longhouse::GetShortIds>(Access::READERS),
        Route::operation::<longhouse::ListProjects>(Access::READERS),
        Route::operation::<longhouse::Show>(Access::READERS),
        Route::operation::<longhouse::Tail>(Access::READERS),
        Route::operation::<longhouse::GetEventPage>(Access::READERS),
        Route::operation::<longhouse::FindEvents>(Access::READERS),
        Route::operation::<longhouse::Handoff>(Access::READERS),
        Route::operation::<longhouse::Search>(Access::READERS),
        Route::operation::<longhouse::Suggest>(Access::READERS),
        Route::operation::<longhouse::Recall>(Access::READERS),
        Route::operation::<longhouse::FindFile>(Access::READERS),
        Route::operation::<longhouse::Attribute>(Access::READERS).bulky(BLAME_BYTES, BODY_TIME),
        Route::operation::<longhouse::GetDiff>(Access::READERS),
        Route::operation::<longhouse::GetReport>(Access::READERS),
        Route::operation::<longhouse::GetUsage>(Access::READERS),
        Route::operation::<longhouse::GetQuota>(Access::READERS),
        Route::operation::<longhouse::CheckTripwires>(Access::READERS),
        Route::operation::<longhouse::GetSpendingLimits>(Access::READERS),
        Route::operation::<longhouse::ListPrices>(Access::READERS),
        Route::operation::<longhouse::Wall>(Access::READERS),
        Route::operation::<longhouse::GetStatus>(Access::READERS),
        Route::operation::<longhouse::Wait>(Access::READERS),
        Route::operation::<longhouse::WaitForTurn>(Access::READERS),
        Route::operation::<longhouse::CheckResume>(Access::READERS),
        Route::operation::<longhouse::ChangeSession>(Access::OWNER),
        Route::operation::<longhouse::Forget>(Access::OWNER),
        Route::operation::<longhouse::GetScreen>(Access::OWNER),
        Route::operation::<longhouse::SendText>(Access::OWNER),
        Route::operation::<longhouse::CancelQueued>(Access::OWNER),
        Route::operation::<longhouse::Steer>(Access::OWNER),
        Route::operation::<longhouse::Interrupt>(Access::OWNER),
        Route::operation::<longhouse::Terminate>(Access::OWNER),
        Route::operation::<longhouse::TerminateMany>(Access::OWNER),
        Route::handled_by(Access::OWNER, answer),
        Route::operation::<longhouse::Inject>(Access::OWNER),
        Route::operation::<longhouse::Close>(Access::OWNER),
        Route::operation::<longhouse::Reopen>(Access::OWNER),
        Route::operation::<longhouse::GetLaunchChoices>(Access::OWNER),
        Route::operation::<longhouse::Launch>(Access::OWNER),
        Route::operation::<longhouse::Resume>(Access::OWNER),
        Route::operation::<longhouse::ResumeAs>(Access::OWNER),
        Route::operation::<longhouse::StartTurn>(Access::OWNER),
        Route::operation::<longhouse::RunTurn>(Access::OWNER),
        Route::operation::<longhouse::Import>(Access::OWNER),
        Route::operation::<longhouse::Embed>(Access::OWNER),
        Route::operation::<longhouse::Verify>(Access::OWNER),
        Route::operation::<longhouse::Rebuild>(Access::OWNER),
        Route::operation::<longhouse::ExpireDue>(Access::OWNER),
        Route::operation::<longhouse::RepairClock>(Access::OWNER),
        Route::operation::<longhouse::RepairClocks>(Access::OWNER),
        Route::operation::<longhouse::ListProviders>(Access::LOCAL_READERS),
        Route::operation::<longhouse::ListAgents>(Access::LOCAL_READERS),
        Route::operation::<longhouse::GetServices>(Access::LOCAL_READERS),
        Route::operation::<longhouse::Diagnose>(Access::LOCAL_READERS),
        Route::operation::<longhouse::Restore>(Access::LOCAL_OWNER),
        Route::handled_by(Access::LOCAL_OWNER, update_prices),
        Route::operation::<longhouse::SendTrialNotification>(Access::LOCAL_OWNER),
        Route::operation::<longhouse::ListQuestions>(Access::Tokens(&[Owner, Machine, Reader, Hook])),
        Route::operation::<longhouse::Ask>(Access::Tokens(&[Owner, Hook])),
    ]
}

fn answer(call: &Call, request: Answer) -> Result<<Answer as Operation>::Response> {
    let token = call.token()?;
    let by = token.name.clone().unwrap_or_else(|| format!("the token {}", token.id));
    Ok(call.backend()?.answer(Answer { by: Some(by), ..request })?)
}

fn update_prices(call: &Call, request: UpdatePrices) -> Result<Vec<PriceSource>> {
    let sources = call.backend()?.update_prices(request)?;
    // The open ones have the old prices.
    call.app.archives.close_idle();
    Ok(sources)
}
