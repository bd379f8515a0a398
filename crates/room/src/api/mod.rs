//! The room's operations, grouped by job: `room.mail().send(…)`, `room.meetings().vote(…)`, and so
//! on.
//!
//! Every call that could reveal sealed or private text takes the actor who is asking.

pub(crate) mod access;
pub(crate) mod bridging;
pub(crate) mod conduct;
pub(crate) mod confirmations;
pub(crate) mod fleet;
pub(crate) mod hooks;
mod housekeeping;
pub(crate) mod mail;
pub(crate) mod meetings;
pub(crate) mod on_call;
pub(crate) mod redaction;
pub(crate) mod reviews;
pub(crate) mod seats;
pub(crate) mod tasks;
mod usage;
pub(crate) mod wakes;

use crate::Room;

/// Sending mail, and recording that it was shown or read.
pub struct MailApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Convening, working in and steering meetings.
pub struct MeetingApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Revising, checking and landing the change of a code review.
pub struct ReviewApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Changing the task board.
pub struct TaskApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Checking agents' edits, dismissing alerts and muting seats.
pub struct ConductApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Assigning seats to agents' windows, and removing and renaming them.
pub struct SeatApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Answering an IDE's hooks.
pub struct HookApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Finding the seats that need waking, and recording the courier's attempts.
pub struct WakeApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Putting agents on call, and attending to them.
pub struct OnCallApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Recording what seats spend, and their usage limits.
pub struct UsageApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Trusting the settings, and managing tokens.
pub struct AccessApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Receiving messages from bridges, announcing events to them, and keeping receipts.
pub struct BridgeApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// The queue of posts, meetings and commands that bridges have yet to carry out.
pub struct OutboxApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Leases and presence among the machines that share the room.
pub struct FleetApi<'r> {
    pub(crate) room: &'r Room,
}

/// Commands that wait for the Director to confirm them.
pub struct ConfirmationApi<'r> {
    pub(crate) room: &'r Room,
}

/// Verifying and redacting the log, and keeping its mirror files up to date.
pub struct LogApi<'r> {
    pub(crate) room: &'r mut Room,
}

/// Views of the room. Each first acts on any deadline that has passed, and so may write.
pub struct Views<'r> {
    pub(crate) room: &'r mut Room,
}

impl Room {
    pub fn mail(&mut self) -> MailApi<'_> {
        MailApi { room: self }
    }

    pub fn meetings(&mut self) -> MeetingApi<'_> {
        MeetingApi { room: self }
    }

    pub fn reviews(&mut self) -> ReviewApi<'_> {
        ReviewApi { room: self }
    }

    pub fn tasks(&mut self) -> TaskApi<'_> {
        TaskApi { room: self }
    }

    pub fn conduct(&mut self) -> ConductApi<'_> {
        ConductApi { room: self }
    }

    pub fn seats(&mut self) -> SeatApi<'_> {
        SeatApi { room: self }
    }

    pub fn hooks(&mut self) -> HookApi<'_> {
        HookApi { room: self }
    }

    pub fn wakes(&mut self) -> WakeApi<'_> {
        WakeApi { room: self }
    }

    pub fn on_call(&mut self) -> OnCallApi<'_> {
        OnCallApi { room: self }
    }

    pub fn usage(&mut self) -> UsageApi<'_> {
        UsageApi { room: self }
    }

    pub fn access(&mut self) -> AccessApi<'_> {
        AccessApi { room: self }
    }

    pub fn bridges(&mut self) -> BridgeApi<'_> {
        BridgeApi { room: self }
    }

    pub fn outbox(&mut self) -> OutboxApi<'_> {
        OutboxApi { room: self }
    }

    pub fn fleet(&self) -> FleetApi<'_> {
        FleetApi { room: self }
    }

    pub fn confirmations(&self) -> ConfirmationApi<'_> {
        ConfirmationApi { room: self }
    }

    pub fn log(&mut self) -> LogApi<'_> {
        LogApi { room: self }
    }

    pub fn tick_then_view(&mut self) -> Views<'_> {
        Views { room: self }
    }
}
