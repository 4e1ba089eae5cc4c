//! The steps that the tasks and the driver of a cluster run.

pub mod answer;
mod choice;
mod hashes;
pub mod merge;
mod part;
pub mod plan;
pub mod proof;
pub mod scan;
