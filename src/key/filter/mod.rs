//! The tests of `--match`, `--exclude` and `--where`.

pub mod condition;
pub mod misspelling;
pub mod notation;
pub mod number;
pub mod pattern;
