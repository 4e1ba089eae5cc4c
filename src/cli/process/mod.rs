//! What only a whole process may do: handle signals, configure the heap and write to standard error.

pub mod code;
pub mod heap;
pub mod progress;
pub mod signals;
pub mod stats;
