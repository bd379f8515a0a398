//! The secretary, on a clock that the tests move.

mod board;
mod deadlines;
mod fuzz;
mod language;
mod meetings;
mod rules;
mod steering;
mod table;
mod votes;
