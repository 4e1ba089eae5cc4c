//! The command as a user's shell runs it.

mod errors;
mod generate;
mod memory;
mod output;
mod shell;
mod top;
