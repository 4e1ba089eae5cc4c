//! The commands, each a short composition of input, sieves and the grouper.

pub mod count;
pub mod entry;
pub mod generate;
mod keys;
mod selection;
#[cfg(test)]
mod setup;
pub mod tally;
pub mod top;
