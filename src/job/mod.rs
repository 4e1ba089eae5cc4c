//! The commands, each a short composition of input, sieves and the grouper.

pub mod cluster;
pub mod count;
pub mod dedup;
pub mod first;
#[cfg(feature = "cli")]
pub mod generate;
pub mod identity;
pub mod join;
pub mod lookup;
pub mod select;
pub mod sets;
pub mod shuffle;
pub mod sort;
pub mod summarize;
pub mod top;
