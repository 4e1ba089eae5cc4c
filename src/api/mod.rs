//! The public builders and their answers. They describe a job, and `job/` runs it.

mod answer;
mod counter;
mod sorter;
mod tally;

pub use self::answer::counts::Counts;
pub use self::answer::entry::Entry;
pub use self::answer::key_bytes::KeyBytes;
pub use self::answer::records::Records;
pub use self::answer::single::{Position, Single};
pub use self::counter::Counter;
pub use self::sorter::Sorter;
pub use self::tally::Tally;
