//! Every operation: its request, its response and its route. Nothing here carries one out.

mod code;
mod control;
mod cost;
mod filters;
mod launch;
mod machine;
mod operation;
mod search;
mod sessions;
mod streaming;
mod timeline;
mod upkeep;

use longhouse_agent::Availability;
use longhouse_agent::doctor::Finding;
use longhouse_agent::notification::Notification;
use longhouse_agent::report::Report;
use longhouse_agent::service::{ClockReport, DurableQuestion, Health, ResumeCheck, Status, TurnReport};
use longhouse_archive::{
    Attribution, Correction, EmbedReport, FileHit, Forgotten, PriceSource, Project, Quota, RebuildReport, Session,
    SyncReport, Trip, UsageReport, Verification,
};
use longhouse_control::{Acted, Expired, HeldMessage};
use longhouse_core::control::LastTurn;
use longhouse_proof::{Audit, Listing};

pub use self::code::*;
pub use self::control::*;
pub use self::cost::*;
pub(crate) use self::filters::require_known_project;
pub use self::filters::{Filters, provider_named};
pub use self::launch::*;
pub use self::machine::*;
pub use self::operation::{Operation, Perform};
pub use self::search::*;
pub use self::sessions::*;
pub use self::streaming::*;
pub use self::timeline::*;
pub use self::upkeep::*;
use crate::Result;

