//! The one API of a room. Every front door and worker goes through [`Room`], which knows who
//! asks and what they may see, and runs each command as one transaction.

pub mod api;
mod log;
mod project;
mod room;
mod views;

pub use amr_store::Listener;
pub use api::{
    bridging::{ActionReceipt, DeadLetter, FindingsPost, PullContent, Queued, Receipts},
    conduct::{EditVerdict, JudgedEdit},
    confirmations::Confirmation,
    fleet::{Lease, PresencePublisher},
    hooks::Advice,
    mail::{Answer, NewMessage, ReadMarks, SendReceipt},
    meetings::Agenda,
    on_call::{Assignment, CallableAgent, Work, inviting::Choosing},
    redaction::{AffectedEvent, BEYOND_RECALL, Redaction},
    reviews::{LandRequest, Landed, LandingStep, PatchRequest, ReviewOptions, Revision},
    wakes::Watch,
};
pub use log::archive::{Imported, Verified, import, verify_file};
pub use project::{
    Project,
    membership::{DATABASE_VARIABLE, ROOM_VARIABLE},
    settings::SettingsFile,
};
pub use room::Room;
pub use views::{
    contest::{ContestRecord, DraftRecord, SuiteRecord},
    decisions::{DecisionList, DecisionView, title_of},
    due::{Due, Waiting},
    event_summary::summarise_event,
    fleet::{FleetView, MachineView},
    gate::{Gate, Progress, ReviewGate},
    history::{MeetingHistory, MeetingList, MeetingListEntry},
    mail_list::{Delivery, MailFilter, MailList, Thread, TrackedMessage},
    messages::{DeliveryState, Inbox, MessageView, Notice},
    minutes::{AmendmentRecord, BallotRecord, Minutes, PhaseRecord, Text, VoteRecord},
    presence::Reachability,
    reading::{Hit, HitKind, Hits, Page, ReadRequest, Repeat, Search, Section},
    review::{
        AnswerRecord, CheckRecord, CheckView, FindingRecord, FindingView, ReportRecord,
        ReviewDetails, ReviewRecord, ReviewText, ReviewView, RulingRecord, TestRunRecord,
        VersionRecord,
    },
    status::{
        AlertView, CallView, MeetingState, MeetingView, QuestionView, SeatUsage, SeatView, Status,
    },
    tasks::{TaskRecord, TaskState, TaskView},
    timeline::{Delay, Timeline, TimelineEvent, Wait, WaitEnd},
};

/// A seat with the IDE that it really is, unless its name says so already.
pub fn badge(seat: &str, ide: &str) -> String {
    if ide.is_empty() || amr_sessions::seating::is_named_after(seat, ide) {
        seat.to_owned()
    } else {
        format!("{seat} ({ide})")
    }
}
