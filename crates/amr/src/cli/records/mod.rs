//! Commands that show, export and check the room's state and history.

pub mod all_rooms;
pub mod decisions;
pub mod log;
pub mod lookup;
pub mod redact;
pub mod status;
