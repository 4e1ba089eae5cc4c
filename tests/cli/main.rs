//! The command as a user's shell runs it.

mod count;
mod errors;
mod generate;
mod memory;
mod order;
mod output;
mod shell;
mod sort;
mod sort_flags;
mod tally;
mod top;
