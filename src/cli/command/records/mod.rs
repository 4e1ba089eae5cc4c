//! The commands that print records of their input.

pub mod dedup;
mod picking;
pub mod select;
pub mod sets;
