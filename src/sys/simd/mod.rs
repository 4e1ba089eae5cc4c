//! Vector code, and the processor features that it needs.

pub mod chunk;
pub mod cpu;
pub mod word;
