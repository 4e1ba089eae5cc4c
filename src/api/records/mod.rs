//! The builders of the jobs that return records of their input.

pub mod dedup;
pub mod join;
pub mod select;
pub mod sets;
pub mod shuffle;
