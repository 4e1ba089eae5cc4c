//! What the tests of several folders share, and the test suites that span the crate.

#[cfg(test)]
pub mod compress;
#[cfg(test)]
mod faults;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(test)]
mod gnu_sort;
#[cfg(any(test, fuzzing))]
pub mod in_process;
#[cfg(test)]
pub mod scheduler;
#[cfg(test)]
pub mod setup;
#[cfg(test)]
mod with_fields;
