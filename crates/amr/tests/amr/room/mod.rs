//! What happens in a room, and how it is found and kept.

mod archive;
mod conduct;
mod kills;
mod mail;
mod place;
mod redaction;
mod tasks;
mod text;
