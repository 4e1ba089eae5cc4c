//! How the threads of a job take turns, report their progress and learn to stop.

pub mod cancel;
pub mod monitor;
pub mod progress;
pub mod stats;
pub mod turns;
