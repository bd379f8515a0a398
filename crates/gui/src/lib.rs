//! Enters one line into an IDE's chat, verified and failing closed.
//!
//! One state machine, over a thin [`Backend`]: [`survey`] checks and changes nothing, then
//! [`deliver`] enters the line, reads it back and submits it. Neither knows of a screen
//! coordinate or of the mouse.

mod backend;
mod cdp;
mod chat;
mod delivery;
mod native;
mod signs;
mod survey;
mod verdict;

pub use backend::{Backend, Element, Handle, Key, Role, Window};
pub use cdp::{connect as connect_cdp, ports_of};
pub use delivery::deliver;
pub use native::{NAME as NATIVE_NAME, connect as connect_native};
pub use signs::{Evidence, Signs};
pub use survey::{Order, Target, survey};
pub use verdict::{Candidate, Check, Findings, Passed, Stop, Why};

/// The error is a clause, such as "the window has closed".
pub type Result<T, E = String> = std::result::Result<T, E>;
