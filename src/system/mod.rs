//! What a job needs from the machine: memory, threads, files and a way to report and to stop.

pub mod bitmap;
pub mod budget;
pub mod cancel;
pub mod checked_spill;
pub mod checkpoint;
pub mod chunk;
pub mod compressor;
pub mod context;
pub mod cpu;
pub mod display;
pub mod fs;
pub mod limits;
pub mod monitor;
pub mod notice;
pub mod output_file;
pub mod pages;
mod parallel;
pub mod progress;
pub mod resources;
pub mod spill;
pub mod stats;
mod temp;
pub mod tuning;
pub mod turns;

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
