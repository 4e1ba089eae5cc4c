//! Exact answers about files far larger than memory, under a memory cap that holds.
//!
//! ```no_run
//! use linemill::{Input, Top};
//!
//! let top = Top::new(100).memory(1 << 30).run([Input::path("urls.txt")])?;
//! for entry in top {
//!     let entry = entry?;
//!     println!("{}\t{}", entry.count(), entry.key().as_bstr());
//! }
//! # Ok::<(), linemill::Error>(())
//! ```
//!
//! The library never prints, exits or installs a signal handler. Its cap covers what a job
//! allocates, not the rest of your program.

#[cfg(not(unix))]
compile_error!("linemill needs a Unix-like system");

mod error;
mod group;
mod input;
mod job;
mod key;
mod order;
mod output;
mod run;
mod sieve;
mod system;
mod tally;

/// The body of the `linemill` binary. It is no part of the library's interface.
#[doc(hidden)]
pub mod cli;

pub use error::{Error, ErrorKind};
pub use input::Input;
pub use job::count::{Count, Counter, Counts, Order, Totals};
pub use job::dedup::{Dedup, Keep};
pub use job::entry::Entry;
pub use job::filter::Records;
pub use job::first::{First, Position, Single, Singles};
pub use job::key_bytes::KeyBytes;
pub use job::sets::Sets;
pub use job::sort::{Sort, SortedRecords, Sorter};
pub use job::tally::Tally;
pub use job::top::{Ranking, Top};
pub use key::{Key, UrlPart};
pub use run::Sum;
pub use system::cancel::Cancel;
pub use system::progress::Progress;
pub use system::resources::Resources;

/// Programs may come to rely on these traits, which a private field could take away unnoticed.
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Top, Count, First, Dedup, Sets, Sort, Key, Resources, Error)>();
    crosses_threads::<(Entry, Single, Records)>();
    const fn moves_to_a_thread<T: Send>() {}
    moves_to_a_thread::<(Input, Ranking, Counts, Singles, Counter, Tally, Sorter, SortedRecords)>();
};
