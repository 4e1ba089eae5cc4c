//! `sort -c` and `sort -m`. A full sort is the work of the [sorter](crate::exec::sorter).

mod check;
mod line_cursor;
mod merge;
#[cfg(test)]
mod tests;

pub use self::check::check_order;
pub use self::merge::{Merger, WRITE_BUFFER};
