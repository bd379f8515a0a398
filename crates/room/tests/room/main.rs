//! The room on a real store, with a clock that the tests move.

mod conduct;
mod fixture;
mod history;
mod reading;
mod simulation;
