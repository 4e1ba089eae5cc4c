//! The tests of `--where`, and how the numbers that they compare are written.

pub mod clause;
pub mod condition;
pub mod misspelling;
pub mod notation;
pub mod number;
mod time_test;
mod value_list;
