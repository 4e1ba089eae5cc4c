//! What a job needs from the machine: memory, threads, files and a way to report and to stop.

pub mod fs;
pub mod limits;
pub mod memory;
pub mod simd;
pub mod thread;
pub mod tuning;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
