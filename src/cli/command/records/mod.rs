//! The commands that print records of their input.

pub mod dedup;
pub mod join;
mod output_dir;
mod picking;
pub mod select;
pub mod sets;
pub mod shuffle;
