//! `sort`: lines become [entries](crate::order), and those are sorted in arenas and merged as runs.

mod check;

mod line_cursor;
mod merge;
#[cfg(test)]
mod tests;

pub use self::check::check_order;
pub use self::merge::{Merger, WRITE_BUFFER};
