//! The command as a user's shell runs it.

mod count;
mod errors;
mod generate;
mod memory;
mod output;
mod shell;
mod tally;
mod top;
