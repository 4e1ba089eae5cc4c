//! The helpers that the tests of several folders share, and the test suites that span the crate.

#[cfg(test)]
pub mod compress;
#[cfg(test)]
#[cfg(feature = "cli")]
mod containers;
#[cfg(test)]
#[cfg(feature = "cli")]
mod faults;
#[cfg(any(test, fuzzing))]
#[cfg(feature = "cli")]
pub mod fuzz;
#[cfg(test)]
#[cfg(feature = "cli")]
mod gnu_sort;
#[cfg(any(test, fuzzing))]
#[cfg(feature = "cli")]
pub mod in_process;
#[cfg(test)]
pub mod scheduler;
#[cfg(test)]
pub mod setup;
#[cfg(test)]
mod with_fields;
#[cfg(test)]
mod with_tokens;
