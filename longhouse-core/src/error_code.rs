//! The stable codes by which scripts tell errors apart.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why something was refused or failed. In JSON and in text it is the variant's name in snake case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    // The request
    /// An argument or a field cannot be used.
    InvalidRequest,
    /// The body is not JSON.
    MalformedJson,
    /// A supervisor could not read the message.
    BadRequest,
    /// The request id is empty or too long.
    BadRequestId,
    /// An agent, a model or a session is named like an option.
    BadName,
    /// An MCP server's name cannot be used.
    BadMcpServer,
    /// A durable question is past a limit.
    BadQuestion,
    /// The text is blank.
    EmptyText,
    /// The text is past its limit.
    TextTooLong,
    /// The provider would take the text for something other than a prompt.
    UnsafeInput,
    /// The request id was used for something else.
    RequestConflict,
    /// The provider has no agent of this name.
    UnknownAgent,

    // Finding a session
    /// No session has this id.
    NoSession,
    /// Several sessions have an id that starts so, or this title.
    AmbiguousId,
    /// There is no such route, token or event.
    NotFound,
    /// This build does not know the session's provider.
    NoRenderer,

    // What a session can take now
    /// Longhouse did not start the session.
    NotOwned,
    /// The provider, or this build, cannot do it.
    Unsupported,
    /// The action failed qualification on the installed CLI.
    Withdrawn,
    /// What is known of the session is too old to act on.
    StaleFacts,
    /// The session is not ready yet.
    Starting,
    /// The run is over.
    Ended,
    /// The run has gone on to another session.
    Moved,
    /// Whether the session runs is unknown.
    RunUnknown,
    /// The session is running.
    RunActive,
    /// The control path is down.
    NotConnected,
    /// What the provider is doing is unknown.
    PhaseUnknown,
    /// A turn is running.
    Busy,
    /// No turn is running.
    NoActiveTurn,
    /// The session waits for a person.
    Blocked,
    /// The owner has closed the session.
    Closed,
    /// The provider needs a moment after the last input.
    CoolingDown,
    /// A process that has to answer is stopped.
    ProcessStopped,
    /// The session's queue holds as many messages as it may.
    QueueFull,
    /// The session's queue has no such message.
    NotQueued,
    /// The provider turned it down.
    Rejected,

    // Answering
    /// The wait is over, or never was.
    NotPending,
    /// The wait can be answered only in the terminal.
    NotAnswerable,
    /// The wait takes allow or deny.
    NeedsDecision,
    /// The wait takes one answer for each question.
    NeedsAnswers,
    /// Several waits are pending, and none was named.
    SeveralWaits,
    /// Too many durable questions are pending.
    TooManyQuestions,

    // Restoring and resuming
    /// It takes a Helm session.
    NotHelm,
    /// Only the session that started a subagent can go on.
    Subagent,
    /// No record of the launch is left.
    ContractMissing,
    /// The record of the launch cannot be read.
    ContractInvalid,
    /// The record of the launch names another conversation.
    IdentityMismatch,
    /// The provider's CLI is missing or too old.
    ProviderIncompatible,
    /// The provider no longer has the conversation.
    ProviderStateMissing,
    /// The folder is gone or unknown.
    WorkspaceMissing,
    /// Other content is where the session's files belong.
    RestoreCollision,

    // Messages between agents
    /// A session addressed itself.
    OwnSession,
    /// The inbox has no such message.
    NoSuchMessage,
    /// The session has sent too many this hour.
    TooManyMessages,
    /// The receiver runs without permission checks.
    PermissionChecksOff,

    // Repairing clocks
    /// The session is not Cursor's, and no other provider's clocks are repaired.
    NotCursor,
    /// The evidence gives no time.
    SourceClockMissing,
    /// The start would come after the last activity.
    StartAfterActivity,
    /// The start would move later.
    StartMovesLater,
    /// The last activity would move later.
    ActivityMovesLater,

    // Repairing runs
    /// An exit in the journal fits no run.
    Unmatched,
    /// An exit in the journal fits several runs.
    Ambiguous,
    /// A live supervisor keeps the record itself.
    OwnerActive,
    /// The record of the run cannot be read.
    Damaged,

    // Machines
    /// Only the session's own machine can do it.
    OtherMachine,
    /// No such machine is connected.
    MachineUnknown,
    /// The machine's link is down.
    MachineOffline,
    /// The data folder is a copy of another machine's.
    MachineCopied,
    /// The data folder was connected under another operating system.
    OtherSystem,
    /// The machine takes no such command from its host.
    RemoteControlOff,
    /// The command did not reach its machine in time, and was not run.
    CommandExpired,
    /// The token has enrolled no machine.
    NotEnrolled,
    /// The token or the machine is already enrolled with another.
    EnrolledOtherwise,
    /// A shipment is not as its sender says.
    BadShipment,

    // Access to a host
    /// No token was sent.
    TokenMissing,
    /// The token is unknown, revoked or expired.
    TokenInvalid,
    /// The sign-in link is used or expired.
    CodeInvalid,
    /// The route takes another kind of token.
    WrongTokenKind,
    /// The route is for the owner of the host's machine.
    NotHostOwner,
    /// The token is for another session.
    OtherSession,
    /// The host is not known by this name.
    ForeignHost,
    /// Another site's page made the request.
    ForeignOrigin,
    /// The route has no such method.
    MethodNotAllowed,
    /// The body is past its limit.
    BodyTooLarge,
    /// The body took too long to arrive.
    BodyTooSlow,
    /// The path and query are past their limit.
    UriTooLong,
    /// A rate limit was reached.
    TooManyRequests,

    // Proofs
    /// The bundle cannot be read.
    BundleInvalid,
    /// The bundle is past its limit.
    BundleTooLarge,
    /// A proof was altered, or is dated in the future.
    UnacceptableEvidence,
    /// Cited evidence is not there.
    BlobMissing,
    /// Cited evidence has changed.
    BlobTampered,
    /// No evidence store is set.
    BlobStoreUnconfigured,
    /// The evidence store did not answer.
    BlobStoreUnavailable,
    /// The proof store failed.
    ProofStoreFailed,

    // Anything
    /// It was refused for a reason that has no code of its own.
    Refused,
    /// What was waited for did not come. It may still.
    TimedOut,
    /// The archive is not as it was written.
    ArchiveDamaged,
    /// The archive cannot be reached or written.
    StoreUnavailable,
    /// It was tried, and failed.
    Failed,

    /// A code from a later release, on another machine or in a running supervisor.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(code) => f.write_str(code),
            // A formatter is a serializer that writes a unit variant's name.
            known => known.serialize(f),
        }
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for ErrorCode {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "ErrorCode".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "description": "A stable code. Later releases may add more." })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_reads_back_from_its_text_even_if_it_is_from_a_later_release() {
        for (code, text) in [(ErrorCode::NoActiveTurn, "no_active_turn"), (ErrorCode::Other("later".into()), "later")] {
            assert_eq!(code.to_string(), text);
            assert_eq!(serde_json::to_value(&code).unwrap(), text);
            assert_eq!(serde_json::from_value::<ErrorCode>(text.into()).unwrap(), code);
        }
    }
}
