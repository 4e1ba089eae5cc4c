//! Tallies: counted keys that users keep. `docs/tally-format.md` specifies the bytes, and every
//! later version must read them.

mod block;
mod file;
mod frame;
mod reader;
#[cfg(test)]
pub mod specification;
mod writer;

pub use self::file::TallyFile;
pub use self::frame::{END_MARK, resembles_a_start};
pub use self::reader::PlacedTally;
#[cfg(test)]
pub use self::specification::{checksum, decode};
pub use self::writer::{TallyHead, WRITER_MEMORY, write};

/// The option whose presence in a tally means that each entry has a sum after its count.
pub const SUM_OPTION: &str = "--sum=";

/// The exclusive limit on counts and positions, in one tally and over all the inputs of a job.
pub const COUNT_LIMIT: u64 = 1 << 63;
