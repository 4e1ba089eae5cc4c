//! The commands, each a short composition of input, sieves and the grouper.

mod aggregate;
mod bounds;
pub mod cluster;
pub mod count;
pub mod dedup;
pub mod entry;
pub mod filter;
pub mod first;
mod forecast;
pub mod generate;
pub mod key_bytes;
pub mod keys;
mod query;
mod rounds;
pub mod row;
mod selection;
pub mod sets;
#[cfg(test)]
mod setup;
pub mod sort;
pub mod tally;
pub mod top;
#[cfg(test)]
mod with_fields;