operation::operations! {
    /// Lists sessions, newest activity first.
    sessions(ListSessions) -> Vec<Session> = GET "/api/sessions";
    /// Gives a session, without its events.
    session(GetSession) -> Session = GET "/api/sessions/{id}/summary";
    /// Lists a session's subagents and forks, oldest first.
    children(ListChildren) -> Vec<Session> = GET "/api/sessions/{id}/children";
    /// Lists a session and its subagents at any depth, which is what `forget` would remove.
    family(ListFamily) -> Vec<Session> = GET "/api/sessions/{id}/family";
    /// Says which ids need more than 8 characters to be told apart.
    short_ids(GetShortIds) -> ShortIds = GET "/api/short-ids";
    /// Lists the projects and their folders.
    projects(ListProjects) -> Vec<Project> = GET "/api/projects";
    /// Renames, hides or unhides a session.
    change(ChangeSession) -> Session = PATCH "/api/sessions/{id}";
    /// Removes sessions and their subagents for good, with all records of their runs.
    forget(Forget) -> Forgotten = POST "/api/forget";

    /// Gives a session and all its events, uncut.
    show(Show) -> Shown = GET "/api/sessions/{id}";
    /// Gives a session's last live events, or those that are new since a cursor.
    tail(Tail) -> TailPage = GET "/api/sessions/{id}/tail";
    /// Gives a page of a session's events with their HTML, by default the last.
    events(GetEventPage) -> EventPage = GET "/api/sessions/{id}/events";
    /// Lists a session's events of some kinds, or those that hold a text, in one line each.
    find_events(FindEvents) -> Vec<FoundEvent> = GET "/api/sessions/{id}/find";
    /// Writes a brief with which another agent can carry a session on.
    handoff(Handoff) -> Brief = GET "/api/sessions/{id}/handoff";

    /// Finds sessions by their words, best first.
    search(Search) -> Vec<SearchHit> = GET "/api/search";
    /// Gives the nearest word for each word of a search that the archive lacks.
    suggest(Suggest) -> Vec<Correction> = GET "/api/suggest";
    /// Finds passages that answer a question.
    recall(Recall) -> Passages = GET "/api/recall";
    /// Finds the sessions that changed or read a file.
    files(FindFile) -> Vec<FileHit> = GET "/api/files";
    /// Calls an MCP tool. The reply is masked and bounded.
    call_tool(CallTool) -> ToolReply = POST "/api/tools";

    /// Says which sessions wrote and committed the lines that git describes.
    attribute(Attribute) -> Vec<Attribution> = POST "/api/blame";
    /// Gives what a session and its subagents changed, by file, with their commits.
    diff(GetDiff) -> SessionChanges = GET "/api/sessions/{id}/diff";
    /// Says what was asked, done and left open in a period, by project. It is masked.
    report(GetReport) -> Report = POST "/api/report";

    /// Adds up tokens, and tracked and actual cost.
    usage(GetUsage) -> UsageReport = GET "/api/usage";
    /// Lists the subscriptions' windows that have not ended, as their providers reported them.
    quota(GetQuota) -> Vec<Quota> = GET "/api/quota";
    /// Lists what is or may be over a spending limit.
    tripwires(CheckTripwires) -> Vec<Trip> = GET "/api/tripwires";
    /// Gives the spending limits that the settings name.
    spending_limits(GetSpendingLimits) -> SpendingLimits = GET "/api/tripwires/limits";
    /// Says where the prices come from.
    prices(ListPrices) -> Vec<PriceSource> = GET "/api/prices";
    /// Loads the current prices from models.dev.
    update_prices(UpdatePrices) -> Vec<PriceSource> = POST "/api/prices/update";

    /// Lists what waits, what runs, and what ran lately.
    wall(Wall) -> Vec<Status> = GET "/api/wall";
    /// Says what a session is doing, and gives the verdict on each action.
    status(GetStatus) -> Status = GET "/api/sessions/{id}/status";
    /// Gives a session's status once a condition holds, or fails with `timed_out`.
    wait(Wait) -> Status = GET "/api/sessions/{id}/wait";
    /// Gives the text on the screen of a Helm session's terminal UI.
    screen(GetScreen) -> Screen = GET "/api/sessions/{id}/screen";
    /// Starts a turn, now or once the session is idle.
    send(SendText) -> Acted = POST "/api/sessions/{id}/send";
    /// Gives the end of the turn that a send starts, or fails with `timed_out`.
    wait_for_turn(WaitForTurn) -> LastTurn = GET "/api/sessions/{id}/turn";
    /// Takes messages out of a session's queue, and gives them.
    cancel_queued(CancelQueued) -> Vec<HeldMessage> = POST "/api/sessions/{id}/unqueue";
    /// Adds to the turn that is running.
    steer(Steer) -> Acted = POST "/api/sessions/{id}/steer";
    /// Stops the turn that is running.
    interrupt(Interrupt) -> Acted = POST "/api/sessions/{id}/interrupt";
    /// Ends a session's processes.
    terminate(Terminate) -> Acted = POST "/api/sessions/{id}/terminate";
    /// Ends the processes of several sessions, and says what became of each.
    terminate_many(TerminateMany) -> Vec<Termination> = POST "/api/terminate";
    /// Resolves a permission, a plan or a question.
    answer(Answer) -> Acted = POST "/api/sessions/{id}/answer";
    /// Adds context for the next turn, and starts none.
    inject(Inject) -> Injected = POST "/api/sessions/{id}/inject";
    /// Closes a session to new input, and ends no process.
    close(Close) -> Status = POST "/api/sessions/{id}/close";
    /// Opens a closed session again.
    reopen(Reopen) -> Status = POST "/api/sessions/{id}/reopen";
    /// Lists a session's durable questions with their answers, oldest first.
    questions(ListQuestions) -> Vec<DurableQuestion> = GET "/api/sessions/{id}/questions";
    /// Puts a durable question to a session's owner.
    ask(Ask) -> DurableQuestion = POST "/api/sessions/{id}/questions";

    /// Lists the folders and the providers with which a machine can start a session.
    launch_choices(GetLaunchChoices) -> LaunchChoices = GET "/api/launch";
    /// Starts a detached Helm session, and answers once it can take input.
    launch(Launch) -> Session = POST "/api/launch";
    /// Says whether a session can be resumed, and gives the command that does it.
    check_resume(CheckResume) -> ResumeCheck = GET "/api/sessions/{id}/resume";
    /// Continues a session as a detached Helm session, restoring it first if need be.
    resume(Resume) -> Session = POST "/api/sessions/{id}/resume";
    /// Goes on with a session in another provider, as a detached Helm session.
    resume_as(ResumeAs) -> CarriedSession = POST "/api/sessions/{id}/resume-as";
    /// Puts a session back where its provider looks.
    restore(Restore) -> RestoreReport = POST "/api/sessions/{id}/restore";
    /// Starts a Console turn, and answers once it has a session.
    start_turn(StartTurn) -> Session = POST "/api/run";
    /// Starts or joins a Console turn, and answers at its end, or after 30 s fails with `timed_out`.
    turn_report(RunTurn) -> TurnReport = POST "/api/run/report";

    /// Lists each provider's storage, CLI and capabilities.
    providers(ListProviders) -> Vec<Availability> = GET "/api/providers";
    /// Lists the agents that providers can run as.
    agents(ListAgents) -> Vec<ProviderAgent> = GET "/api/agents";
    /// Gives the machine's builds, processes and adapters.
    services(GetServices) -> Health = GET "/api/services";
    /// Says what is missing or wrong on the machine, and the way out.
    doctor(Diagnose) -> Vec<Finding> = GET "/api/doctor";
    /// Sends a trial notification to the places that the settings name.
    notify(SendTrialNotification) -> Notification = POST "/api/notify";
    /// Lists the newest proofs, shared evenly among providers.
    proofs(ListProofs) -> Listing = GET "/api/agents/provider-capability-proofs";
    /// Hashes every proof and its evidence again.
    audit_proofs(AuditProofs) -> Audit = POST "/api/proofs/audit";

    /// Imports what is new.
    sync(Import) -> SyncReport = POST "/api/sync";
    /// Turns on recall by meaning, and embeds what is new.
    embed(Embed) -> EmbedReport = POST "/api/embed";
    /// Hashes all the evidence again.
    verify(Verify) -> Verification = POST "/api/verify";
    /// Makes the summaries, totals and index again from the evidence.
    rebuild(Rebuild) -> RebuildReport = POST "/api/rebuild";
    /// Expires the waits and closes the runs that are over.
    expire_due(ExpireDue) -> Expired = POST "/api/repairs/interaction.expire_due.v2";
    /// Gives a session these clocks, if it still has the expected ones.
    repair_clock(RepairClock) -> ClockReport = POST "/api/repairs/storage.cursor.activity.repair.v2";
    /// Gives sessions the clocks of their evidence.
    repair_clocks(RepairClocks) -> Vec<ClockReport> = POST "/api/repairs/clocks";
}
