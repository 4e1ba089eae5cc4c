//! The commands, each a short composition of input, sieves and the grouper.

pub mod generate;
mod keys;
pub mod top;
