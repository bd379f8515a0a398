//! What the Director can do about an error or an alert.

use crate::{AlertId, ApprovalId, MeetingId, SeatName};

/// A remedy that each front door offers in its own way. The command line prints a command or a
/// flag for it, and the dashboard has a button or a field, so a remedy's words name neither.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NextStep {
    SeeStatus,
    Advance(MeetingId),
    Extend(MeetingId),
    Resume(MeetingId),
    Recast(MeetingId),
    DropFrom(MeetingId),
    GoOnWithout(MeetingId, SeatName),
    HandOver(MeetingId, SeatName),
    Decide(MeetingId),
    Cancel(MeetingId),
    AllowChecks(MeetingId),
    Revise(MeetingId),
    RuleOnFinding(MeetingId),
    ApproveAndLand(MeetingId),
    ChooseBranch,
    ReadGate(ApprovalId),
    AnswerGate(ApprovalId),
    Dismiss(AlertId),
    Wake(SeatName),
    /// Agree to have the agents of these IDEs started.
    PutOnCall(Vec<String>),
    Mute,
    RetryDeadLetters,
    AddAnyway,
    IncludeOfflineSeats,
    GiveRole,
    DropSeat,
    ConnectIdes,
    WriteTo(Option<SeatName>),
    SeeBridges,
    SeeOnCall,
    ReviewInParts,
    NameCommits,
}
