//! The floor for starting a program.

fn main() {}
