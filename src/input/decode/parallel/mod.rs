//! Decodes one compressed file on many threads.
//!
//! A *segmenter* cuts the file into *segments* that can each be decoded alone. The thread that reads the file decodes
//! the first of them, the *head*. Idle threads of the pass, the *helpers*, decode later ones into a bounded pool of
//! chunks. The text and the errors are those of a single decoder that reads the file in order.

mod bzip2;
pub mod helpers;
pub mod index;
mod members;
pub mod packed;
mod pool;
mod queue;
pub mod reader;
mod segment;
#[cfg(test)]
mod tests;
mod xz;
