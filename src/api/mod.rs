//! The public builders and their answers. A builder describes a job, and `job/` runs it.

mod answer;
mod count;
mod counter;
mod first;
mod records;
mod sort;
mod sorter;
mod summarize;
mod tally;
#[cfg(test)]
mod tests;
mod top;

pub use self::answer::counts::Counts;
pub use self::answer::entry::Entry;
pub use self::answer::field_rows::FieldRows;
pub use self::answer::key_bytes::KeyBytes;
pub use self::answer::ranking::Ranking;
pub use self::answer::records::Records;
pub use self::answer::single::Single;
pub use self::answer::singles::Singles;
pub use self::answer::sorted_records::SortedRecords;
pub use self::answer::summaries::Summaries;
pub use self::answer::summary::{Figure, Summary};
pub use self::count::Count;
pub use self::counter::Counter;
pub use self::first::First;
pub use self::records::dedup::Dedup;
pub use self::records::join::Join;
pub use self::records::select::Select;
pub use self::records::sets::Sets;
pub use self::records::shuffle::Shuffle;
pub use self::sort::Sort;
pub use self::sorter::Sorter;
pub use self::summarize::Summarize;
pub use self::tally::Tally;
pub use self::top::Top;
