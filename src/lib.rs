//! Exact answers about files far larger than memory, under a memory cap that holds.
//!
//! ```
//! use linemill::{Input, Top};
//!
//! # let directory = tempfile::tempdir().unwrap();
//! # let urls = directory.path().join("urls.txt");
//! # std::fs::write(&urls, "/\n/about\n/\n").unwrap();
//! let mut lines = Vec::new();
//! for entry in Top::new(100).memory(1 << 30).run([Input::path(urls)])? {
//!     let entry = entry?;
//!     lines.push(format!("{} {}", entry.count(), entry.key().as_bstr()));
//! }
//! assert_eq!(lines, ["2 /", "1 /about"]);
//! # Ok::<(), linemill::Error>(())
//! ```
//!
//! A job is a builder. Its `run` takes [`Input`]s and returns an iterator, so an answer need not
//! fit in memory either.
//!
//! | Job | Finds | Answer |
//! | --- | --- | --- |
//! | [`Top`] | the most frequent keys | [`Ranking`] |
//! | [`Count`] | every key with its count | [`Counts`], [`Totals`] or a saved [`Tally`] |
//! | [`Summarize`] | percentiles, distinct counts, means and more for each key | [`Summaries`] |
//! | [`First`] | the earliest keys that never repeat | [`Singles`] |
//! | [`Dedup`] | one record for each key, in input order | [`Records`] |
//! | [`Sets`] | the records whose key other inputs have, or lack | [`Records`] |
//! | [`Select`] | the records that pass some filters, or their fields | [`Records`] or [`FieldRows`] |
//! | [`Join`] | each record of one input with those of another that have its key | [`Records`] |
//! | [`Shuffle`] | all records or a sample, in a random order | [`Records`] |
//! | [`Sort`] | all records, in the order of GNU `sort` | [`SortedRecords`] |
//!
//! A [`Key`] says which part of a record a job compares, and [`Resources`] say what a job may use. To count or
//! sort data that your program makes, push it into a [`Counter`] or a [`Sorter`].
//!
//! The library never prints, exits or installs a signal handler. The memory cap covers what a job allocates, not
//! the rest of your program.
//!
//! The default features are `cli`, which builds the `linemill` command, and `parquet`. With
//! `default-features = false`, the library builds without their dependencies and refuses Parquet files.

// Without the command, the parts of the engine that only it calls are unused. Clippy checks the full build.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod agg;
mod api;
/// The implementation of the `linemill` binary, which is not part of the library's interface.
#[doc(hidden)]
#[cfg(feature = "cli")]
pub mod cli;
mod context;
mod error;
mod exec;
mod format;
mod group;
mod input;
mod job;
mod key;
mod message;
mod notice;
mod order;
#[cfg(feature = "cli")]
mod output;
mod partition;
mod run;
mod sieve;
mod store;
mod sys;
mod tally;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod testing;
mod time;

#[cfg(not(unix))]
compile_error!("linemill needs a Unix-like system");

pub use agg::Sum;
pub use api::{
    Count, Counter, Counts, Dedup, Entry, FieldRows, Figure, First, Join, KeyBytes, Ranking,
    Records, Select, Sets, Shuffle, Single, Singles, Sort, SortedRecords, Sorter, Summaries,
    Summarize, Summary, Tally, Top,
};
pub use context::Resources;
pub use error::{Error, ErrorKind};
pub use input::Input;
pub use job::count::{Order, Totals};
pub use job::dedup::Keep;
pub use job::first::Position;
pub use key::{Key, Tokens, UrlPart};
pub use sys::thread::cancel::Cancel;
pub use sys::thread::progress::Progress;

/// Asserts the auto traits that programs may rely on, since a new private field could remove one unnoticed.
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Top, Count, First, Dedup, Sets, Sort, Key, Resources, Error)>();
    crosses_threads::<(Join, Shuffle)>();
    crosses_threads::<(Entry, Single, Records, Summarize, Summary, Summaries, Select, FieldRows)>();
    const fn survives_a_panic<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    survives_a_panic::<Error>();
    const fn moves_to_a_thread<T: Send>() {}
    moves_to_a_thread::<(Input, Ranking, Counts, Singles, Counter, Tally, Sorter, SortedRecords)>();
};
